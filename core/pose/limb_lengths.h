#pragma once

#include <vector>

#include "core/pose/pose.h"

namespace sinew {

/// Learns how long one person's limbs are in `world`, and gives them those lengths. A 3D model guesses them
/// anew in each frame. Every part keeps its direction and its shape, so no angle changes.
class LimbLengths {
 public:
  /// Parts that the skeleton has no names for are left as they are.
  explicit LimbLengths(const Skeleton& skeleton);

  /// The lengths settle within a second of seeing each part well, and then hardly move.
  void learn(const Pose& pose, Time time);
  /// It does nothing while only one result is known, as for a photo.
  void apply(Pose& pose) const;

 private:
  /// Joints that are scaled together about an anchor, such as a knee about its hip.
  struct Part {
    /// Empty for the trunk, which is scaled about the origin.
    std::optional<size_t> anchor;
    std::vector<size_t> joints;
    /// Its entry in `lengths_`, which the left and the right side share.
    size_t kind = 0;
  };
  struct Length {
    float metres = 0;
    /// For how many seconds the part has been seen, weighted by its scores.
    float evidence = 0;
  };

  static float length_of(const Part& part, const Pose& pose);

  /// Each comes after the part that holds its anchor.
  std::vector<Part> parts_;
  /// Joints in no part, such as those of the face. They move with the shoulders.
  std::vector<size_t> others_;
  std::vector<size_t> shoulders_;
  std::vector<Length> lengths_;
  size_t joint_count_;
  std::optional<Time> time_;
  bool has_history_ = false;
};

}  // namespace sinew
