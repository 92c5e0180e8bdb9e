#pragma once

#include <string>
#include <vector>

#include "core/base/error.h"
#include "tools/pose/launch.h"

namespace sinew::tools {

/// A failure of the input itself, which may be over at a later try.
class InputLost : public Error {
 public:
  using Error::Error;
};

/// Whether the input is `camera`, a video device, `libcamera`, `libcamera:NAME` or `gst:PIPELINE`.
bool is_camera(const std::string& input);

/// The inputs that `camera` may stand for: webcams, then libcamera's first.
std::vector<std::string> find_cameras();

/// A bin that gives the camera's frames, decoded, in the mode that suits best.
Element open_camera(const std::string& input);

}  // namespace sinew::tools
