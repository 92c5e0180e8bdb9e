#include "core/pose/track_joiner.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/pose/measure.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

constexpr Time kLongestAbsence = 3s;
/// Each end of a tracklet is judged by this long a stretch, and by no more results than this.
constexpr Time kStretch = 500ms;
constexpr size_t kMostPlaces = 64;
/// Longer than the tracker's own memory, so that a joined id outlasts an absence. The count bounds memory.
constexpr Time kJoinMemory = 60s;
constexpr size_t kMostTracklets = 4096;

// How far from where they should be someone may reappear, in body sizes.
constexpr float kSlack = 0.15f;
constexpr float kSlackPerSecond = 0.15f;
constexpr float kMaxGrowth = 1.3f;
/// Anyone else within this many times the slack makes a join ambiguous.
constexpr float kRivalMismatch = 2;

bool is_at_side(const Rect& box, const Rect& picture) {
  return box.x <= picture.x || box.x + box.width >= picture.x + picture.width;
}

}  // namespace

void TrackJoiner::see(const Measurements& measured, Time time, uint64_t shot) {
  for (const Pose& pose : measured.poses) {
    Tracklet& tracklet = tracklets_.try_emplace(pose.id, Tracklet{pose.id, shot}).first->second;
    if (std::exchange(tracklet.shot, shot) != shot) {
      tracklet.end.clear();
      tracklet.is_decided = true;
    }
    if (std::ranges::count(measured.strangers, pose.id) > 0) tracklet.is_decided = true;
    const Place place{time, pose.box, is_at_side(pose.box, measured.picture)};
    std::deque<Place>&start = tracklet.start, &end = tracklet.end;
    if (start.empty() || (time - start.front().time <= kStretch && start.size() < kMostPlaces))
      start.push_back(place);
    end.push_back(place);
    while (time - end.front().time > kStretch || end.size() > kMostPlaces) end.pop_front();
  }
  part_twins(measured);
  forget_before(time - kJoinMemory);
}

// Two who were joined and then show up together are two after all. The later gets their own id back.
void TrackJoiner::part_twins(const Measurements& measured) {
  std::set<int> present;
  for (const Pose& pose : measured.poses) present.insert(pose.id);
  std::set<int> taken;
  for (const int id : present) {
    int& reported = tracklets_.at(id).reported_id;
    if (!taken.insert(reported).second) reported = id;
  }
}

void TrackJoiner::forget_before(Time time) {
  const auto last_seen = [](const auto& entry) { return entry.second.end.back().time; };
  std::erase_if(tracklets_, [&](const auto& entry) { return last_seen(entry) < time; });
  while (tracklets_.size() > kMostTracklets)
    tracklets_.erase(std::ranges::min_element(tracklets_, {}, last_seen));
}

void TrackJoiner::decide(Time time, uint64_t shot) {
  for (auto& [id, found] : tracklets_) {
    if (found.is_decided || found.shot != shot || found.start.front().time > time) continue;
    found.is_decided = true;
    std::vector<const Tracklet*> near;
    for (const auto& [unused, lost] : tracklets_) {
      if (mismatch(lost, found) < kRivalMismatch && is_free(lost, found.start.front().time))
        near.push_back(&lost);
    }
    if (near.size() != 1 || mismatch(*near[0], found) > 1) continue;
    const auto claims = [&](const auto& entry) { return mismatch(*near[0], entry.second) < kRivalMismatch; };
    if (std::ranges::count_if(tracklets_, claims) == 1) found.reported_id = near[0]->reported_id;
  }
}

int TrackJoiner::id_of(int tracked) const {
  const auto found = tracklets_.find(tracked);
  return found == tracklets_.end() ? tracked : found->second.reported_id;
}

// Whether nobody has been seen under its id since then.
bool TrackJoiner::is_free(const Tracklet& lost, Time since) const {
  return std::ranges::none_of(tracklets_, [&](const auto& entry) {
    return entry.second.reported_id == lost.reported_id && entry.second.end.back().time >= since;
  });
}

Point TrackJoiner::velocity_of(const std::deque<Place>& places) {
  // A stretch that is too short says little, so it counts for less.
  const float elapsed = seconds(std::max(places.back().time - places.front().time, kStretch / 2));
  const Point from = centre(places.front().box), to = centre(places.back().box);
  return {(to.x - from.x) / elapsed, (to.y - from.y) / elapsed};
}

// How far each is from where the other's motion leads, as a multiple of the slack.
float TrackJoiner::mismatch(const Tracklet& lost, const Tracklet& found) {
  const Place &last = lost.end.back(), &first = found.start.front();
  const Time absence = first.time - last.time;
  const auto [smaller, larger] = std::minmax({longer_side(last.box), longer_side(first.box)});
  // Whoever comes in at the side of the picture may be anyone.
  if (lost.shot != found.shot || absence <= Time::zero() || absence > kLongestAbsence || last.is_at_edge ||
      first.is_at_edge || !(larger < kMaxGrowth * smaller))
    return HUGE_VALF;

  const float gap = seconds(absence);
  const Point from = centre(last.box), to = centre(first.box);
  float miss = 0;
  for (const Point velocity : {velocity_of(lost.end), velocity_of(found.start)})
    miss = std::max(miss, distance({from.x + velocity.x * gap, from.y + velocity.y * gap}, to));
  return miss / ((kSlack + kSlackPerSecond * gap) * larger);
}

}  // namespace sinew
