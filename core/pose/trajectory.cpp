#include "core/pose/trajectory.h"

#include <algorithm>

#include "core/pose/local_fit.h"
#include "core/pose/measure.h"

namespace sinew {
namespace {

/// So that a joint which is hidden throughout is smoothed too.
constexpr float kLeastJointWeight = 0.01f;
/// Scores are averaged over this many seconds to either side, or joints would blink at a threshold.
constexpr float kScoreSpan = 0.12f;

// How far someone may get in a gap, in body sizes: a little at once, and then as far as a sprinter.
constexpr float kGapReach = 0.25f;
constexpr float kGapReachPerSecond = 6;

bool can_be_bridged(const TimedPose& before, const TimedPose& after) {
  const Time gap = after.offset - before.offset;
  const Rect &from = before.pose->box, &to = after.pose->box;
  const auto [smaller, larger] = std::minmax({longer_side(from), longer_side(to)});
  return gap <= kLongestGap && larger <= 2 * smaller &&
         distance(centre(from), centre(to)) <= (kGapReach + kGapReachPerSecond * seconds(gap)) * larger;
}

/// For a track that has a pose at offset 0.
float mean_joint_score(std::span<const TimedPose> track, size_t joint) {
  float sum = 0;
  float weights = 0;
  for (const auto& [offset, pose] : track) {
    const float weight = std::max(1 - std::abs(seconds(offset)) / kScoreSpan, 0.0f);
    sum += weight * pose->keypoints[joint].score;
    weights += weight;
  }
  return sum / weights;
}

/// Puts the box and the joints of `pose` where the track has them at offset 0.
void place(Pose& pose, std::span<const TimedPose> track) {
  using Vector = std::array<float, 3>;
  std::vector<TimedPoint> points;
  for (const TimedPose& sample : track) points.push_back({.seconds = seconds(sample.offset)});
  const auto smooth = [&](float size, auto value_in) {
    for (size_t i = 0; i < track.size(); ++i) points[i].value = value_in(*track[i].pose);
    return smooth_without_lag(points, size);
  };

  const float size = longer_side(pose.box);
  const Vector low = smooth(size, [](const Pose& seen) { return Vector{seen.box.x, seen.box.y}; });
  const Vector high = smooth(size, [](const Pose& seen) {
    return Vector{seen.box.x + seen.box.width, seen.box.y + seen.box.height};
  });
  pose.box = from_corners({low[0], low[1]}, {std::max(low[0], high[0]), std::max(low[1], high[1])});

  for (size_t index = 0; index < pose.keypoints.size(); ++index) {
    for (size_t i = 0; i < track.size(); ++i) {
      const float score = track[i].pose->keypoints[index].score;
      points[i].weight = std::max(score * score, kLeastJointWeight);
    }
    Keypoint& joint = pose.keypoints[index];
    const Vector at = smooth(size, [&](const Pose& seen) {
      return Vector{seen.keypoints[index].x, seen.keypoints[index].y};
    });
    joint.x = at[0];
    joint.y = at[1];
    if (pose.world.empty()) continue;
    joint.z = smooth(size, [&](const Pose& seen) { return Vector{seen.keypoints[index].z}; })[0];
    pose.world[index] = smooth(kBodyMetres, [&](const Pose& seen) { return seen.world[index]; });
  }
}

/// Likewise for a part that was seen at offset 0. A face has many points, so only the nearer frames count.
void place(Part& part, std::span<const TimedPose> track) {
  constexpr Time kPartReach = std::chrono::milliseconds(250);
  std::vector<const Part*> sightings;
  std::vector<TimedPoint> points;
  for (const auto& [offset, pose] : track) {
    const auto seen = std::ranges::find(pose->parts, part.name, &Part::name);
    if (std::chrono::abs(offset) > kPartReach || seen == pose->parts.end() || seen->skeleton != part.skeleton)
      continue;
    sightings.push_back(&*seen);
    points.push_back({.seconds = seconds(offset)});
  }
  const float size = longer_side(box_around(part.keypoints));
  for (size_t index = 0; index < part.keypoints.size(); ++index) {
    for (size_t i = 0; i < points.size(); ++i) {
      const Keypoint& seen = sightings[i]->keypoints[index];
      points[i].value = {seen.x, seen.y, seen.z};
    }
    const auto [x, y, z] = smooth_without_lag(points, size);
    part.keypoints[index] = {x, y, z, part.keypoints[index].score};
  }
}

}  // namespace

std::optional<Pose> pose_on(std::span<const TimedPose> track) {
  const auto next = std::ranges::lower_bound(track, Time::zero(), {}, &TimedPose::offset);
  if (next == track.end()) return std::nullopt;
  Pose pose = *next->pose;
  pose.filled = next->offset > Time::zero();
  if (pose.filled && (next == track.begin() || !can_be_bridged(next[-1], *next))) return std::nullopt;

  // What is filled in is no surer than either side of the gap.
  const Pose& before = pose.filled ? *next[-1].pose : pose;
  pose.score = std::min(pose.score, before.score);
  for (size_t index = 0; index < pose.keypoints.size(); ++index) {
    float& score = pose.keypoints[index].score;
    score = pose.filled ? std::min(score, before.keypoints[index].score) : mean_joint_score(track, index);
  }
  place(pose, track);
  if (pose.filled) pose.parts.clear();
  for (Part& part : pose.parts) place(part, track);
  return pose;
}

}  // namespace sinew
