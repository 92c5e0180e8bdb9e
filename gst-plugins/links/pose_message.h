#pragma once

#include "core/pose/pose.h"
#include "gst-plugins/links/payload.h"

namespace sinew::gst {

/// In the element message that `poseparse` can post for each frame.
struct PoseMessage {
  static constexpr const char* kName = "sinew-poses";
  std::shared_ptr<const PoseSet> poses;
};

}  // namespace sinew::gst
