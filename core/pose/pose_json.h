#pragma once

#include <optional>
#include <string>

#include "core/pose/pose.h"

namespace sinew {

/// What a line of a pose file says about its frame.
struct FrameLabel {
  std::optional<Time> pts;
  Size size;
  std::optional<Orientation> orientation;
  std::string stream;
  /// UTC, for live streams.
  std::optional<std::chrono::system_clock::time_point> time;
};

/// One line of JSON, with its newline. `set.skeleton` is null while no model has loaded.
std::string pose_json_line(const FrameLabel& frame, const PoseSet& set);

}  // namespace sinew
