#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/pose/pose.h"

namespace sinew {

/// The indices of a left joint and of its right twin.
using JointPair = std::array<int, 2>;

/// Which of a skeleton's joints are which part of a body, going by their names.
struct Anatomy {
  explicit Anatomy(const Skeleton& skeleton);

  std::optional<JointPair> ears, shoulders, elbows, wrists, hips, knees, ankles;
  /// Every joint that has a twin is in one of these. Arms start at the elbows, and legs at the knees.
  std::vector<JointPair> trunk, arms, legs;
};

}  // namespace sinew
