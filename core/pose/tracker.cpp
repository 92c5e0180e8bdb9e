#include "core/pose/tracker.h"

#include <algorithm>
#include <limits>

#include "core/pose/assignment.h"
#include "core/pose/association.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// How many absent people are remembered, beyond `max_poses`. Time alone is no bound, as it may stand still.
constexpr int kSpareMemories = 100;
/// Without a detector, someone who scores too little to start a track at once is believed after this many
/// results.
constexpr int kPersuasiveStreak = 3;

/// The longest that a newcomer waits for an id while they may yet turn out to be someone who is remembered:
/// in clear view, and near where that person was lost and so perhaps behind the same thing.
constexpr Time kWaitInClearView = 80ms;
constexpr Time kWaitNearLoss = 500ms;
/// In body sizes.
constexpr float kNearLoss = 0.5f;

// In sizes of a region.
constexpr float kConfirmingDistance = 0.25f;
constexpr float kNeighbourDistance = 0.6f;

/// How long a track lasts while searches miss it: longer for each time that one has confirmed it, as long
/// as the pose model stays sure.
constexpr Time kFirstCredit = 600ms;
constexpr Time kCreditPerConfirmation = 2s;
constexpr Time kMaxCredit = 10s;

// Times the odds of the score that keeps a track.
constexpr float kOddsToStart = 1.5f;
constexpr float kOddsToBeSure = 4;

int next_number(int& last) { return last = last % std::numeric_limits<int>::max() + 1; }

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

/// Someone who was lost behind another is hidden for as long as anyone stands in their place.
void note_covers(std::vector<Track>& tracks, const std::vector<Candidate>& people,
                 const std::vector<int>& track_of, Time time) {
  std::vector<bool> is_seen(tracks.size());
  for (const int index : track_of) {
    if (index != kUnassigned) is_seen[index] = true;
  }
  for (size_t index = 0; index < tracks.size(); ++index) {
    Track& track = tracks[index];
    if (is_seen[index] || !track.identity.is_known() || !(track.shown() || track.is_hidden(time))) continue;
    const auto hides = [&](const Candidate& person) {
      return !person.is_at_edge && !person.is_weak && covers(person, track, time);
    };
    if (std::ranges::any_of(people, hides)) track.identity.note_cover(time);
  }
}

bool is_stranger(const Candidate& person, const std::vector<Track>& tracks) {
  bool has_compared = false;
  for (const Track& track : tracks) {
    if (track.present || track.id == 0) continue;
    if (likeness_of(track.identity.difference(person)) < Likeness::Unlike) return false;
    has_compared = true;
  }
  return has_compared;
}

bool is_forgotten(const Track& track, Time time) {
  const bool is_known = track.identity.is_known();
  // What no detector has ever agreed with is not worth remembering.
  if (track.is_disproved && !(is_known && track.confirmations > 0)) return true;
  return !track.present &&
         (track.id == 0 || time - track.motion.time() > (is_known ? kMemory : kBlindMemory));
}

}  // namespace

void Tracker::note(const SceneChange& change, Time time) {
  if (change.is_cut) tracks_.clear();
  if (!change.is_jolt) return;
  for (Track& track : tracks_) {
    track.identity.relight(change.gain);
    track.identity.note_risk(time);
  }
}

void Tracker::update(std::vector<Candidate> people, Time time, const Search* search,
                     const TrackerOptions& options) {
  // Crops may still be under way for a track that has since ended.
  std::erase_if(people, [&](const Candidate& person) {
    return person.track_id != 0 && !find_track(tracks_, person.track_id);
  });
  if (!options.crops_are_distinct) drop_doubles(people, tracks_, time);
  if (search && !options.scores_joints) drop_body_parts(people, with_odds(options.min_score, 4));
  mark_covered(people);
  if (search) detector_start_score_ = with_odds(search->min_score, kOddsToStart);
  for (Candidate& person : people) person.is_faint = is_faint(person, options);

  std::vector<int> track_of = associate(people, tracks_, time);
  note_covers(tracks_, people, track_of, time);
  start_tracks(people, track_of, time);
  for (Track& track : tracks_) track.present = false;
  for (size_t i = 0; i < people.size(); ++i) {
    Track& track = tracks_[track_of[i]];
    const Candidate& person = people[i];
    // Being found again with the same looks makes up for a detector's doubt.
    const bool is_vouched_for =
        !person.is_faint || (time - track.motion.time() > kBlink && track.confirmations > 0 &&
                             likeness_of(track.identity.difference(person)) == Likeness::Alike);
    if (search && person.detector_score > 0 && is_vouched_for) confirm(track, search->time);
    continue_track(track, people[i], time, options);
  }
  admit(people, track_of, time, options);
  if (search) check_against(*search, options);

  for (Track& track : tracks_) {
    if (!track.present) continue;
    track.is_disproved = is_disproved(track, time);
    track.present = !track.is_disproved;
  }
  std::erase_if(tracks_, [&](const Track& track) { return is_forgotten(track, time); });
  limit_memories(options.max_poses + kSpareMemories);
  first_result_ = false;
}

// Each candidate that continues no track starts one, or is dropped. A crop that followed someone into a
// huddle shows a mixture of people rather than a new one.
void Tracker::start_tracks(std::vector<Candidate>& people, std::vector<int>& track_of, Time time) {
  std::vector<Candidate> kept;
  for (size_t i = 0; i < people.size(); ++i) {
    Candidate& person = people[i];
    if (track_of[i] != kUnassigned) {
      kept.push_back(std::move(person));
    } else if (!person.is_weak && (person.track_id == 0 || person.is_clear())) {
      track_of[i] = static_cast<int>(tracks_.size());
      tracks_.push_back({.key = next_number(last_key_), .confirmed_at = time, .sure_at = time});
      kept.push_back(std::move(person));
    }
  }
  people = std::move(kept);
  std::erase(track_of, kUnassigned);
}

void Tracker::continue_track(Track& track, Candidate& person, Time time, const TrackerOptions& options) {
  track.present = true;
  track.streak = std::min(track.streak + 1, kPersuasiveStreak);
  if (options.smoothing) track.sides.correct(person.pose, anatomy_, time, longer_side(person.pose.box));
  track.motion.update(person.pose, time, options.smoothing);
  track.identity.update(person, track.motion);
  track.mask = std::move(person.mask);
  track.next = person.next;
  if (!person.is_weak) track.strong_at = time;
  if (person.pose.score >= with_odds(options.min_score, kOddsToBeSure)) track.sure_at = time;
  if (person.detector_score > 0) track.detector_score = person.detector_score;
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

int Tracker::new_id() { return next_number(last_id_); }

// Someone whom the detector proposed, with too little evidence to start a track.
bool Tracker::is_faint(const Candidate& person, const TrackerOptions& options) const {
  if (options.scores_joints && person.pose.score >= with_odds(options.min_score, kOddsToBeSure)) return false;
  return person.detector_score > 0 && person.detector_score < detector_start_score_;
}

// An id cannot be taken back, so it waits for a good enough look at someone who may have had one before.
bool Tracker::must_wait(const Track& track, const Candidate& person, Time time) const {
  const Time waited = time - track.waiting_since.value_or(time);
  return std::ranges::any_of(tracks_, [&](const Track& other) {
    if (other.present || other.id == 0 || !other.identity.is_known()) return false;
    const std::optional<float> distance = distance_in_reach(person, other, time);
    if (!distance) return false;
    if (!person.is_clear() || may_yet_prove_to_be(person, other, time)) return waited < kWaitInPoorView;
    return waited < (*distance < kNearLoss ? kWaitNearLoss : kWaitInClearView);
  });
}

// Those who have ids keep their places, even while they are hidden. Newcomers get what room is left, on
// stronger evidence, except in a first result, which may be the only one. In a video a detector's doubts
// count from the start.
void Tracker::admit(const std::vector<Candidate>& people, const std::vector<int>& track_of, Time time,
                    const TrackerOptions& options) {
  int room = options.max_poses;
  for (Track& track : tracks_) {
    if (track.shown() && --room < 0) track.present = false;
  }
  is_full_ = room < 0;
  for (const Track& track : tracks_) room -= track.is_hidden(time);
  const float needed = with_odds(options.min_score, kOddsToStart);
  for (size_t i = 0; i < people.size(); ++i) {
    Track& track = tracks_[track_of[i]];
    if (track.id != 0) continue;
    const Candidate& person = people[i];
    bool convincing = person.pose.score >= needed || track.streak >= kPersuasiveStreak;
    if (person.detector_score > 0) {
      convincing = !person.is_faint && person.pose.score >= needed;
    } else if (detector_start_score_ > 0) {
      convincing = convincing && track.confirmations > 0;
    }
    const bool is_only_chance = first_result_ && !(options.is_video && person.detector_score > 0);
    const bool deserves_id = convincing || is_only_chance || track.waiting_since;
    is_full_ |= deserves_id && room <= 0;
    if (!deserves_id || room <= 0) {
      track.waiting_since.reset();
    } else if (must_wait(track, person, time)) {
      track.waiting_since = track.waiting_since.value_or(time);
    } else {
      track.waiting_since.reset();
      track.is_stranger = is_stranger(person, tracks_);
      track.id = new_id();
      --room;
    }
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
    const auto is_near = [&](const Region& region) {
      return region_distance(region, then) < kNeighbourDistance;
    };
    if (std::ranges::count_if(search.regions, is_near) > 1) track.identity.note_risk(track.motion.time());
    if (!search.partial && track.confirmed_at < search.time) ++track.missed_searches;
  }
}

}  // namespace sinew
