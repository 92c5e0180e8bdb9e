#include "core/pose/motion.h"

#include <algorithm>

#include "core/pose/measure.h"

namespace sinew {
namespace {

constexpr float kBodyMetres = 1.7f;
constexpr float kMinSize = 1e-4f;

// Time constants, in seconds.
constexpr float kScoreMemory = 0.08f;
constexpr float kSizeMemory = 0.3f;
constexpr float kJointVelocityMemory = 0.04f;
constexpr float kBodyVelocityMemory = 0.15f;
constexpr float kCarryMemory = 1;
constexpr float kPredictionFade = 0.4f;

/// A share of the body's size.
constexpr float kMaxPrediction = 0.25f;

float share_after(float elapsed, float time_constant) {
  return elapsed > 0 ? -std::expm1(-elapsed / time_constant) : 1;
}

Point blend(Point from, Point to, float share) {
  return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

}  // namespace

void Motion::update(const Pose& seen, Time time, bool smoothing) {
  const float elapsed = pose_.keypoints.empty() ? 0 : seconds(time - time_);
  size_ = std::max(size_ + share_after(elapsed, kSizeMemory) * (longer_side(seen.box) - size_), kMinSize);
  // The filters run even when their output is not wanted, so that smoothing can be switched on at any time.
  Pose next = smooth(seen, elapsed);
  if (!smoothing) next = seen;
  if (elapsed > 0) {
    measure_velocities(next, elapsed);
  } else {
    joint_velocities_.assign(seen.keypoints.size(), {});
  }
  pose_ = std::move(next);
  time_ = time;
}

Pose Motion::smooth(const Pose& seen, float elapsed) {
  const size_t joints = seen.keypoints.size();
  Pose pose = seen;
  std::vector<OneEuroFilter::Sample> samples;
  samples.reserve(joints + 2);
  for (const Keypoint& joint : seen.keypoints)
    samples.push_back({{joint.x, joint.y}, joint.score * joint.score});
  samples.push_back({{seen.box.x, seen.box.y}, 0});
  samples.push_back({{seen.box.x + seen.box.width, seen.box.y + seen.box.height}, 0});
  positions_.update(samples, elapsed, size_);
  const auto smoothed = [&](size_t i) { return Point{positions_[i][0], positions_[i][1]}; };
  pose.box = from_corners(smoothed(joints), smoothed(joints + 1));
  pose.box = {pose.box.x, pose.box.y, std::max(pose.box.width, 0.0f), std::max(pose.box.height, 0.0f)};

  const float score_share = share_after(elapsed, kScoreMemory);
  for (size_t i = 0; i < joints; ++i) {
    Keypoint& joint = pose.keypoints[i];
    const float before = elapsed > 0 ? pose_.keypoints[i].score : joint.score;
    joint = {smoothed(i).x, smoothed(i).y, joint.z, before + score_share * (joint.score - before)};
  }
  if (seen.world.empty()) return pose;

  samples.resize(joints);
  for (size_t i = 0; i < joints; ++i) samples[i].value = {seen.keypoints[i].z};
  depths_.update(samples, elapsed, size_);
  for (size_t i = 0; i < joints; ++i) samples[i].value = seen.world[i];
  world_.update(samples, elapsed, kBodyMetres);
  for (size_t i = 0; i < joints; ++i) {
    pose.keypoints[i].z = depths_[i][0];
    pose.world[i] = world_[i];
  }
  return pose;
}

void Motion::measure_velocities(const Pose& next, float elapsed) {
  const float kept = 1 - share_after(elapsed, kCarryMemory);
  carried_ *= kept;
  expected_ *= kept;
  const float joint_share = share_after(elapsed, kJointVelocityMemory);
  Point body;
  float weights = 1e-6f;
  for (size_t i = 0; i < next.keypoints.size(); ++i) {
    const Keypoint& from = pose_.keypoints[i];
    const Keypoint& to = next.keypoints[i];
    const Point measured{(to.x - from.x) / elapsed, (to.y - from.y) / elapsed};
    const float weight = from.score * to.score;
    Point& velocity = joint_velocities_[i];
    carried_ += weight * (velocity.x * measured.x + velocity.y * measured.y);
    expected_ += weight * squared_distance(velocity, {});
    velocity = blend(velocity, measured, joint_share);
    body = {body.x + weight * measured.x, body.y + weight * measured.y};
    weights += weight;
  }
  velocity_ =
      blend(velocity_, {body.x / weights, body.y / weights}, share_after(elapsed, kBodyVelocityMemory));
}

Pose Motion::predict(Time time) const {
  // Jitter, and motion that is quick for the rate of results, do not carry over, and are then not predicted.
  const float trust = expected_ > 0 ? std::clamp(carried_ / expected_, 0.0f, 1.0f) : 0;
  const auto travel = [&](Point velocity) {
    return bounded_travel({velocity.x * trust, velocity.y * trust}, time - time_, kPredictionFade,
                          kMaxPrediction * size_);
  };
  Pose pose = pose_;
  for (size_t i = 0; i < pose.keypoints.size(); ++i) {
    const Point shift = travel(joint_velocities_[i]);
    pose.keypoints[i].x += shift.x;
    pose.keypoints[i].y += shift.y;
  }
  const Point shift = travel(velocity_);
  pose.box.x += shift.x;
  pose.box.y += shift.y;
  return pose;
}

}  // namespace sinew
