#include "core/pose/anatomy.h"

#include <algorithm>
#include <map>

namespace sinew {
namespace {

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != name.npos; });
}

}  // namespace

Anatomy::Anatomy(const Skeleton& skeleton) {
  constexpr std::string_view kLeft = "left_";
  constexpr std::string_view kRight = "right_";
  std::map<std::string_view, int> right_joints;
  for (int index = 0; index < std::ssize(skeleton.joints); ++index) {
    const std::string_view name = skeleton.joints[index];
    if (name.starts_with(kRight)) right_joints.emplace(name.substr(kRight.size()), index);
  }
  const std::map<std::string_view, std::optional<JointPair>*> named{
      {"ear", &ears}, {"shoulder", &shoulders}, {"elbow", &elbows}, {"wrist", &wrists},
      {"hip", &hips}, {"knee", &knees},         {"ankle", &ankles}};
  for (int index = 0; index < std::ssize(skeleton.joints); ++index) {
    std::string_view name = skeleton.joints[index];
    if (!name.starts_with(kLeft)) continue;
    name.remove_prefix(kLeft.size());
    const auto twin = right_joints.find(name);
    if (twin == right_joints.end()) continue;
    const JointPair pair{index, twin->second};
    if (const auto slot = named.find(name); slot != named.end()) *slot->second = pair;
    if (mentions(name, {"knee", "ankle", "heel", "toe", "foot"})) {
      legs.push_back(pair);
    } else if (mentions(name, {"elbow", "wrist", "hand", "thumb", "index", "pinky"})) {
      arms.push_back(pair);
    } else {
      trunk.push_back(pair);
    }
  }
}

}  // namespace sinew
