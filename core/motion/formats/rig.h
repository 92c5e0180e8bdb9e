#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/motion/formats/landmark.h"

namespace sinew {

/// A humanoid's bones, and the rotations that make them follow a skeleton's joints in space.
///
/// At rest it stands in a T-pose with its palms down. Y is up, it faces +z, and so its left is +x.
class Rig {
 public:
  /// From one landmark to another, and where that points at rest.
  struct Direction {
    Landmark from;
    Landmark to;
    Vec3 at_rest;
  };

  struct Bone {
    /// As in Unity's HumanBodyBones and VRM.
    std::string name;
    /// An earlier bone, or -1 for the hips. Bones are in depth-first order.
    int parent = -1;
    /// Metres at rest: from the parent's start to this bone's, and from there to its tip if it has no child.
    Vec3 offset;
    Vec3 tip;
    /// The bone swings to follow `aim`, then twists about it to follow `hint`. With neither, it follows its
    /// parent.
    std::optional<Direction> aim;
    std::optional<Direction> hint;
    /// Two landmarks whose distance says how long the offset is on a given person. `at_rest` is an adult's.
    std::optional<Direction> gauge;
    bool is_leg = false;
  };

  /// Throws if the skeleton has no depth, or lacks a trunk.
  static void check(const Skeleton& skeleton);

  /// With the proportions of an adult of 1.7 m. Throws as `check` does.
  explicit Rig(const Skeleton& skeleton);

  const std::vector<Bone>& bones() const { return bones_; }
  /// Gives the bones the lengths that they have in these poses.
  void fit(const std::vector<std::span<const Vec3>>& poses);

  /// Each bone's rotation within its parent. A leg outside the picture, where joints score 0, stays at rest.
  std::vector<Quaternion> rotations(std::span<const Vec3> joints, std::span<const float> scores) const;
  /// Where the hips start, among a pose's joints.
  Vec3 root(std::span<const Vec3> joints) const { return hips_.in(joints); }
  /// How far the hips are above the lowest bone.
  float hip_height(std::span<const Quaternion> rotations) const;

 private:
  Landmark hips_;
  std::vector<Bone> bones_;
};

}  // namespace sinew
