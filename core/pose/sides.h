#pragma once

#include <array>

#include "core/pose/anatomy.h"

namespace sinew {

/// Keeps one person's left and right consistent over time. A model sees each frame by itself, and from the
/// side it now and then takes one leg or arm for the other, or the back for the front.
class Sides {
 public:
  /// Swaps back whatever has changed sides faster than a body can. `size` is the body's.
  void correct(Pose& pose, const Anatomy& anatomy, Time time, float size);

 private:
  /// The trunk, the arms or the legs, each judged by two pairs of joints.
  class Group {
   public:
    bool is_swapped(const Pose& pose, const std::array<std::optional<JointPair>, 2>& pairs, float elapsed,
                    float size);

   private:
    /// From the right joint to the left one, in body sizes, and its change a second.
    std::array<Point, 2> spans_;
    std::array<Point, 2> velocities_;
    /// Seconds for which the model has backed these sides, less those for which it has been overruled.
    float credit_ = 0;
    /// The largest squared error of recent predictions, which is large where motion is quick for the frame
    /// rate.
    float worst_error_ = 0;
    bool was_swapped_ = false;
  };

  Group trunk_, arms_, legs_;
  std::optional<Time> time_;
};

}  // namespace sinew
