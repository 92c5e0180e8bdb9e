#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/pose/pose_json.h"

namespace sinew {

/// Everything that a pose file may say about one frame. Coordinates are those of the upright picture.
struct FrameRecord {
  /// The name of the video, photo or camera.
  std::string input;
  /// From 0.
  uint64_t number = 0;
  /// Where a player would show the frame. For a camera, the time since its first frame.
  std::optional<Time> position;
  bool is_photo = false;
  FrameLabel label;
  PoseSet set;

  double seconds() const {
    return std::chrono::duration<double>(position.value_or(label.pts.value_or(Time(0)))).count();
  }
};

}  // namespace sinew
