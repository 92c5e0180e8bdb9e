#include "core/pose/offline_smoother.h"

#include <algorithm>
#include <utility>

#include "core/pose/extent.h"
#include "core/pose/local_fit.h"
#include "core/pose/measure.h"
#include "core/pose/measurements.h"

namespace sinew {
namespace {

constexpr auto kSmoothingTime =
    std::chrono::duration_cast<Time>(std::chrono::duration<float>(kSmoothingReach));
/// For how long the limbs of someone who is out of sight are remembered.
constexpr Time kLimbMemory = std::chrono::seconds(10);
/// In body sizes. A pose that near to another is of the same person, who has another id for a moment.
constexpr float kDoubleDistance = 0.05f;

}  // namespace

void OfflineSmoother::push(Time time, PoseSet set) {
  Frame frame{time, std::move(set)};
  const Frame* before = frames_.empty() ? nullptr : &frames_.back();
  if (before) {
    frame.shot = before->shot + (time <= before->time);
    frame.picture = before->picture;
  }
  if (const Measurements* measured = frame.set.measurements.get()) {
    const bool is_cut = std::exchange(scene_, measured->scene) != measured->scene;
    if (std::exchange(frame.picture, measured->picture) != measured->picture || is_cut) ++frame.shot;
    joiner_.see(*measured, time, frame.shot);
  }
  frames_.push_back(std::move(frame));
}

bool OfflineSmoother::is_ready() const {
  if (waiting() == 0) return false;
  const Frame &oldest = frames_[next_], &newest = frames_.back();
  return waiting() > kMostWaiting || newest.shot != oldest.shot ||
         newest.time - oldest.time >= kSmoothingTime;
}

PoseSet OfflineSmoother::pop() {
  const Frame& frame = frames_.at(next_);
  // A newcomer at the far side of a gap decides whether it is filled.
  joiner_.decide(frame.time + kLongestGap, frame.shot);
  if (next_ > 0 && frames_[next_ - 1].shot != frame.shot) limbs_.clear();
  std::erase_if(limbs_,
                [&](const auto& entry) { return frame.time - entry.second.learnt_until > kLimbMemory; });

  std::map<int, Pose> smoothed;
  for (const auto& [id, track] : tracks_round(frame)) {
    std::optional<Pose> pose = pose_on(track);
    if (!pose) continue;
    pose->id = id;
    if (!pose->world.empty()) steady_limbs(*pose, track, frame);
    confine(*pose, frame.picture);
    smoothed.emplace(id, std::move(*pose));
  }

  PoseSet set = frame.set;
  for (Pose& pose : set.poses) {
    // A frame that was not inferred keeps its prediction, where there is nothing better.
    pose.id = joiner_.id_of(pose.id);
    pose.filled = has_body(pose);
    auto better = smoothed.extract(pose.id);
    if (!better) continue;
    if (better.mapped().filled) better.mapped().parts = std::move(pose.parts);
    pose = std::move(better.mapped());
  }
  for (auto& [id, pose] : smoothed) fill(set, std::move(pose));

  ++next_;
  const Time time = frame.time;
  for (; next_ > kMostWaiting || time - frames_.front().time >= kSmoothingTime; --next_) frames_.pop_front();
  return set;
}

std::map<int, std::vector<TimedPose>> OfflineSmoother::tracks_round(const Frame& frame) const {
  std::map<int, std::vector<TimedPose>> tracks;
  for (const Frame& other : frames_) {
    const Time offset = other.time - frame.time;
    if (other.shot != frame.shot || !other.set.measurements || std::chrono::abs(offset) >= kSmoothingTime)
      continue;
    for (const Pose& pose : other.set.measurements->poses)
      tracks[joiner_.id_of(pose.id)].push_back({offset, &pose});
  }
  return tracks;
}

void OfflineSmoother::fill(PoseSet& set, Pose pose) const {
  const auto is_twin = [&](const Pose& other) {
    return joint_distance(pose, other) < kDoubleDistance * longer_side(pose.box);
  };
  if (std::ssize(set.poses) >= max_poses_ || !has_area(pose.box) || std::ranges::any_of(set.poses, is_twin))
    return;
  const auto place = std::ranges::find_if(set.poses, [&](const Pose& other) { return other.id > pose.id; });
  // Nothing is known of their outline, but the others' masks must stay in step with their poses.
  if (!set.masks.empty() && set.masks.size() == set.poses.size())
    set.masks.emplace(set.masks.begin() + (place - set.poses.begin()));
  set.poses.insert(place, std::move(pose));
}

// The lengths are learnt a second ahead, so they have settled by a person's first frame.
void OfflineSmoother::steady_limbs(Pose& pose, std::span<const TimedPose> track, const Frame& frame) {
  if (!limbs_.contains(pose.id))
    limbs_.emplace(pose.id, Limbs{LimbLengths(*frame.set.skeleton), frame.time - kSmoothingTime});
  auto& [lengths, learnt_until] = limbs_.at(pose.id);
  for (const auto& [offset, seen] : track) {
    if (frame.time + offset <= learnt_until) continue;
    learnt_until = frame.time + offset;
    lengths.learn(*seen, learnt_until);
  }
  lengths.apply(pose);
}

}  // namespace sinew
