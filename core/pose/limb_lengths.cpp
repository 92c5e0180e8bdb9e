#include "core/pose/limb_lengths.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace sinew {
namespace {

/// Seconds of evidence, of one side or the other, for which a length is a plain mean.
constexpr float kSettling = 1.5f;
/// After that, the time constant with which it follows the model.
constexpr float kLengthMemory = 120;
/// No result counts for more seconds than this, and the first counts for the least.
constexpr float kLongestStep = 0.2f;
constexpr float kShortestStep = 0.001f;
/// The weight of a part that is hidden, so that it has a length too.
constexpr float kLeastWeight = 0.01f;

using Vector = std::array<float, 3>;

/// The joints that a skeleton has of these, on these sides.
std::vector<size_t> find_joints(const Skeleton& skeleton, const std::vector<const char*>& sides,
                                const std::vector<const char*>& names) {
  std::vector<size_t> found;
  for (const char* side : sides) {
    for (const char* name : names) {
      const auto joint = std::ranges::find(skeleton.joints, concat(side, name));
      if (joint != skeleton.joints.end()) found.push_back(joint - skeleton.joints.begin());
    }
  }
  return found;
}

}  // namespace

LimbLengths::LimbLengths(const Skeleton& skeleton) : joint_count_(skeleton.joints.size()) {
  const std::vector<const char*> sides{"left_", "right_"};
  const std::vector<std::pair<const char*, std::vector<const char*>>> limbs{
      {"shoulder", {"elbow"}}, {"elbow", {"wrist"}}, {"wrist", {"pinky", "index", "thumb"}},
      {"hip", {"knee"}},       {"knee", {"ankle"}},  {"ankle", {"heel", "foot_index"}}};
  shoulders_ = find_joints(skeleton, sides, {"shoulder"});
  parts_.push_back({.joints = find_joints(skeleton, sides, {"shoulder", "hip"})});
  lengths_.resize(1 + limbs.size());
  for (size_t limb = 0; limb < limbs.size(); ++limb) {
    for (const char* side : sides) {
      for (const size_t anchor : find_joints(skeleton, {side}, {limbs[limb].first}))
        parts_.push_back({anchor, find_joints(skeleton, {side}, limbs[limb].second), 1 + limb});
    }
  }
  std::erase_if(parts_, [](const Part& part) { return part.joints.empty(); });
  for (size_t joint = 0; joint < joint_count_; ++joint) {
    const auto holds = [&](const Part& part) { return std::ranges::count(part.joints, joint) > 0; };
    if (std::ranges::none_of(parts_, holds)) others_.push_back(joint);
  }
}

// The mean distance of the joints from the anchor.
float LimbLengths::length_of(const Part& part, const Pose& pose) {
  const Vector anchor = part.anchor ? pose.world[*part.anchor] : Vector{};
  float sum = 0;
  for (const size_t joint : part.joints) {
    const auto& [x, y, z] = pose.world[joint];
    sum += std::hypot(x - anchor[0], y - anchor[1], z - anchor[2]);
  }
  return sum / static_cast<float>(part.joints.size());
}

void LimbLengths::learn(const Pose& pose, Time time) {
  if (pose.world.size() != joint_count_) return;
  const float step = std::clamp(seconds(time - time_.value_or(time)), kShortestStep, kLongestStep);
  has_history_ = time_.has_value();
  time_ = time;
  for (const Part& part : parts_) {
    float score = part.anchor ? pose.keypoints[*part.anchor].score : 1;
    for (const size_t joint : part.joints) score = std::min(score, pose.keypoints[joint].score);
    const float weight = step * std::max(score * score, kLeastWeight);
    auto& [metres, evidence] = lengths_[part.kind];
    evidence += weight;
    metres += (length_of(part, pose) - metres) * weight / (evidence < kSettling ? evidence : kLengthMemory);
  }
}

void LimbLengths::apply(Pose& pose) const {
  if (pose.world.size() != joint_count_ || !has_history_) return;
  std::vector<Vector> world = pose.world;
  for (const Part& part : parts_) {
    const Vector from = part.anchor ? pose.world[*part.anchor] : Vector{};
    const Vector to = part.anchor ? world[*part.anchor] : Vector{};
    // A part of no length has no direction to keep.
    const float length = length_of(part, pose);
    const float scale = length > 1e-4f ? lengths_[part.kind].metres / length : 1;
    for (const size_t joint : part.joints) {
      for (size_t axis = 0; axis < 3; ++axis)
        world[joint][axis] = to[axis] + scale * (pose.world[joint][axis] - from[axis]);
    }
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    float shift = 0;
    for (const size_t joint : shoulders_)
      shift += (world[joint][axis] - pose.world[joint][axis]) / static_cast<float>(shoulders_.size());
    for (const size_t joint : others_) world[joint][axis] += shift;
  }
  pose.world = std::move(world);
}

}  // namespace sinew
