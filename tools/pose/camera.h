#pragma once

#include <string>
#include <vector>

#include "tools/pose/launch.h"

namespace sinew::tools {

/// Whether the input is `camera`, a video device, `libcamera`, `libcamera:NAME` or `gst:PIPELINE`.
bool is_camera(const std::string& input);

/// The inputs that `camera` may stand for: webcams, then libcamera's first.
std::vector<std::string> find_cameras();

/// The mode nearest to 1280x720 of those with a fluent frame rate, and raw rather than MJPEG. Null if the
/// camera offers neither.
gst::Caps choose_mode(const GstCaps* offered);

/// A bin that gives the camera's frames, decoded, in the mode that suits best.
Element open_camera(const std::string& input);

}  // namespace sinew::tools
