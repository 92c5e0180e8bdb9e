#include "core/pose/tracker.h"

#include <algorithm>
#include <limits>

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// How long a person who is out of sight keeps their id.
constexpr Time kMemory = 1500ms;
/// How many such people are remembered, beyond `max_poses`. Time alone is no bound, as it may stand still.
constexpr int kSpareMemories = 100;
/// How many of the nearest people a track is compared with, joint by joint.
constexpr size_t kMaxRivals = 64;
/// Without a detector, someone who scores too little to start a track at once is believed after this many
/// results.
constexpr int kPersuasiveStreak = 3;

// Distances, in body sizes.
constexpr float kSamePose = 0.1f;
constexpr float kReach = 0.5f;
constexpr float kReachPerSecond = 1.5f;
constexpr float kMaxReach = 1.5f;
/// In sizes of a region.
constexpr float kConfirmingDistance = 0.25f;

/// How long a track lasts while searches miss it: longer for each time that one has confirmed it, as long
/// as the pose model stays sure.
constexpr Time kFirstCredit = 600ms;
constexpr Time kCreditPerConfirmation = 2s;
constexpr Time kMaxCredit = 10s;

constexpr int kNoTrack = -1;

// Times the odds of the score that keeps a track.
constexpr float kOddsToStart = 1.5f;
constexpr float kOddsToBeSure = 4;

Point travel(const Track& track, Time time) {
  const Motion& motion = track.motion;
  return bounded_travel(motion.velocity(), time - motion.time(), 2, 2 * motion.size());
}

/// In body sizes, from where the track should be by now.
float distance_from(const Track& track, const Pose& pose, Point shift) {
  return joint_distance(track.motion.pose(), pose, shift) /
         std::max(track.motion.size(), longer_side(pose.box));
}

bool is_same_person(const Pose& a, const Pose& b) {
  const float size = std::max(longer_side(a.box), longer_side(b.box));
  if (squared_distance(centre(a.box), centre(b.box)) > size * size) return false;
  // Two views may disagree on which way someone faces, which swaps left and right within the same box.
  const float tolerance = overlap(a.box, b.box) > 0.6f ? 2 * kSamePose : kSamePose;
  return joint_distance(a, b) <= tolerance * size;
}

/// People from left to right, so that in a crowd a track need look only at its neighbours.
class Crowd {
 public:
  /// Leaves out those whose crop follows a track.
  explicit Crowd(const std::vector<Candidate>& people) {
    for (int index = 0; index < std::ssize(people); ++index) {
      if (people[index].track_id != 0) continue;
      const Rect& box = people[index].pose.box;
      members_.push_back({centre(box), longer_side(box), index});
      largest_ = std::max(largest_, longer_side(box));
    }
    std::ranges::sort(members_, {}, x_of);
  }

  /// The squared distances and indices of those within `reach` times their own size or `size`.
  std::vector<std::pair<float, int>> rivals(Point place, float size, float reach) const {
    const float window = reach * std::max(size, largest_);
    std::vector<std::pair<float, int>> found;
    for (auto near = std::ranges::lower_bound(members_, place.x - window, {}, x_of);
         near != members_.end() && near->centre.x <= place.x + window; ++near) {
      const float limit = reach * std::max(size, near->size);
      const float squared = squared_distance(place, near->centre);
      if (squared <= limit * limit) found.emplace_back(squared, near->index);
    }
    if (found.size() > kMaxRivals) {
      std::nth_element(found.begin(), found.begin() + kMaxRivals, found.end());
      found.resize(kMaxRivals);
    }
    return found;
  }

 private:
  struct Member {
    Point centre;
    float size;
    int index;
  };
  static float x_of(const Member& member) { return member.centre.x; }

  std::vector<Member> members_;
  float largest_ = 0;
};

void confirm(Track& track, Time time) {
  if (time <= track.confirmed_at) return;
  track.confirmed_at = time;
  track.confirmations = std::min(track.confirmations + 1, 1000);
  track.missed_searches = 0;
}

bool is_disproved(const Track& track, Time time) {
  const Time credit = std::min(kFirstCredit + track.confirmations * kCreditPerConfirmation, kMaxCredit);
  const Time doubted_for = time - std::max(track.confirmed_at, track.sure_at);
  return track.missed_searches >= 2 && (time - track.confirmed_at > credit || doubted_for > kFirstCredit);
}

}  // namespace

void Tracker::update(std::vector<Candidate> people, Time time, const Search* search,
                     const TrackerOptions& options) {
  // Crops may still be under way for a track that has since been disproved.
  std::erase_if(people,
                [&](const Candidate& person) { return person.track_id != 0 && !find(person.track_id); });
  if (!options.crops_are_distinct) drop_doubles(people, time);
  if (search) detector_start_score_ = with_odds(search->min_score, kOddsToStart);
  std::vector<int> track_of = assign(people, time, options);

  for (Track& track : tracks_) track.present = false;
  for (size_t i = 0; i < people.size(); ++i) {
    if (track_of[i] == kNoTrack) {
      track_of[i] = static_cast<int>(tracks_.size());
      tracks_.push_back({.confirmed_at = time, .sure_at = time});
    }
    Track& track = tracks_[track_of[i]];
    track.present = true;
    track.streak = std::min(track.streak + 1, kPersuasiveStreak);
    track.motion.update(people[i].pose, time, options.smoothing);
    track.mask = std::move(people[i].mask);
    track.next = people[i].next;
    if (people[i].pose.score >= with_odds(options.min_score, kOddsToBeSure)) track.sure_at = time;
    if (people[i].detector_score > 0) track.detector_score = people[i].detector_score;
    if (search && people[i].detector_score > 0 && !is_faint(people[i], options)) confirm(track, search->time);
  }
  admit(people, track_of, options);
  if (search) check_against(*search, options);

  std::erase_if(tracks_, [&](const Track& track) {
    return track.present ? is_disproved(track, time) : track.id == 0 || time - track.motion.time() > kMemory;
  });
  limit_memories(options.max_poses + kSpareMemories);
  first_result_ = false;
}

// Those who have been out of sight the longest are forgotten first.
void Tracker::limit_memories(int most) {
  const auto last_seen = [](const Track& track) { return std::pair(track.motion.time(), track.id); };
  std::vector<std::pair<Time, int>> absent;
  for (const Track& track : tracks_) {
    if (!track.present) absent.push_back(last_seen(track));
  }
  if (std::ssize(absent) <= most) return;
  const auto oldest_kept = absent.end() - most;
  std::nth_element(absent.begin(), oldest_kept, absent.end());
  std::erase_if(tracks_,
                [&](const Track& track) { return !track.present && last_seen(track) < *oldest_kept; });
}

void Tracker::forget() {
  tracks_.clear();
  first_result_ = true;
}

const Track* Tracker::find(int id) const {
  if (id == 0) return nullptr;
  const auto found =
      std::find_if(tracks_.begin(), tracks_.end(), [&](const Track& track) { return track.id == id; });
  return found == tracks_.end() ? nullptr : &*found;
}

// Overlapping crops show one person twice. The view that best continues a track stays, or else the best.
void Tracker::drop_doubles(std::vector<Candidate>& people, Time time) const {
  if (std::all_of(people.begin(), people.end(),
                  [&](const Candidate& person) { return person.crop == people[0].crop; }))
    return;
  std::vector<std::pair<float, size_t>> order;
  for (size_t i = 0; i < people.size(); ++i) {
    const Track* track = find(people[i].track_id);
    order.emplace_back(track ? distance_from(*track, people[i].pose, travel(*track, time)) : HUGE_VALF, i);
  }
  std::sort(order.begin(), order.end());

  std::vector<Candidate> kept;
  for (const auto& [unused, index] : order) {
    Candidate& person = people[index];
    const auto twin = std::find_if(kept.begin(), kept.end(), [&](const Candidate& other) {
      return other.crop != person.crop && is_same_person(other.pose, person.pose);
    });
    if (twin == kept.end()) {
      kept.push_back(std::move(person));
    } else {
      twin->detector_score = std::max(twin->detector_score, person.detector_score);
    }
  }
  people = std::move(kept);
}

// Someone whom the detector proposed, with too little evidence to start a track.
bool Tracker::is_faint(const Candidate& person, const TrackerOptions& options) const {
  if (options.scores_joints && person.pose.score >= with_odds(options.min_score, kOddsToBeSure)) return false;
  return person.detector_score > 0 && person.detector_score < detector_start_score_;
}

// A crop that follows a track continues it. The rest pair up nearest first.
std::vector<int> Tracker::assign(const std::vector<Candidate>& people, Time time,
                                 const TrackerOptions& options) const {
  struct Pair {
    float cost;
    int track;
    int person;
    auto operator<=>(const Pair&) const = default;
  };
  std::vector<Pair> pairs;
  for (int p = 0; p < std::ssize(people); ++p) {
    if (const Track* track = find(people[p].track_id))
      pairs.push_back({-1, static_cast<int>(track - tracks_.data()), p});
  }
  const Crowd crowd(people);
  for (int t = 0; t < std::ssize(tracks_); ++t) {
    const Track& track = tracks_[t];
    const Point shift = travel(track, time);
    const Point from = centre(track.motion.pose().box);
    const Point expected{from.x + shift.x, from.y + shift.y};
    const float reach = std::min(kReach + kReachPerSecond * seconds(time - track.motion.time()), kMaxReach);
    for (const auto& [unused, p] : crowd.rivals(expected, track.motion.size(), reach)) {
      const float cost = distance_from(track, people[p].pose, shift);
      // What is too faint to start a track may take one up only where it was left.
      if (cost > (is_faint(people[p], options) ? 2 * kSamePose : reach)) continue;
      // Between equals, someone who was just seen comes before a memory or a doubt.
      pairs.push_back({cost + (track.shown() ? 0 : kSamePose / 2), t, p});
    }
  }
  std::sort(pairs.begin(), pairs.end());

  std::vector<int> track_of(people.size(), kNoTrack);
  std::vector<bool> taken(tracks_.size());
  for (const Pair& pair : pairs) {
    if (taken[pair.track] || track_of[pair.person] != kNoTrack) continue;
    taken[pair.track] = true;
    track_of[pair.person] = pair.track;
  }
  return track_of;
}

// Those who have ids keep their places. Newcomers get what room is left, on stronger evidence, except in a
// first result, which may be the only one. In a video a detector's doubts count from the start.
void Tracker::admit(const std::vector<Candidate>& people, const std::vector<int>& track_of,
                    const TrackerOptions& options) {
  int room = options.max_poses;
  for (Track& track : tracks_) {
    if (track.shown() && --room < 0) track.present = false;
  }
  is_full_ = room < 0;
  const float needed = with_odds(options.min_score, kOddsToStart);
  for (size_t i = 0; i < people.size(); ++i) {
    Track& track = tracks_[track_of[i]];
    const Candidate& person = people[i];
    const bool convincing = person.detector_score > 0
                                ? !is_faint(person, options) && person.pose.score >= needed
                                : person.pose.score >= needed || track.streak >= kPersuasiveStreak;
    const bool is_only_chance = first_result_ && !(options.is_video && person.detector_score > 0);
    if (track.id != 0 || !(convincing || is_only_chance)) continue;
    is_full_ |= room <= 0;
    if (room <= 0) break;
    track.id = last_id_ = last_id_ % std::numeric_limits<int>::max() + 1;
    --room;
  }
}

void Tracker::check_against(const Search& search, const TrackerOptions& options) {
  for (Track& track : tracks_) {
    if (!track.next) continue;
    // The search may be of an earlier frame.
    const Point since =
        bounded_travel(track.motion.velocity(), track.motion.time() - search.time, 2, track.motion.size());
    Region then = *track.next;
    then.centre = {then.centre.x - since.x, then.centre.y - since.y};
    const bool is_sure = options.scores_joints && track.present && track.sure_at == track.motion.time();
    const auto agrees = [&](const Region& region) {
      return (is_sure || region.score >= detector_start_score_) &&
             region_distance(region, then) < kConfirmingDistance;
    };
    if (const auto found = std::ranges::find_if(search.regions, agrees); found != search.regions.end()) {
      if (search.time > track.confirmed_at) track.detector_score = found->score;
      confirm(track, search.time);
    }
    if (!search.partial && track.confirmed_at < search.time) ++track.missed_searches;
  }
}

}  // namespace sinew
