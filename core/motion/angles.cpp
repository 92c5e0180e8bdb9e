#include "core/motion/angles.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sinew {
namespace {

using Kind = AngleDefinition::Kind;
using Vector = std::array<double, 3>;

/// A `*` stands for each side in turn. Points are written as BodyPoint::find takes them.
struct StandardAngle {
  std::string_view name;
  Kind kind;
  std::array<std::string_view, 3> points;
};

constexpr std::string_view kToe = "*_big_toe|*_foot_index|*_toe";
constexpr std::string_view kHead = "left_ear+right_ear|head_top";

constexpr StandardAngle kStandardAngles[] = {
    {"*_shoulder", Kind::Joint, {"*_hip", "*_shoulder", "*_elbow"}},
    {"*_elbow", Kind::Joint, {"*_shoulder", "*_elbow", "*_wrist"}},
    {"*_wrist", Kind::Joint, {"*_elbow", "*_wrist", "*_index+*_pinky|*_hand_9"}},
    {"*_hip", Kind::Joint, {"*_shoulder", "*_hip", "*_knee"}},
    {"*_knee", Kind::Joint, {"*_hip", "*_knee", "*_ankle"}},
    {"*_ankle", Kind::Joint, {"*_knee", "*_ankle", kToe}},
    {"neck", Kind::Joint, {kMidHips, kMidShoulders, kHead}},
    {"head", Kind::FromVertical, {kHead, kMidShoulders}},
    {"trunk", Kind::FromVertical, {kMidShoulders, kMidHips}},
    {"*_upper_arm", Kind::FromVertical, {"*_shoulder", "*_elbow"}},
    {"*_forearm", Kind::FromVertical, {"*_elbow", "*_wrist"}},
    {"*_thigh", Kind::FromVertical, {"*_hip", "*_knee"}},
    {"*_shin", Kind::FromVertical, {"*_knee", "*_ankle"}},
    {"*_foot", Kind::FromLevel, {"*_heel", kToe}},
    {"shoulders", Kind::FromLevel, {"left_shoulder", "right_shoulder"}},
    {"pelvis", Kind::FromLevel, {"left_hip", "right_hip"}},
};

std::vector<std::string_view> sides_of(const StandardAngle& angle) {
  if (angle.name.starts_with('*')) return {"left", "right"};
  return {""};
}

std::string on_side(std::string_view pattern, std::string_view side) {
  std::string text;
  for (const char& letter : pattern) text += letter == '*' ? side : std::string_view(&letter, 1);
  return text;
}

size_t point_count(Kind kind) { return kind == Kind::Joint ? 3 : 2; }

std::optional<AngleDefinition> define(const StandardAngle& angle, std::string_view side,
                                      const Skeleton& skeleton) {
  AngleDefinition definition{on_side(angle.name, side), angle.kind};
  for (size_t i = 0; i < point_count(angle.kind); ++i) {
    const auto point = BodyPoint::find(skeleton, on_side(angle.points[i], side));
    if (!point) return {};
    definition.points[i] = *point;
  }
  return definition;
}

std::vector<AngleDefinition> angles_between_bones(const Skeleton& skeleton) {
  std::vector<std::vector<int>> neighbours(skeleton.joints.size());
  for (const auto [from, to] : skeleton.bones) {
    neighbours.at(from).push_back(to);
    neighbours.at(to).push_back(from);
  }
  std::vector<AngleDefinition> angles;
  for (int joint = 0; joint < std::ssize(neighbours); ++joint) {
    const std::vector<int>& ends = neighbours[joint];
    if (ends.size() != 2) continue;
    angles.push_back(
        {skeleton.joints[joint], Kind::Joint, {{{ends[0], ends[0]}, {joint, joint}, {ends[1], ends[1]}}}});
  }
  return angles;
}

Vector minus(const Vector& a, const Vector& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

std::optional<float> degrees_between(const Vector& a, const Vector& b) {
  const double dot = a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const double cross =
      std::hypot(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]);
  if (!(std::abs(dot) + cross > 0)) return {};
  return static_cast<float>(std::atan2(cross, dot) * 180 / std::numbers::pi);
}

template <typename Place>
std::optional<float> measure(const AngleDefinition& angle, const Pose& pose, Place place_of) {
  std::array<Vector, 3> at{};
  for (size_t i = 0; i < point_count(angle.kind); ++i) {
    if (!angle.points[i].in(pose)) return {};
    const auto first = place_of(angle.points[i].first);
    const auto second = place_of(angle.points[i].second);
    for (size_t axis = 0; axis < 3; ++axis) at[i][axis] = (double{first[axis]} + second[axis]) / 2;
  }
  if (angle.kind == Kind::Joint) return degrees_between(minus(at[0], at[1]), minus(at[2], at[1]));
  const auto from_vertical = degrees_between(minus(at[1], at[0]), {0, 1, 0});
  if (!from_vertical || angle.kind == Kind::FromVertical) return from_vertical;
  return std::abs(*from_vertical - 90);
}

// These are the steps of core/pose/pose_json.cpp.
void round_pixels(float& value) { value = static_cast<float>(std::nearbyint(value * 1e2) / 1e2); }
void round_finely(float& value) { value = static_cast<float>(std::nearbyint(value * 1e4) / 1e4); }

}  // namespace

std::optional<BodyPoint> BodyPoint::find(const Skeleton& skeleton, std::string_view choices) {
  const auto index_of = [&](std::string_view joint) {
    return static_cast<int>(std::find(skeleton.joints.begin(), skeleton.joints.end(), joint) -
                            skeleton.joints.begin());
  };
  const std::string_view choice = choices.substr(0, choices.find('|'));
  const size_t plus = choice.find('+');
  const BodyPoint point{index_of(choice.substr(0, plus)),
                        index_of(plus == choice.npos ? choice : choice.substr(plus + 1))};
  if (std::max(point.first, point.second) < std::ssize(skeleton.joints)) return point;
  return choice == choices ? std::nullopt : find(skeleton, choices.substr(choice.size() + 1));
}

std::optional<Point> BodyPoint::in(const Pose& pose) const {
  if (std::max(first, second) >= std::ssize(pose.keypoints)) return {};
  const Keypoint& a = pose.keypoints[first];
  const Keypoint& b = pose.keypoints[second];
  if (!(a.score >= kSeenScore && b.score >= kSeenScore)) return {};
  return Point{(a.x + b.x) / 2, (a.y + b.y) / 2};
}

std::optional<float> AngleDefinition::in_picture(const Pose& pose) const {
  return measure(*this, pose, [&](int joint) {
    return std::array{pose.keypoints[joint].x, pose.keypoints[joint].y, 0.0f};
  });
}

std::optional<float> AngleDefinition::in_world(const Pose& pose) const {
  if (pose.world.size() != pose.keypoints.size()) return {};
  return measure(*this, pose, [&](int joint) { return pose.world[joint]; });
}

std::vector<AngleDefinition> angles_of(const Skeleton& skeleton) {
  std::vector<AngleDefinition> angles;
  for (const StandardAngle& angle : kStandardAngles) {
    for (const std::string_view side : sides_of(angle)) {
      if (auto definition = define(angle, side, skeleton)) angles.push_back(std::move(*definition));
    }
  }
  return angles.empty() ? angles_between_bones(skeleton) : angles;
}

std::vector<std::string> angle_names(const Skeleton& skeleton) {
  std::vector<std::string> names;
  for (const AngleDefinition& angle : angles_of(skeleton)) names.push_back(angle.name);
  return names;
}

std::vector<std::string> standard_angle_names() {
  std::vector<std::string> names;
  for (const StandardAngle& angle : kStandardAngles) {
    for (const std::string_view side : sides_of(angle)) names.push_back(on_side(angle.name, side));
  }
  return names;
}

Pose upright_as_saved(const Pose& stored, const FrameGeometry& geometry) {
  Pose pose{.id = stored.id, .box = stored.box, .keypoints = stored.keypoints, .world = stored.world};
  for (float* number : {&pose.box.x, &pose.box.y, &pose.box.width, &pose.box.height}) round_pixels(*number);
  for (Keypoint& joint : pose.keypoints) {
    round_pixels(joint.x);
    round_pixels(joint.y);
    round_finely(joint.score);
  }
  for (auto& place : pose.world) std::ranges::for_each(place, round_finely);
  transform(pose, geometry.upright_to_stored().inverse());
  return pose;
}

void add_angles(PoseSet& set, const FrameGeometry& geometry) {
  if (!set.skeleton || set.poses.empty()) return;
  const std::vector<AngleDefinition> angles = angles_of(*set.skeleton);
  for (Pose& pose : set.poses) {
    const Pose upright = upright_as_saved(pose, geometry);
    pose.angles.clear();
    pose.world_angles.clear();
    for (const AngleDefinition& angle : angles) {
      if (const auto degrees = angle.in_picture(upright)) pose.angles.push_back({angle.name, *degrees});
      if (const auto degrees = angle.in_world(upright)) pose.world_angles.push_back({angle.name, *degrees});
    }
  }
}

}  // namespace sinew
