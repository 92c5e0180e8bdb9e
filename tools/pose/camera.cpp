#include "tools/pose/camera.h"

#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

namespace sinew::tools {
namespace {

constexpr int kWidth = 1280;
constexpr int kHeight = 720;
constexpr int kRate = 30;
constexpr int kFluentRate = 24;
constexpr int kVideoNodes = 64;
constexpr std::string_view kLibcamera = "libcamera";
constexpr std::string_view kPipeline = "gst:";

/// Nodes on the platform bus are parts of a board's image processor, which only libcamera can drive.
bool is_webcam(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return false;
  v4l2_capability node{};
  const bool answered = ioctl(descriptor, VIDIOC_QUERYCAP, &node) == 0;
  close(descriptor);
  const std::string_view bus = reinterpret_cast<const char*>(node.bus_info);
  return answered && (node.device_caps & V4L2_CAP_VIDEO_CAPTURE) && !(node.device_caps & V4L2_CAP_IO_MC) &&
         (!bus.starts_with("platform:") || bus.starts_with("platform:v4l2loopback"));
}

/// Also one that is unplugged.
bool is_device(const std::string& path) {
  return path.starts_with("/dev/video") || path.starts_with("/dev/v4l/");
}

bool is_libcamera(const std::string& input) {
  return input == kLibcamera || input.starts_with(concat(kLibcamera, ":"));
}

Element source_for(const std::string& input) {
  // The last element lets the user's part end in caps.
  if (input.starts_with(kPipeline)) return make_bin(input.substr(kPipeline.size()) + " ! identity");
  if (!is_libcamera(input)) {
    Element bin = make_bin("v4l2src name=camera");
    set_properties(child(bin.get(), "camera").get(), {{"device", input}});
    return bin;
  }
  if (!is_installed("libcamerasrc")) fail("libcamera needs the package gstreamer1.0-libcamera");
  // It tells its modes only once it plays, and left to itself may pick Bayer.
  Element bin =
      make_bin("libcamerasrc name=camera ! capsfilter caps=\"video/x-raw,format={NV12,I420,YUY2,RGB,BGR}\"");
  if (input != kLibcamera)
    set_properties(child(bin.get(), "camera").get(), {{"camera-name", input.substr(kLibcamera.size() + 1)}});
  return bin;
}

/// Narrows ranges and lists to what is wanted, and says how far the mode still is from it.
std::tuple<double, double, double, bool> settle(GstStructure* mode) {
  int width = kWidth;
  int height = kHeight;
  int frames = kRate;
  int seconds = 1;
  for (const auto& [side, value] : {std::pair{"width", &width}, {"height", &height}}) {
    if (!gst_structure_has_field(mode, side)) gst_structure_set(mode, side, G_TYPE_INT, *value, nullptr);
    gst_structure_fixate_field_nearest_int(mode, side, *value);
    gst_structure_get_int(mode, side, value);
  }
  if (gst_structure_has_field(mode, "framerate")) {
    gst_structure_fixate_field_nearest_fraction(mode, "framerate", kRate, 1);
    gst_structure_get_fraction(mode, "framerate", &frames, &seconds);
  }
  const double rate = static_cast<double>(frames) / seconds;
  return {std::max(0.0, kFluentRate - rate), std::abs(std::log(1.0 * width * height / (kWidth * kHeight))),
          std::round(std::abs(rate - kRate)), gst_structure_has_name(mode, "image/jpeg")};
}

/// The mode nearest to 1280x720 of those with a fluent frame rate, and raw rather than MJPEG. Null if the
/// camera offers neither.
gst::Caps choose_mode(const GstCaps* offered) {
  const gst::Caps decodable(gst_caps_from_string("video/x-raw; image/jpeg"));
  const gst::Caps modes(
      gst_caps_intersect_full(const_cast<GstCaps*>(offered), decodable.get(), GST_CAPS_INTERSECT_FIRST));
  gst::Caps best;
  decltype(settle(nullptr)) least;
  for (guint i = 0; i < gst_caps_get_size(modes.get()); ++i) {
    gst::Caps mode(gst_caps_copy_nth(modes.get(), i));
    const auto distance = settle(gst_caps_get_structure(mode.get(), 0));
    if (best && distance >= least) continue;
    best = std::move(mode);
    least = distance;
  }
  return best;
}

}  // namespace

bool is_camera(const std::string& input) {
  return input == "camera" || is_libcamera(input) || input.starts_with(kPipeline) || is_device(input);
}

std::vector<std::string> find_cameras() {
  std::vector<std::string> cameras;
  for (int number = 0; number < kVideoNodes; ++number) {
    if (std::string path = concat("/dev/video", number); is_webcam(path)) cameras.push_back(std::move(path));
  }
  if (!is_installed("libcamerasrc")) return cameras;
  g_setenv("LIBCAMERA_LOG_LEVELS", "*:ERROR", false);
  const Element source = source_for(std::string(kLibcamera));
  if (!try_to_open(source.get())) cameras.emplace_back(kLibcamera);
  gst_element_set_state(source.get(), GST_STATE_NULL);
  return cameras;
}

Element open_camera(const std::string& input) {
  if (input == "camera") {
    const std::vector<std::string> cameras = find_cameras();
    if (cameras.empty())
      throw InputLost(
          "there is no camera that this user may open. A Raspberry Pi's needs gstreamer1.0-libcamera");
    return open_camera(cameras.front());
  }
  const Element source = source_for(input);
  const Pad pad = pad_of(source.get(), "src");
  if (const auto failure = try_to_open(source.get())) throw InputLost(*failure);
  const gst::Caps mode = choose_mode(gst::Caps(gst_pad_query_caps(pad.get(), nullptr)).get());
  gst_element_set_state(source.get(), GST_STATE_NULL);
  if (!mode) fail("the camera gives neither raw nor MJPEG frames");

  const bool is_mjpeg = gst_structure_has_name(gst_caps_get_structure(mode.get(), 0), "image/jpeg");
  // A webcam's first frames are often damaged.
  Element bin = make_bin(is_mjpeg ? "capsfilter name=mode ! jpegdec max-errors=-1" : "capsfilter name=mode");
  const Element filter = child(bin.get(), "mode");
  g_object_set(filter.get(), "caps", mode.get(), nullptr);
  gst_ghost_pad_set_target(GST_GHOST_PAD(pad_of(bin.get(), "sink").get()), nullptr);
  gst_element_remove_pad(bin.get(), pad_of(bin.get(), "sink").get());
  gst_bin_add(GST_BIN(bin.get()), source.get());
  gst_element_link(source.get(), filter.get());
  return bin;
}

}  // namespace sinew::tools
