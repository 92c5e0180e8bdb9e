#include "core/pose/framing.h"

#include <algorithm>

namespace sinew {
namespace {

/// A joint that scores more than this is taken to be in view.
constexpr float kSeen = 0.2f;

struct Torso {
  std::array<Keypoint, 2> shoulders;
  std::array<Keypoint, 2> hips;
};

Point middle_of(const std::array<Keypoint, 2>& pair) {
  return centre(from_corners(position(pair[0]), position(pair[1])));
}

/// Empty unless a shoulder and a hip are in view.
std::optional<Torso> find_torso(const Pose& pose, const Skeleton& skeleton) {
  const auto joint = [&](std::string_view name) {
    const size_t index = std::ranges::find(skeleton.joints, name) - skeleton.joints.begin();
    return index < pose.keypoints.size() ? pose.keypoints[index] : Keypoint{};
  };
  const Torso torso{{joint("left_shoulder"), joint("right_shoulder")},
                    {joint("left_hip"), joint("right_hip")}};
  const auto is_seen = [](const auto& pair) { return std::max(pair[0].score, pair[1].score) > kSeen; };
  if (!is_seen(torso.shoulders) || !is_seen(torso.hips)) return std::nullopt;
  return torso;
}

/// The head, hands and feet reach beyond the joints. Boxes that models are trained on end with the picture.
Rect body_box(const Pose& pose, const Rect& picture) {
  constexpr float kJointsToBody = 1.2f;
  const Rect joints = box_around(pose.keypoints);
  return intersection(around(centre(joints), joints.width * kJointsToBody, joints.height * kJointsToBody),
                      picture);
}

/// The box of a body that is half as wide as it is long.
Rect box_along(const BodyAxis& axis, const Rect& picture) {
  const auto [hips, top] = axis;
  const Point along{top.x - hips.x, top.y - hips.y};
  return intersection(around(hips, std::hypot(2 * along.x, along.y), std::hypot(along.x, 2 * along.y)),
                      picture);
}

/// BlazePose's axis is the radius of a circle about the hips that holds the whole body, seen or not.
std::optional<BodyAxis> axis_of(const Pose& pose, const Skeleton& skeleton) {
  constexpr float kRadiusInSpines = 1.75f;
  const auto torso = find_torso(pose, skeleton);
  if (!torso) return std::nullopt;
  const Point hips = middle_of(torso->hips);
  const Point neck = middle_of(torso->shoulders);
  const float spine = distance(hips, neck);
  if (!(spine > 0)) return std::nullopt;
  float spines = kRadiusInSpines;
  for (const Keypoint& joint : pose.keypoints) {
    if (joint.score > kSeen) spines = std::max(spines, distance(hips, position(joint)) / spine);
  }
  return BodyAxis{hips, Point{hips.x + (neck.x - hips.x) * spines, hips.y + (neck.y - hips.y) * spines}};
}

/// MoveNet's own crop. Empty where the whole picture is no larger.
std::optional<Region> region_round_torso(const Pose& pose, const Skeleton& skeleton, const Rect& picture) {
  constexpr float kTorsoMargin = 1.9f;
  constexpr float kBodyMargin = 1.2f;
  const auto torso = find_torso(pose, skeleton);
  if (!torso) return std::nullopt;
  const Point hips = middle_of(torso->hips);
  const auto reach = [&](const Keypoint& joint) {
    return std::max(std::abs(joint.x - hips.x), std::abs(joint.y - hips.y));
  };
  float half = 0;
  for (const Keypoint& joint : {torso->shoulders[0], torso->shoulders[1], torso->hips[0], torso->hips[1]})
    half = std::max(half, kTorsoMargin * reach(joint));
  for (const Keypoint& joint : pose.keypoints) {
    if (joint.score >= kSeen) half = std::max(half, kBodyMargin * reach(joint));
  }
  if (2 * half > longer_side(picture)) return std::nullopt;
  return Region{hips, 2 * half, 2 * half};
}

}  // namespace

Proposal propose(const Detection& person, const Skeleton& skeleton, const Rect& picture) {
  const Pose& pose = person.pose;
  if (person.axis) return {box_along(*person.axis, picture), person.axis, pose.score};
  return {has_area(pose.box) ? intersection(pose.box, picture) : body_box(pose, picture),
          axis_of(pose, skeleton), pose.score};
}

Region region_for(const Proposal& person, const Family& family) {
  Region region{centre(person.box), person.box.width * family.margin, person.box.height * family.margin};
  if (family.framing == Framing::Spine && person.axis) region = region_along(*person.axis);
  if (family.framing == Framing::Torso) region.window = around(region.centre, region.width, region.height);
  region.score = person.score;
  return region;
}

Region region_along(const BodyAxis& axis) {
  constexpr float kMargin = 1.25f;
  const auto [hips, top] = axis;
  const float side = 2 * distance(hips, top) * kMargin;
  return {hips, side, side, std::atan2(top.x - hips.x, hips.y - top.y)};
}

std::optional<Region> next_region(const ModelDescription& model, const Detection& person, const Rect& picture,
                                  bool has_finder) {
  if (model.role == Role::WholePicture) return std::nullopt;
  const Family& family = *model.recipe;
  std::optional<Region> region;
  if (family.framing == Framing::Spine) {
    if (person.axis) region = region_along(*person.axis);
  } else if (family.framing == Framing::Torso && !has_finder) {
    region = region_round_torso(person.pose, *model.skeleton, picture);
  } else {
    region = region_for({body_box(person.pose, picture)}, family);
    // A limb that moved out of a window round the joints would never be seen again.
    region->window.reset();
  }
  return region && is_worth_a_look(*region, picture) ? region : std::nullopt;
}

}  // namespace sinew
