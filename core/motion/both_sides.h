#pragma once

#include <optional>
#include <string>

#include "core/motion/angles.h"

namespace sinew {

/// The left and the right of a joint. From the side, only one may be seen.
class BothSides {
 public:
  BothSides() = default;
  BothSides(const Skeleton& skeleton, const std::string& joint)
      : left_(BodyPoint::find(skeleton, "left_" + joint)),
        right_(BodyPoint::find(skeleton, "right_" + joint)) {}

  bool exists() const { return left_ && right_; }

  std::optional<Point> middle(const Pose& pose) const {
    if (!exists()) return {};
    const auto left = left_->in(pose);
    const auto right = right_->in(pose);
    if (!left || !right) return left ? left : right;
    return Point{(left->x + right->x) / 2, (left->y + right->y) / 2};
  }

 private:
  std::optional<BodyPoint> left_;
  std::optional<BodyPoint> right_;
};

}  // namespace sinew
