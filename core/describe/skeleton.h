#pragma once

#include <string>
#include <vector>

namespace sinew {

struct Bone {
  int from = 0;
  int to = 0;
};

/// The joints of a body, in their publisher's order. Sides are named `left_...` and `right_...`.
struct Skeleton {
  std::string name;
  std::vector<std::string> joints;
  std::vector<Bone> bones;
  /// The model gives each joint a depth, and world coordinates.
  bool is_3d = false;
};

}  // namespace sinew
