#pragma once

// One person's pose at a moment, from their poses before and after it.

#include <span>

#include "core/pose/pose.h"

namespace sinew {

/// A person as the model found them, some time before or after the moment in question.
struct TimedPose {
  Time offset;
  const Pose* pose;
};

/// The longest time between two sightings that is filled in.
inline constexpr Time kLongestGap = std::chrono::milliseconds(505);

/// The pose at offset 0, smoothed without lag. `track` is in order. If the person was not seen then, the pose
/// is `filled`, or is empty where the gap is too long, too wide or has only one side.
std::optional<Pose> pose_on(std::span<const TimedPose> track);

}  // namespace sinew
