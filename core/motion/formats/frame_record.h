#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/pose/pose_json.h"

namespace sinew {

/// Everything that a pose file may say about one frame. The picture is upright, but its pixels need not be
/// square.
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
  /// As `Monitor::first_ids` gives them.
  std::map<int, int> first_ids{};

  /// In square pixels, with x counted from the middle of the picture.
  Pose centred(Pose pose) const {
    const FrameGeometry geometry = geometry_of(label);
    transform(pose, Affine::shift(geometry.upright_bounds().width / -2, 0) *
                        geometry.upright_to_stored().inverse());
    return pose;
  }

  double seconds() const {
    return std::chrono::duration<double>(position.value_or(label.pts.value_or(Time(0)))).count();
  }
};

}  // namespace sinew
