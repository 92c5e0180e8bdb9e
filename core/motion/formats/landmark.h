#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/motion/formats/space.h"
#include "core/pose/pose.h"

namespace sinew {

/// A place on the body that a format asks for: one of a skeleton's joints, or the middle between two.
struct Landmark {
  int first = 0;
  int second = 0;

  /// It has the lower score of the two joints.
  Keypoint in(std::span<const Keypoint> joints) const;
  Vec3 in(std::span<const Vec3> joints) const { return (joints[first] + joints[second]) * 0.5f; }
};

/// `name` is a joint's, or one such as `mid_hip` for the middle between its left and right. A joint is also
/// found under the name that another skeleton has for it. Empty if the skeleton lacks it.
std::optional<Landmark> find_landmark(const Skeleton& skeleton, std::string_view name);

/// Whether the skeleton has shoulders and hips, by those names.
bool has_trunk(const Skeleton& skeleton);

}  // namespace sinew
