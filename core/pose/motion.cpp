#include "core/pose/motion.h"

#include <algorithm>

#include "core/pose/measure.h"

namespace sinew {
namespace {

constexpr float kMinSize = 1e-4f;

// Time constants, in seconds.
constexpr float kScoreMemory = 0.08f;
constexpr float kSizeMemory = 0.3f;
constexpr float kMomentumMemory = 0.02f;
constexpr float kBodyVelocityMemory = 0.15f;
constexpr float kCarryMemory = 1;
constexpr float kPredictionFade = 0.3f;

/// A share of the body's size.
constexpr float kMaxPrediction = 0.25f;

float share_after(float elapsed, float time_constant) {
  return elapsed > 0 ? -std::expm1(-elapsed / time_constant) : 1;
}

Point median_velocity(std::vector<Momentum::Sample> samples) {
  const auto median = [&](float Point::*axis) {
    const auto middle = samples.begin() + std::ssize(samples) / 2;
    std::nth_element(samples.begin(), middle, samples.end(),
                     [&](const auto& a, const auto& b) { return a.velocity.*axis < b.velocity.*axis; });
    return middle->velocity.*axis;
  };
  return {median(&Point::x), median(&Point::y)};
}

}  // namespace

void Momentum::update(std::span<const Sample> samples, float elapsed) {
  velocities_.resize(samples.size());
  const float kept = 1 - share_after(elapsed, kCarryMemory);
  expected_ *= kept;
  carried_ *= kept;
  const float share = share_after(elapsed, kMomentumMemory);
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto& [measured, weight] = samples[i];
    Point& velocity = velocities_[i];
    if (const float speed = distance(velocity, {}); speed > 0) {
      expected_ += weight * speed;
      carried_ += weight * (velocity.x * measured.x + velocity.y * measured.y) / speed;
    }
    velocity = blend(velocity, measured, share);
  }
}

Point Momentum::trusted(size_t index) const {
  if (expected_ <= 0) return {};
  return blend({}, velocities_[index], std::clamp(carried_ / expected_, 0.0f, 1.0f));
}

void Motion::update(const Pose& seen, Time time, bool smoothing) {
  const float elapsed = pose_.keypoints.empty() ? 0 : seconds(time - time_);
  size_ = std::max(size_ + share_after(elapsed, kSizeMemory) * (longer_side(seen.box) - size_), kMinSize);
  // The filters run even when their output is not wanted, so that smoothing can be switched on at any time.
  Pose next = smooth(seen, elapsed);
  if (!smoothing) next = seen;
  if (elapsed > 0) measure_velocities(next, elapsed);
  pose_ = std::move(next);
  seen_ = seen;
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
  if (seen.world.empty() &&
      std::ranges::all_of(seen.keypoints, [](const Keypoint& joint) { return joint.z == 0; }))
    return pose;

  samples.resize(joints);
  for (size_t i = 0; i < joints; ++i) samples[i].value = {seen.keypoints[i].z};
  depths_.update(samples, elapsed, size_);
  for (size_t i = 0; i < joints; ++i) pose.keypoints[i].z = depths_[i][0];
  if (seen.world.empty()) return pose;

  for (size_t i = 0; i < joints; ++i) samples[i].value = seen.world[i];
  world_.update(samples, elapsed, kBodyMetres);
  for (size_t i = 0; i < joints; ++i) pose.world[i] = world_[i];
  return pose;
}

void Motion::measure_velocities(const Pose& next, float elapsed) {
  std::vector<Momentum::Sample> joints(next.keypoints.size());
  for (size_t i = 0; i < joints.size(); ++i) {
    const Keypoint& from = pose_.keypoints[i];
    const Keypoint& to = next.keypoints[i];
    joints[i] = {{(to.x - from.x) / elapsed, (to.y - from.y) / elapsed}, from.score * to.score};
  }
  const Momentum::Sample body{median_velocity(joints)};
  for (auto& [velocity, weight] : joints)
    velocity = {velocity.x - body.velocity.x, velocity.y - body.velocity.y};
  body_.update({&body, 1}, elapsed);
  limbs_.update(joints, elapsed);
  velocity_ = blend(velocity_, body.velocity, share_after(elapsed, kBodyVelocityMemory));
}

Pose Motion::predict(Time time) const {
  const Point body = body_.trusted(0);
  const auto move = [&](auto& point, Point own) {
    const Point shift = bounded_travel({body.x + own.x, body.y + own.y}, time - time_, kPredictionFade,
                                       kMaxPrediction * size_);
    point.x += shift.x;
    point.y += shift.y;
  };
  Pose pose = pose_;
  for (size_t i = 0; i < pose.keypoints.size(); ++i) move(pose.keypoints[i], limbs_.trusted(i));
  move(pose.box, {});
  return pose;
}

}  // namespace sinew
