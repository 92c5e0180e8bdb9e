#include "core/motion/formats/rig.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/base/error.h"
#include "core/motion/formats/metric.h"

namespace sinew {
namespace {

/// A Rig::Direction by its landmarks' names.
struct Line {
  const char* from = nullptr;
  const char* to = nullptr;
  Vec3 at_rest;
};

struct BoneSpec {
  const char* name;
  const char* parent;
  Vec3 offset;
  Line gauge;
  Line aim;
  Line hint;
  Vec3 tip;
};

constexpr Vec3 kForward{0, 0, 1};
constexpr Line kHips{"right_hip", "left_hip", {0.18f, 0, 0}};
constexpr Line kShoulders{"right_shoulder", "left_shoulder", {0.34f, 0, 0}};
constexpr Line kTrunk{"mid_hip", "mid_shoulder", {0, 0.49f, 0}};
constexpr Line kNeck{"mid_shoulder", "mid_ear", {0, 0.18f, 0.02f}};
constexpr Line kCollar{"mid_shoulder", "left_shoulder", {0.17f, 0, 0}};
constexpr Line kUpperArm{"left_shoulder", "left_elbow", {0.28f, 0, 0}};
constexpr Line kForearm{"left_elbow", "left_wrist", {0.25f, 0, 0}};
constexpr Line kThigh{"left_hip", "left_knee", {0, -0.42f, 0}};
constexpr Line kShin{"left_knee", "left_ankle", {0, -0.42f, 0}};
constexpr Line kFoot{"left_ankle", "left_big_toe", {0, -0.085f, 0.125f}};

constexpr BoneSpec kSpine[] = {{"Hips", "", {}, {}, kHips, kTrunk},
                               {"Spine", "Hips", {0, 0.05f, 0}, kTrunk, kTrunk},
                               {"Chest", "Spine", {0, 0.19f, 0}, kTrunk, kTrunk, kShoulders},
                               {"Neck", "Chest", {0, 0.25f, 0}, kTrunk, kNeck},
                               {"Head",
                                "Neck",
                                kNeck.at_rest * 0.75f,
                                kNeck,
                                {"right_ear", "left_ear", {1, 0, 0}},
                                {"mid_ear", "nose", {0, -0.2f, 1}},
                                {0, 0.18f, 0}}};

// The right limbs are the mirror images of these. An elbow bends forward and a knee backward, which tells how
// the bone above it is twisted.
constexpr BoneSpec kLeftArm[] = {{"LeftShoulder", "Chest", {0.02f, 0.25f, 0}, kTrunk, kCollar},
                                 {"LeftUpperArm",
                                  "LeftShoulder",
                                  {0.15f, 0, 0},
                                  kCollar,
                                  kUpperArm,
                                  {"left_elbow", "left_wrist", kForward}},
                                 {"LeftLowerArm", "LeftUpperArm", kUpperArm.at_rest, kUpperArm, kForearm},
                                 {"LeftHand",
                                  "LeftLowerArm",
                                  kForearm.at_rest,
                                  kForearm,
                                  {"left_wrist", "left_index", {1, 0, 0.25f}},
                                  {"left_pinky", "left_index", kForward},
                                  {0.1f, 0, 0}}};
constexpr BoneSpec kLeftLeg[] = {
    {"LeftUpperLeg", "Hips", kHips.at_rest * 0.5f, kHips, kThigh, {"left_ankle", "left_knee", kForward}},
    {"LeftLowerLeg", "LeftUpperLeg", kThigh.at_rest, kThigh, kShin},
    {"LeftFoot", "LeftLowerLeg", kShin.at_rest, kShin, kFoot},
    {"LeftToes", "LeftFoot", kFoot.at_rest, kFoot, {}, {}, {0, 0, 0.04f}}};

/// The sines of the angle between a hint and its bone, from where the hint is mostly noise to where it is
/// trusted. A straight limb does not show its twist.
constexpr float kVagueHint = 0.15f;
constexpr float kClearHint = 0.5f;

enum class Side { AsWritten, Mirrored };

std::string on(Side side, std::string name) {
  if (side == Side::AsWritten) return name;
  if (name.starts_with("Left")) return name.replace(0, std::string_view("Left").size(), "Right");
  if (name.starts_with("left")) return name.replace(0, std::string_view("left").size(), "right");
  if (name.starts_with("right")) return name.replace(0, std::string_view("right").size(), "left");
  return name;
}

Vec3 on(Side side, Vec3 v) { return {side == Side::Mirrored ? -v.x : v.x, v.y, v.z}; }

std::optional<Rig::Direction> find_direction(const Skeleton& skeleton, const Line& line, Side side) {
  if (!line.from) return std::nullopt;
  const auto from = find_landmark(skeleton, on(side, line.from));
  const auto to = find_landmark(skeleton, on(side, line.to));
  if (!from || !to) return std::nullopt;
  return Rig::Direction{*from, *to, on(side, line.at_rest)};
}

Vec3 measure(const Rig::Direction& direction, std::span<const Vec3> joints) {
  return direction.to.in(joints)-direction.from.in(joints);
}

/// The bone's rotation in space, given its parent's.
Quaternion follow(const Rig::Bone& bone, const Quaternion& parent, std::span<const Vec3> joints) {
  const Vec3 axis = unit(measure(*bone.aim, joints));
  const Quaternion swung = Quaternion::between(parent(bone.aim->at_rest), axis) * parent;
  if (!bone.hint) return swung;
  const Vec3 untwisted = unit(cross(axis, swung(bone.hint->at_rest)));
  const Vec3 hinted = cross(axis, unit(measure(*bone.hint, joints)));
  const float trust = std::clamp((length(hinted) - kVagueHint) / (kClearHint - kVagueHint), 0.0f, 1.0f);
  // Blending directions, and not angles, leaves a limb that bends slightly the wrong way untwisted.
  const Vec3 wanted = unit(hinted) * trust + untwisted * (1 - trust);
  return Quaternion::about(axis, std::atan2(dot(axis, cross(untwisted, wanted)), dot(untwisted, wanted))) *
         swung;
}

}  // namespace

void Rig::check(const Skeleton& skeleton) {
  if (!skeleton.is_3d || !has_trunk(skeleton)) {
    fail(ErrorKind::Settings, "BVH and VMC need shoulders and hips in 3D, which the skeleton ", skeleton.name,
         " lacks. Find the poses with --model blazepose-full");
  }
}

Rig::Rig(const Skeleton& skeleton) {
  check(skeleton);
  hips_ = find_landmark(skeleton, "mid_hip").value();
  const auto add = [&](std::span<const BoneSpec> chain, Side side, bool is_leg) {
    for (const BoneSpec& spec : chain) {
      const auto parent = std::ranges::find(bones_, on(side, spec.parent), &Bone::name);
      bones_.push_back({.name = on(side, spec.name),
                        .parent = parent == bones_.end() ? -1 : static_cast<int>(parent - bones_.begin()),
                        .offset = on(side, spec.offset),
                        .tip = on(side, spec.tip),
                        .aim = find_direction(skeleton, spec.aim, side),
                        .hint = find_direction(skeleton, spec.hint, side),
                        .gauge = find_direction(skeleton, spec.gauge, side),
                        .is_leg = is_leg});
    }
  };
  add(kSpine, Side::AsWritten, false);
  for (const Side side : {Side::AsWritten, Side::Mirrored}) add(kLeftArm, side, false);
  for (const Side side : {Side::AsWritten, Side::Mirrored}) add(kLeftLeg, side, true);
}

void Rig::fit(const std::vector<std::span<const Vec3>>& poses) {
  for (Bone& bone : bones_) {
    if (!bone.gauge) continue;
    std::vector<float> lengths;
    for (const std::span<const Vec3> joints : poses) lengths.push_back(length(measure(*bone.gauge, joints)));
    bone.offset = bone.offset * (quantile(lengths, 0.5f) / length(bone.gauge->at_rest));
    bone.gauge.reset();
  }
}

std::vector<Quaternion> Rig::rotations(std::span<const Vec3> joints, std::span<const float> scores) const {
  std::vector<Quaternion> in_space, in_parent;
  for (const Bone& bone : bones_) {
    const Quaternion parent = bone.parent < 0 ? Quaternion() : in_space[bone.parent];
    const bool follows_joints = bone.aim && !(bone.is_leg && scores[bone.aim->to.first] <= 0);
    in_space.push_back(follows_joints ? follow(bone, parent, joints) : parent);
    in_parent.push_back(parent.inverse() * in_space.back());
  }
  return in_parent;
}

float Rig::hip_height(std::span<const Quaternion> rotations) const {
  std::vector<Quaternion> in_space{rotations.front()};
  std::vector<Vec3> starts(1);
  for (size_t i = 1; i < bones_.size(); ++i) {
    const int parent = bones_[i].parent;
    starts.push_back(starts[parent] + in_space[parent](bones_[i].offset));
    in_space.push_back(in_space[parent] * rotations[i]);
  }
  return -std::ranges::min(starts, {}, &Vec3::y).y;
}

}  // namespace sinew
