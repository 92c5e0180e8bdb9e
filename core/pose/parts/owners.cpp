#include "core/pose/parts/owners.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "core/pose/measure.h"

namespace sinew {
namespace {

// Mismatches are in sides of a seed's crop.
constexpr float kFurthestHand = 0.3f;
constexpr float kFurthestFace = 0.2f;
/// Another's claim must be better by this much, so that near ties do not change hands from frame to frame.
constexpr float kClearlyBetter = 0.08f;
/// What looking like the other hand adds. It only breaks ties if the whole arm is in view, and otherwise
/// decides.
constexpr float kWrongSideOfSureArm = 0.05f;
constexpr float kWrongSideOfGuessedArm = 0.35f;

/// In sizes of a part. Landmarks this near on average are of one part.
constexpr float kSameLandmarks = 0.2f;
/// A close-up changes sides once its looks speak this strongly for the other.
constexpr float kOtherSide = 0.75f;

float furthest(PartName name) { return name == PartName::Face ? kFurthestFace : kFurthestHand; }

float wrongness_as(PartName name, const PartTrack& part) {
  if (name == PartName::Face) return 0;
  return name == PartName::LeftHand ? part.rightness : 1 - part.rightness;
}

/// How badly a part that is seen fits the seed of `place`.
float mismatch(const PartTrack& part, const PartTrack& place) {
  if (!place.seed || kind_of(place.name) != kind_of(part.name)) return INFINITY;
  // The wrist is a hand's first landmark, and the tip of the nose is a face's second.
  const Keypoint& root = part.motion.seen().keypoints[part.name == PartName::Face ? 1 : 0];
  const Seed& seed = *place.seed;
  const Point travel = place.travel_since(part.motion.time(), seed.anchor);
  return distance({root.x + travel.x, root.y + travel.y}, seed.anchor) / seed.crop.width +
         wrongness_as(place.name, part) * (seed.is_sure ? kWrongSideOfSureArm : kWrongSideOfGuessedArm);
}

/// Lower is stronger. A body's joints beat a close-up, and one that has an owner beats a new one.
float claim_of(const PartTrack& track) {
  if (track.is_close_up) return track.owner != 0 ? 1 : 2;
  return mismatch(track, track) - (track.hits > 1 ? kClearlyBetter / 2 : 0);
}

bool are_twins(const PartTrack& a, const PartTrack& b) {
  const Pose &first = a.motion.seen(), &second = b.motion.seen();
  return overlap(first.box, second.box) > 0 &&
         joint_distance(first, second) <
             kSameLandmarks * std::max(longer_side(first.box), longer_side(second.box));
}

/// The gap between two boxes, which is zero if they touch.
float gap_between(const Rect& a, const Rect& b) {
  return std::hypot(std::max({a.x - b.x - b.width, b.x - a.x - a.width, 0.0f}),
                    std::max({a.y - b.y - b.height, b.y - a.y - a.height, 0.0f}));
}

/// The candidate that costs least, of those that cost less than a limit.
template <typename Choice>
struct Cheapest {
  void offer(Choice candidate, float its_cost, float limit) {
    if (its_cost < std::min(limit, cost)) std::tie(choice, cost) = std::pair(candidate, its_cost);
  }

  std::optional<Choice> choice;
  float cost = INFINITY;
};

class Assigner {
 public:
  Assigner(std::vector<PartTrack>& tracks, std::span<const PartOwner> people)
      : tracks_(tracks), people_(people) {}

  void assign(PartTrack& part, const std::function<int()>& new_id) {
    const PartName other = part.name == PartName::LeftHand ? PartName::RightHand : PartName::LeftHand;
    if (wrongness_as(part.name, part) > (part.owner == 0 ? 0.5f : kOtherSide) && is_free(part.owner, other))
      give(part, part.owner, other);
    if (has_body(part.owner)) return;

    if (const PartTrack* place = seed_for(part)) return give(part, place->owner, place->name);
    if (const auto person = close_person_for(part)) return give(part, *person, part.name);
    if (part.owner != 0) return;
    const auto companion = companion_for(part);
    part.owner = companion ? *companion : new_id();
    if (part.owner == 0) part.lose();
  }

 private:
  bool has_body(int id) const { return std::ranges::count(people_, id, &PartOwner::id) > 0; }

  /// Null if that person has no such track.
  PartTrack* find(int owner, PartName name) const {
    const auto found = std::ranges::find_if(tracks_, [&](const PartTrack& track) {
      return owner != 0 && track.owner == owner && track.name == name;
    });
    return found == tracks_.end() ? nullptr : &*found;
  }

  bool is_free(int owner, PartName name) const {
    const PartTrack* track = find(owner, name);
    return !track || !track->is_seen();
  }

  /// The part takes over from the track that had that place, which is left with no owner and no seed.
  void give(PartTrack& part, int owner, PartName name) {
    part.seed.reset();
    part.anchors.clear();
    if (PartTrack* vacant = find(owner, name)) {
      std::swap(part.seed, vacant->seed);
      std::swap(part.anchors, vacant->anchors);
      vacant->owner = 0;
      vacant->refined.reset();
    }
    part.owner = owner;
    part.name = name;
  }

  const PartTrack* seed_for(const PartTrack& part) const {
    Cheapest<const PartTrack*> best;
    for (const PartTrack& place : tracks_) {
      if (!place.is_seen()) best.offer(&place, mismatch(part, place), furthest(part.name));
    }
    return best.choice.value_or(nullptr);
  }

  /// Someone near enough whose own joints do not surely put that part elsewhere.
  std::optional<int> close_person_for(const PartTrack& part) const {
    Cheapest<int> best;
    const Rect& box = part.motion.seen().box;
    for (const PartOwner& person : people_) {
      const PartTrack* own = find(person.id, part.name);
      if (!person.is_close || (own && (own->is_seen() || (own->seed && own->seed->is_sure)))) continue;
      // A hand may come into the picture apart from its body, but a face cannot.
      const float reach = part.name == PartName::Face ? longer_side(box) / 4 : longer_side(person.box) / 2;
      if (gap_between(box, person.box) < reach)
        best.offer(person.id, distance(centre(box), centre(person.box)), INFINITY);
    }
    return best.choice;
  }

  /// The owner of the nearest other close-up that has no body, is of a like size, and lacks this part.
  std::optional<int> companion_for(const PartTrack& part) const {
    constexpr float kMostSizesApart = 4;
    constexpr float kLargestRatio = 2.5f;
    Cheapest<int> best;
    const Rect& box = part.motion.seen().box;
    for (const PartTrack& other : tracks_) {
      if (!other.is_seen() || other.owner == 0 || has_body(other.owner) || !is_free(other.owner, part.name))
        continue;
      const Rect& theirs = other.motion.seen().box;
      const auto [smaller, larger] = std::minmax({longer_side(box), longer_side(theirs)});
      if (larger < kLargestRatio * smaller)
        best.offer(other.owner, gap_between(box, theirs), kMostSizesApart * larger);
    }
    return best.choice;
  }

  std::vector<PartTrack>& tracks_;
  std::span<const PartOwner> people_;
};

}  // namespace

bool is_at_its_seed(const PartTrack& track) { return mismatch(track, track) < furthest(track.name); }

void drop_false_claims(std::vector<PartTrack>& tracks, PartKind kind) {
  std::vector<PartTrack*> claims;
  for (PartTrack& track : tracks) {
    if (!track.is_seen() || kind_of(track.name) != kind) continue;
    const float own = mismatch(track, track);
    const auto fits_better = [&](const PartTrack& place) {
      return mismatch(track, place) + kClearlyBetter < own;
    };
    if (track.is_close_up || (is_at_its_seed(track) && std::ranges::none_of(tracks, fits_better))) {
      claims.push_back(&track);
    } else {
      track.lose();
    }
  }
  std::ranges::stable_sort(claims, {}, [](const PartTrack* track) { return claim_of(*track); });
  for (auto claim = claims.begin(); claim != claims.end(); ++claim) {
    const auto is_same = [&](const PartTrack* better) {
      return better->is_seen() && are_twins(*better, **claim);
    };
    if (std::any_of(claims.begin(), claim, is_same)) (*claim)->lose();
  }
}

void assign_close_ups(std::vector<PartTrack>& tracks, std::span<const PartOwner> people,
                      const std::function<int()>& new_id) {
  Assigner assigner(tracks, people);
  for (PartTrack& track : tracks) {
    if (track.is_close_up && track.is_seen() && !track.is_in_doubt) assigner.assign(track, new_id);
  }
}

}  // namespace sinew
