#include "core/pose/association.h"

#include <algorithm>

#include "core/pose/assignment.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// How many of the nearest people a track is compared with, joint by joint.
constexpr size_t kMaxRivals = 64;

// Distances, in body sizes.
constexpr float kSteadyPose = 0.04f;
constexpr float kSamePose = 0.1f;
constexpr float kSamePlace = 0.2f;
constexpr float kReach = 0.5f;
constexpr float kReachPerSecond = 1.5f;
/// Beyond this only their appearance can tell that it is the same person.
constexpr float kBlindReach = 1.5f;

/// The share of a trunk that another must overlap to cover it.
constexpr float kCoveringShare = 0.2f;
/// How long weak detections alone carry a track.
constexpr Time kWeakCredit = 1s;

// Costs, on the scale of distances in body sizes.
constexpr float kCostOfDifference = 0.6f;
constexpr float kUnknownDifference = 0.3f;
constexpr float kCostOfOtherCrop = 0.05f;
constexpr float kCostOfAbsence = 0.05f;
constexpr float kCostOfNoId = 0.1f;
constexpr float kCostOfWeakness = 0.15f;
/// More than any other pair costs, so that whoever is remembered has the first claim.
constexpr float kCostOfWaiting = 2;
/// A pair's gain falls off with its cost on this scale, so that one good pair outweighs two poor ones.
constexpr double kCostScale = 0.25;

/// Where a track's person should be by now.
struct Expectation {
  Expectation(const Track& track, Time time)
      : pose(track.identity.anchor().pose),
        size(track.motion.size()),
        gap(time - track.identity.anchor().time),
        shift(track.is_recognised() ? bounded_travel(track.motion.velocity(), gap, 2, 2 * size)
                                    : track.identity.anchor().travel(time)),
        reach(kReach + kReachPerSecond * seconds(gap)) {
    if (!track.identity.is_known()) reach = std::min(reach, kBlindReach);
  }

  Point place() const { return {centre(pose.box).x + shift.x, centre(pose.box).y + shift.y}; }
  /// In body sizes.
  float distance_to(const Pose& seen) const {
    return joint_distance(pose, seen, shift) / std::max(size, longer_side(seen.box));
  }

  const Pose& pose;
  float size;
  Time gap;
  Point shift;
  float reach;
};

bool is_same_person(const Candidate& first, const Candidate& second) {
  const Pose &a = first.pose, &b = second.pose;
  const float size = std::max(longer_side(a.box), longer_side(b.box));
  if (squared_distance(centre(a.box), centre(b.box)) > size * size) return false;
  // Two views may disagree on which way someone faces, which swaps left and right within the same box.
  const bool may_be_flipped = overlap(a.box, b.box) > 0.6f &&
                              likeness_of(first.appearance.difference(second.appearance)) < Likeness::Unlike;
  return joint_distance(a, b) <= (may_be_flipped ? 2 : 1) * kSamePose * size;
}

bool is_covered_by(const Rect& trunk, const Rect& other) {
  const Rect common = intersection(trunk, other);
  return common.width * common.height > kCoveringShare * trunk.width * trunk.height;
}

/// People from left to right, so that in a crowd a track need look only at its neighbours.
class Crowd {
 public:
  explicit Crowd(std::span<const Candidate> people) {
    for (int index = 0; index < std::ssize(people); ++index) {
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

/// A track and a candidate that may be one person.
struct Match {
  int track;
  int person;
  float distance;
  std::optional<float> difference;
};

std::vector<Match> matches_in_reach(std::span<const Candidate> people, std::span<const Track> tracks,
                                    Time time) {
  std::vector<Match> matches;
  const auto add = [&](int t, int p, float distance) {
    matches.push_back({t, p, distance, tracks[t].identity.difference(people[p])});
  };
  for (int p = 0; p < std::ssize(people); ++p) {
    if (const Track* track = find_track(tracks, people[p].track_id))
      add(static_cast<int>(track - tracks.data()), p, Expectation(*track, time).distance_to(people[p].pose));
  }
  const Crowd crowd(people);
  for (int t = 0; t < std::ssize(tracks); ++t) {
    const Expectation expected(tracks[t], time);
    for (const auto& [unused, p] : crowd.rivals(expected.place(), expected.size, expected.reach)) {
      if (people[p].track_id == tracks[t].key) continue;
      if (const float distance = expected.distance_to(people[p].pose); distance <= expected.reach)
        add(t, p, distance);
    }
  }
  return matches;
}

/// Whether a candidate that scores little may continue a track. Their place or their looks must vouch for
/// them, and both if they are weak.
bool is_evidence_enough(const Candidate& person, const Track& track, float distance, Likeness likeness,
                        Time time) {
  const bool is_alike = likeness == Likeness::Alike;
  if (person.is_weak) {
    return track.id != 0 && time - track.strong_at <= kWeakCredit && distance <= kSamePlace &&
           (is_alike || likeness == Likeness::Doubtful);
  }
  return !person.is_faint || (!track.is_disproved && (is_alike || distance <= kSamePlace));
}

/// Whether a candidate that does not look like a track's person may be them all the same.
bool is_excused(const Candidate& person, const Track& track, float distance, Likeness likeness, Time time) {
  const Identity& identity = track.identity;
  // Some of the colours are then the other person's.
  if (person.is_covered) return distance <= kSamePlace && (track.present || identity.was_covered(time));
  if (!track.present) return false;
  if (person.is_at_edge || (likeness == Likeness::Unlike && distance <= kSteadyPose)) return true;
  if (identity.is_confusable(time) || (likeness == Likeness::Stranger && !identity.is_in_doubt()))
    return false;
  return !identity.is_still() || distance <= kSamePlace;
}

/// Whether a candidate whose appearance settles nothing may continue a track.
bool is_continuous(const Candidate& person, const Track& track, float distance, Likeness likeness,
                   Time time) {
  const Time gap = time - track.motion.time();
  if (track.present || gap <= kBlink) return true;
  if (likeness == Likeness::Unknown && !(track.identity.is_known() && person.is_at_edge))
    return gap <= kBlindMemory && distance <= kBlindReach;
  // The edge of the picture is where one person leaves and another enters.
  return !person.is_at_edge && distance <= kReach &&
         (gap <= kBlindMemory || track.identity.was_covered(time));
}

float cost_of(const Match& match, const Candidate& person, const Track& track, Time time) {
  // The longer someone has been away, the less their place says.
  const float gap = seconds(time - track.identity.anchor().time);
  return match.distance / (1 + 2 * gap) + kCostOfDifference * match.difference.value_or(kUnknownDifference) +
         (person.track_id == track.key ? 0 : kCostOfOtherCrop) + (track.present ? 0 : kCostOfAbsence) +
         (track.id != 0 ? 0 : kCostOfNoId) + (person.is_weak ? kCostOfWeakness : 0) +
         (track.waiting_since ? kCostOfWaiting : 0);
}

}  // namespace

const Track* find_track(std::span<const Track> tracks, int key) {
  if (key == 0) return nullptr;
  const auto found = std::ranges::find(tracks, key, &Track::key);
  return found == tracks.end() ? nullptr : &*found;
}

void drop_doubles(std::vector<Candidate>& people, std::span<const Track> tracks, Time time) {
  if (std::ranges::all_of(people, [&](const Candidate& person) { return person.crop == people[0].crop; }))
    return;
  std::vector<std::tuple<bool, float, size_t>> order;
  for (size_t i = 0; i < people.size(); ++i) {
    const Track* track = find_track(tracks, people[i].track_id);
    order.emplace_back(people[i].is_weak,
                       track ? Expectation(*track, time).distance_to(people[i].pose) : HUGE_VALF, i);
  }
  std::ranges::sort(order);

  std::vector<Candidate> kept;
  for (const auto& rank : order) {
    Candidate& person = people[std::get<size_t>(rank)];
    const auto twin = std::ranges::find_if(kept, [&](const Candidate& other) {
      return other.crop != person.crop && is_same_person(other, person);
    });
    if (twin == kept.end()) {
      kept.push_back(std::move(person));
    } else {
      twin->detector_score = std::max(twin->detector_score, person.detector_score);
    }
  }
  people = std::move(kept);
}

void drop_body_parts(std::vector<Candidate>& people, float sure_score) {
  constexpr float kLargestPart = 1 / 3.0f;
  std::vector<Rect> bodies;
  for (const Candidate& person : people) {
    if (person.pose.score >= sure_score) bodies.push_back(person.pose.box);
  }
  std::erase_if(people, [&](const Candidate& person) {
    if (person.track_id != 0 || person.pose.score >= sure_score) return false;
    const Point middle = centre(person.pose.box);
    return std::ranges::any_of(bodies, [&](const Rect& body) {
      return longer_side(person.pose.box) < kLargestPart * longer_side(body) && middle.x >= body.x &&
             middle.x <= body.x + body.width && middle.y >= body.y && middle.y <= body.y + body.height;
    });
  });
}

void mark_covered(std::span<Candidate> people) {
  const Crowd crowd(people);
  for (Candidate& person : people) {
    if (person.appearance.is_empty()) continue;
    const Rect& box = person.pose.box;
    person.is_covered =
        std::ranges::any_of(crowd.rivals(centre(box), longer_side(box), 1), [&](const auto& rival) {
          const Candidate& other = people[rival.second];
          return &other != &person && !other.is_weak && is_covered_by(person.trunk, other.trunk);
        });
  }
}

bool covers(const Candidate& person, const Track& track, Time time) {
  const Identity::Anchor& anchor = track.identity.anchor();
  const Point shift = anchor.travel(time);
  return is_covered_by(Affine::shift(shift.x, shift.y)(anchor.trunk), person.trunk);
}

bool may_yet_prove_to_be(const Candidate& person, const Track& track, Time time) {
  return !track.present && time - track.motion.time() > kBlindMemory && !track.identity.was_covered(time) &&
         track.identity.is_partly_shown_by(person) &&
         likeness_of(track.identity.difference(person)) < Likeness::Unlike;
}

std::optional<float> distance_in_reach(const Candidate& person, const Track& track, Time time) {
  const Expectation expected(track, time);
  const float distance = expected.distance_to(person.pose);
  return distance <= expected.reach ? std::optional(distance) : std::nullopt;
}

std::vector<int> associate(std::span<const Candidate> people, std::span<const Track> tracks, Time time) {
  const std::vector<Match> matches = matches_in_reach(people, tracks, time);
  std::vector<bool> is_recognised(people.size()), has_waited(people.size());
  for (const Match& match : matches) {
    if (time - tracks[match.track].waiting_since.value_or(time) >= kWaitInPoorView)
      has_waited[match.person] = true;
    if (tracks[match.track].id != 0 && likeness_of(match.difference) == Likeness::Alike)
      is_recognised[match.person] = true;
  }

  std::vector<Pairing> pairings;
  for (const Match& match : matches) {
    const Candidate& person = people[match.person];
    const Track& track = tracks[match.track];
    if (!has_waited[match.person] && may_yet_prove_to_be(person, track, time)) continue;
    const Likeness likeness = likeness_of(match.difference);
    const bool is_possible =
        likeness >= Likeness::Unlike
            ? !is_recognised[match.person] && is_excused(person, track, match.distance, likeness, time)
            : likeness == Likeness::Alike || is_continuous(person, track, match.distance, likeness, time);
    if (is_possible && is_evidence_enough(person, track, match.distance, likeness, time))
      pairings.push_back(
          {match.person, match.track, std::exp(-cost_of(match, person, track, time) / kCostScale)});
  }
  return best_assignment(pairings, static_cast<int>(people.size()), static_cast<int>(tracks.size()));
}

}  // namespace sinew
