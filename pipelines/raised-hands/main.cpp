// Shows a camera with skeletons, and says who raises a hand: raised-hands [MODEL [SOURCE [SINK]]]

#include <sinew/sinew.h>

#include <iostream>
#include <set>
#include <string>

namespace {

bool has_a_hand_up(const SinewPose* person) {
  constexpr float kMinScore = 0.5f;
  float x = 0;
  float nose = 0;
  float score = 0;
  if (!sinew_pose_get_joint(person, "nose", &x, &nose, &score) || score < kMinScore) return false;
  for (const char* name : {"left_wrist", "right_wrist"}) {
    float wrist = 0;
    if (sinew_pose_get_joint(person, name, &x, &wrist, &score) && score >= kMinScore && wrist < nose)
      return true;
  }
  return false;
}

/// Runs on the streaming thread for every frame, so the video waits for it.
void on_poses(GstElement* /*detector*/, GstBuffer* frame, std::set<int>* raised) {
  g_autoptr(SinewPoses) poses = sinew_poses_from_buffer(frame);
  g_autolist(SinewPose) people = sinew_poses_get_people(poses);
  std::set<int> now;
  for (const GList* item = people; item; item = item->next) {
    const auto* person = static_cast<const SinewPose*>(item->data);
    if (has_a_hand_up(person)) now.insert(sinew_pose_get_id(person));
  }
  for (const int id : now) {
    if (!raised->contains(id)) std::cout << "person " << id << " raised a hand\n" << std::flush;
  }
  *raised = std::move(now);
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  const std::string source = argc > 2 ? argv[2] : "v4l2src ! decodebin";
  const std::string sink = argc > 3 ? argv[3] : "autovideosink";
  const std::string description =
      source + " ! posedetect name=detector ! poseoverlay ! videoconvert ! " + sink;

  g_autoptr(GError) error = nullptr;
  g_autoptr(GstElement) pipeline = gst_parse_launch(description.c_str(), &error);
  if (!error) {
    g_autoptr(GstElement) detector = gst_bin_get_by_name(GST_BIN(pipeline), "detector");
    if (argc > 1) g_object_set(detector, "model", argv[1], nullptr);
    std::set<int> raised;
    g_signal_connect(detector, "poses", G_CALLBACK(on_poses), &raised);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                   static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) gst_message_parse_error(end, &error, nullptr);
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
  if (error) std::cerr << error->message << '\n';
  return error ? 1 : 0;
}
