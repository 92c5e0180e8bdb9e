#include "core/pose/sides.h"

#include <algorithm>

#include "core/pose/measure.h"

namespace sinew {
namespace {

/// How far a span strays from its prediction, in body sizes: by the model's noise, and for each second. So at
/// low frame rates, where limbs do change places between two results, the model is believed.
constexpr float kNoise = 0.02f;
constexpr float kStrayPerSecond = 1.5f;
/// Limbs that were nearer together than this may really have passed each other.
constexpr float kApart = 0.06f;

/// How much better swapped sides must fit.
struct Proof {
  float log_odds;
  /// The share of the squared error that they may leave.
  float error_left;
};
constexpr Proof kProofToSwap{2, 0.4f};
constexpr Proof kProofToStaySwapped{0.5f, 0.7f};

/// In seconds. A model that insists for longer is right, as the sides that we kept may be its earlier
/// mistake.
constexpr float kMaxInsisting = 0.4f;
constexpr float kLimbVelocityMemory = 0.06f;
constexpr float kErrorMemory = 1;

void swap_sides(Pose& pose, const std::vector<JointPair>& pairs, bool with_depth) {
  for (const auto& [left, right] : pairs) {
    std::swap(pose.keypoints[left], pose.keypoints[right]);
    if (!with_depth) std::swap(pose.keypoints[left].z, pose.keypoints[right].z);
    if (pose.world.empty()) continue;
    std::swap(pose.world[left], pose.world[right]);
    if (!with_depth) std::swap(pose.world[left][2], pose.world[right][2]);
  }
}

}  // namespace

bool Sides::Group::is_swapped(const Pose& pose, const std::array<std::optional<JointPair>, 2>& pairs,
                              float elapsed, float size) {
  std::array<Point, 2> seen;
  float error_as_seen = 0;
  float error_if_swapped = 0;
  float apart = 0;
  float agreement = 0;
  float weights = 1e-6f;
  for (size_t i = 0; i < pairs.size(); ++i) {
    const std::optional<JointPair>& pair = pairs[i];
    if (!pair) continue;
    const Keypoint &left = pose.keypoints[(*pair)[0]], &right = pose.keypoints[(*pair)[1]];
    seen[i] = {(left.x - right.x) / size, (left.y - right.y) / size};
    const Point expected{spans_[i].x + velocities_[i].x * elapsed, spans_[i].y + velocities_[i].y * elapsed};
    const float weight = std::max(left.score, right.score);
    error_as_seen += weight * squared_distance(expected, seen[i]);
    error_if_swapped += weight * squared_distance(expected, {-seen[i].x, -seen[i].y});
    apart += weight * distance(spans_[i], {});
    agreement += weight * (spans_[i].x * seen[i].x + spans_[i].y * seen[i].y);
    weights += weight;
  }
  const float stray = std::hypot(kNoise, kStrayPerSecond * elapsed);
  const float log_odds = (error_as_seen - error_if_swapped) / weights / (2 * (stray * stray + worst_error_));
  const Proof proof = was_swapped_ ? kProofToStaySwapped : kProofToSwap;
  const bool looks_swapped = credit_ > 0 && agreement < 0 && apart > kApart * weights &&
                             log_odds > proof.log_odds && error_if_swapped < proof.error_left * error_as_seen;

  credit_ = looks_swapped ? credit_ - elapsed : std::min(credit_ + elapsed, kMaxInsisting);
  if (elapsed <= 0 || credit_ <= 0) {
    *this = {};
    spans_ = seen;
    return false;
  }
  was_swapped_ = looks_swapped;
  worst_error_ = std::max(worst_error_ * std::exp(-elapsed / kErrorMemory),
                          (looks_swapped ? error_if_swapped : error_as_seen) / weights);
  const float share = -std::expm1(-elapsed / kLimbVelocityMemory);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const Point span = looks_swapped ? Point{-seen[i].x, -seen[i].y} : seen[i];
    velocities_[i] = {std::lerp(velocities_[i].x, (span.x - spans_[i].x) / elapsed, share),
                      std::lerp(velocities_[i].y, (span.y - spans_[i].y) / elapsed, share)};
    spans_[i] = span;
  }
  return looks_swapped;
}

void Sides::correct(Pose& pose, const Anatomy& anatomy, Time time, float size) {
  const float elapsed = seconds(time - time_.value_or(time));
  time_ = time;
  if (!(size > 0)) return;
  const bool is_turned = trunk_.is_swapped(pose, {anatomy.shoulders, anatomy.hips}, elapsed, size);
  if (is_turned) swap_sides(pose, anatomy.trunk, true);
  // A limb's depth follows from the shoulder or hip that the model hung it on, so it changes sides with that.
  if (arms_.is_swapped(pose, {anatomy.elbows, anatomy.wrists}, elapsed, size))
    swap_sides(pose, anatomy.arms, is_turned);
  if (legs_.is_swapped(pose, {anatomy.knees, anatomy.ankles}, elapsed, size))
    swap_sides(pose, anatomy.legs, is_turned);
}

}  // namespace sinew
