// Keypoint AP on COCO's photos, against that of the same files in their publishers' runtimes.

#include "tests/accuracy/coco.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <gst/video/video.h>

#include "core/describe/skeletons.h"
#include "tests/accuracy/chains.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

struct Case {
  std::string name;
  /// Of `posedetect`.
  std::string properties;
  double reference;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

/// Each family once. SINEW_TEST_PAIRS=1 adds the other pairs that have a reference.
std::vector<Case> cases() {
  const std::string rtmdet = "model=rtmdet-nano,";
  const std::string multipose = "model=movenet_multipose_fp16.tflite,";
  const std::string labelled = "roi-type=person model=";
  const std::string movenet = "movenet_lightning_fp16.tflite";
  const std::string tinypose = "tinypose_256x192.onnx";
  std::vector<Case> all{{"Default", "", 67.4},
                        {"PoseNet", "model=posenet_mobilenet_075.onnx min-score=0.1", 28.7},
                        {"MoveNet", "model=" + movenet, 18.5},
                        {"MultiPose", "model=movenet_multipose_fp16.tflite min-score=0.1", 38.5},
                        {"BlazePose", "model=blazepose-full", 20.9},
                        {"YoloPoseInt8", "model=yolo11n-pose_full_integer_quant.tflite", 21.2},
                        {"YoloxThenRtmPose", "model=yolox_nano.onnx,rtmpose-s", 65.9},
                        {"MultiPoseThenBlazePose", multipose + "blazepose-full", 36.5},
                        {"LabelledThenMoveNet", labelled + movenet, 51.4},
                        {"LabelledThenTinyPose", labelled + tinypose, 68.8}};
  if (number_from("SINEW_TEST_PAIRS", 0) == 0) return all;
  all.insert(all.end(), {{"YoloPose", "model=yolo11n-pose-320.onnx", 41.7},
                         {"MultiPoseThenMoveNet", multipose + movenet, 45.7},
                         {"MultiPoseThenTinyPose", multipose + tinypose, 57.2},
                         {"MultiPoseThenRtmPose", multipose + "rtmpose-s", 60.2},
                         {"RtmDetThenBlazePose", rtmdet + "blazepose-full", 28.9},
                         {"RtmDetThenMoveNet", rtmdet + movenet, 48.6},
                         {"RtmDetThenTinyPose", rtmdet + tinypose, 62.6},
                         {"LabelledThenBlazePose", labelled + "blazepose-full", 30.0},
                         {"LabelledThenRtmPose", labelled + "rtmpose-s", 72.6}});
  return all;
}

/// Decodes as the references' libjpeg does. `jpegdec` is faster and less exact, which costs about a point.
/// The frame has the boxes of the people who have labelled joints, as from a foreign detector.
GstFlowReturn show(GstPad* pad, const LabelledPhoto& photo) {
  g_autoptr(GdkPixbuf) pixels = gdk_pixbuf_new_from_file(photo.path.c_str(), nullptr);
  if (!pixels) fail("cannot decode ", photo.path);
  const int height = gdk_pixbuf_get_height(pixels);
  g_autoptr(GstCaps) caps = gst_caps_from_string(
      concat("video/x-raw,format=RGB,framerate=0/1,width=", gdk_pixbuf_get_width(pixels), ",height=", height)
          .c_str());
  gst_pad_send_event(pad, gst_event_new_caps(caps));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_send_event(pad, gst_event_new_segment(&segment));

  // Both libraries pad a row to four bytes, but a pixbuf's last row may be short.
  GstBuffer* frame = gst_buffer_new_allocate(
      nullptr, static_cast<gsize>(gdk_pixbuf_get_rowstride(pixels)) * height, nullptr);
  gst_buffer_fill(frame, 0, gdk_pixbuf_read_pixels(pixels), gdk_pixbuf_get_byte_length(pixels));
  for (const LabelledPerson& person : photo.people) {
    if (is_ignored(person)) continue;
    const Rect& box = person.box;
    gst_buffer_add_video_region_of_interest_meta(frame, "person", std::lround(box.x), std::lround(box.y),
                                                 std::lround(box.width), std::lround(box.height));
  }
  return gst_pad_chain(pad, frame);
}

/// Shows each photo as the first frame of a stream, with a flush between them, and loads the model only once.
std::vector<PoseSet> poses_in_each(const std::vector<LabelledPhoto>& photos, const std::string& chain) {
  Pipeline pipeline("identity name=source" + chain + kSink);
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.set_state(GST_STATE_PLAYING);
  GstPad* pad = GST_PAD(pipeline.element("source")->sinkpads->data);
  gst_pad_send_event(pad, gst_event_new_stream_start("photos"));
  for (const LabelledPhoto& photo : photos) {
    EXPECT_EQ(show(pad, photo), GST_FLOW_OK) << photo.path;
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    gst_pad_query(pad, drain);
    gst_pad_send_event(pad, gst_event_new_flush_start());
    gst_pad_send_event(pad, gst_event_new_flush_stop(true));
  }
  pipeline.set_state(GST_STATE_NULL);
  return sets;
}

Pose as_coco(const Pose& pose, const Skeleton& skeleton) {
  Pose coco{.score = pose.score};
  for (const std::string& name : find_skeleton("coco-17")->joints)
    coco.keypoints.push_back(
        pose.keypoints.at(std::ranges::find(skeleton.joints, name) - skeleton.joints.begin()));
  return coco;
}

class Coco : public ::testing::TestWithParam<Case> {};

TEST_P(Coco, IsWithinAPointOfTheReference) {
  SKIP_WITHOUT_DATA();
  const auto photos = read_coco(data_path("coco"));
  const auto sets = poses_in_each(photos, posedetect(GetParam().properties));
  ASSERT_EQ(sets.size(), photos.size());
  std::vector<std::vector<Pose>> found;
  for (const PoseSet& set : sets) {
    found.emplace_back();
    for (const Pose& pose : set.poses) found.back().push_back(as_coco(pose, *set.skeleton));
  }
  EXPECT_GE(report("AP", average_precision(photos, found)), GetParam().reference - 1);
}

INSTANTIATE_TEST_SUITE_P(Models, Coco, ::testing::ValuesIn(cases()), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
