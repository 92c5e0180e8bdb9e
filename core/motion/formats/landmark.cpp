#include "core/motion/formats/landmark.h"

#include <algorithm>
#include <string>
#include <utility>

namespace sinew {
namespace {

constexpr std::string_view kMiddle = "mid_";
constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
    {"left_big_toe", "left_foot_index"},
    {"right_big_toe", "right_foot_index"},
    {"left_thumb", "left_hand_2"},
    {"right_thumb", "right_hand_2"},
    {"left_index", "left_hand_5"},
    {"right_index", "right_hand_5"},
    {"left_pinky", "left_hand_17"},
    {"right_pinky", "right_hand_17"},
    {"neck", "mid_shoulder"},
    {"pelvis", "mid_hip"}};

}  // namespace

Keypoint Landmark::in(std::span<const Keypoint> joints) const {
  const Keypoint& a = joints[first];
  const Keypoint& b = joints[second];
  return {(a.x + b.x) / 2, (a.y + b.y) / 2, (a.z + b.z) / 2, std::min(a.score, b.score)};
}

std::optional<Landmark> find_landmark(const Skeleton& skeleton, std::string_view name) {
  if (const auto joint = std::ranges::find(skeleton.joints, name); joint != skeleton.joints.end()) {
    const int index = static_cast<int>(joint - skeleton.joints.begin());
    return Landmark{index, index};
  }
  if (name.starts_with(kMiddle)) {
    const std::string twin(name.substr(kMiddle.size()));
    const auto left = find_landmark(skeleton, "left_" + twin);
    const auto right = find_landmark(skeleton, "right_" + twin);
    if (left && right) return Landmark{left->first, right->first};
  }
  for (const auto& [usual, other] : kOtherNames) {
    if (name == usual) return find_landmark(skeleton, other);
  }
  return std::nullopt;
}

bool has_trunk(const Skeleton& skeleton) {
  return find_landmark(skeleton, "mid_shoulder") && find_landmark(skeleton, "mid_hip");
}

}  // namespace sinew
