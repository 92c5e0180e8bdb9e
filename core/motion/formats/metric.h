#pragma once

#include <optional>
#include <vector>

#include "core/motion/formats/space.h"
#include "core/pose/pose.h"

// From a pose's pixels and world coordinates to space: x to the right of the picture, y up, and z towards the
// camera.

namespace sinew {

/// In metres from the middle of the hips. A pose without world coordinates gives its pixels, with z at 0.
std::vector<Vec3> joints_in_space(const Pose& pose);

/// How many metres a pixel covers where the person stands, going by the world coordinates. Negative if the
/// picture is a mirror image, and 0 if the pose does not tell.
float metres_per_pixel(const Pose& pose);

/// How tall the person would stand, in the unit of `joints_in_space`, going by an adult's proportions. Empty
/// unless the trunk is seen.
std::optional<float> stature(const Pose& pose, const Skeleton& skeleton);

/// The value that this share of the others is below. There must be some.
float quantile(std::vector<float> values, float share);

}  // namespace sinew
