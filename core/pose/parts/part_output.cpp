#include "core/pose/parts/part_output.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/pose/extent.h"
#include "core/pose/measure.h"
#include "core/pose/measurements.h"

namespace sinew {
namespace {

Part as_part(Pose landmarks, const PartTrack& track, const FrameGeometry& geometry) {
  constexpr std::array kNames{"left_hand", "right_hand", "face"};
  transform(landmarks, geometry.upright_to_stored());
  confine(landmarks, geometry.visible);
  return {kNames[static_cast<size_t>(track.name)], track.skeleton, landmarks.score,
          std::move(landmarks.keypoints)};
}

/// A part moves with its body's joint, so that the two stay together however old its own result is.
Pose landmarks_at(const FrameStamp& frame, const PartTrack& track, const Pose* body,
                  const Skeleton& skeleton) {
  if (frame.time <= track.motion.time()) return track.motion.pose();
  std::optional<Seed> seed;
  if (body && !track.is_close_up) {
    Pose upright{.keypoints = body->keypoints};
    transform(upright, frame.geometry.upright_to_stored().inverse());
    seed = seed_of(track.name, upright, skeleton);
  }
  if (!seed) return track.motion.predict(frame.time);
  const Point travel = track.travel_since(track.motion.time(), seed->anchor);
  Pose landmarks = track.motion.pose();
  transform(landmarks, Affine::shift(travel.x, travel.y));
  return landmarks;
}

/// Makes a pose of one that has only an id and parts. Its body's joints are there, but score nothing.
void complete_without_body(Pose& pose, const Skeleton& skeleton, const Rect& picture) {
  std::vector<Keypoint> points;
  for (const Part& part : pose.parts) {
    pose.score = std::max(pose.score, part.score);
    points.insert(points.end(), part.keypoints.begin(), part.keypoints.end());
  }
  pose.box = box_around(points);
  confine(pose, picture);
  pose.keypoints.assign(skeleton.joints.size(), {centre(pose.box).x, centre(pose.box).y});
  if (skeleton.is_3d) pose.world.resize(skeleton.joints.size());
}

Pose* find_pose(std::vector<Pose>& poses, int id) {
  const auto found = std::ranges::find(poses, id, &Pose::id);
  return found == poses.end() ? nullptr : &*found;
}

}  // namespace

void add_tracked_parts(PoseSet& people, std::span<const PartTrack> tracks, const FrameStamp& frame,
                       const ParserOptions& options) {
  if (!people.skeleton) return;
  auto measured = people.measurements ? std::make_shared<Measurements>(*people.measurements) : nullptr;
  std::vector<Pose> bodiless;
  for (const PartName name : kPartNames) {
    for (const PartTrack& track : tracks) {
      if (track.name != name || !track.is_seen() || frame.time - track.motion.time() > options.max_age)
        continue;
      Pose* body = find_pose(people.poses, track.owner);
      if (!body && (!track.is_close_up || track.owner == 0)) continue;
      Pose* owner = body ? body : find_pose(bodiless, track.owner);
      if (!owner) owner = &bodiless.emplace_back(Pose{.id = track.owner});
      Pose landmarks =
          options.prediction ? landmarks_at(frame, track, body, *people.skeleton) : track.motion.pose();
      owner->parts.push_back(as_part(std::move(landmarks), track, frame.geometry));

      Pose* seen =
          measured && track.motion.time() == frame.time ? find_pose(measured->poses, track.owner) : nullptr;
      if (seen) seen->parts.push_back(as_part(track.motion.seen(), track, frame.geometry));
    }
  }
  people.measurements = std::move(measured);

  const bool has_mask_each = !people.masks.empty() && people.masks.size() == people.poses.size();
  for (Pose& pose : bodiless) {
    complete_without_body(pose, *people.skeleton, frame.geometry.visible);
    people.poses.push_back(std::move(pose));
    if (has_mask_each) people.masks.push_back({Tensor({DType::UInt8, {1, 1}}), {}});
  }
}

}  // namespace sinew
