#include "core/pose/parts/part_tracker.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "core/pose/candidates.h"
#include "core/pose/measurements.h"
#include "core/pose/parts/crops.h"
#include "core/pose/parts/part_output.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// After this many misses in a row a part counts as hidden, and is looked for only once in each rest.
constexpr int kMissesToRest = 3;
constexpr Time kRest = 150ms;
/// How often a costly refiner checks a part that is being followed.
constexpr Time kCheckInterval = 500ms;
/// Anchors are kept for the results that are still under way, which are rarely older than this.
constexpr size_t kAnchorsKept = 64;

/// The side of a close-up's crop, as a share of the picture's shorter side.
constexpr float kSmallestCloseUp = 0.15f;
constexpr int kMostProposals = 16;
/// A close-up has no body to vouch for it, so in a video it must be this sure on one of its first few looks.
constexpr float kScoreToStart = 0.8f;
constexpr int kLooksToStart = 3;
/// In sides of a crop: a proposal this near to a part that is followed is that part, and what a refiner finds
/// further than this from the middle of its crop is a neighbour's.
constexpr float kSamePart = 0.25f;
/// The share of each new look in a hand's running `rightness`.
constexpr float kSideShare = 0.25f;

/// What a model found in one crop, best first. Each has an axis for its next crop.
std::vector<Detection> found_in(const Inference& inference, int crop) {
  std::vector<Detection> found =
      decode_crop(*inference.model, inference, {.max_poses = kMostProposals}, crop, 1).people;
  const Rect picture = inference.frame.geometry.upright_bounds();
  std::erase_if(found, [&](const Detection& part) {
    return !part.axis || !is_worth_a_look(square_on(*part.axis), picture);
  });
  return found;
}

PartKind kind_inferred(const Inference& inference) { return inference.model->recipe->part.value().kind; }

Region moved(Region crop, Point travel) {
  crop.centre = {crop.centre.x + travel.x, crop.centre.y + travel.y};
  return crop;
}

/// Where a crop of an earlier frame should be in the newest.
Region moved(const PartTrack::TimedCrop& then, const PartTrack& track) {
  return moved(then.crop, track.travel_since(then.time));
}

std::optional<Region> crop_to_measure(const PartTrack& track, Time now) {
  // A refined crop that is older than the last landmarks has had its turn.
  const bool has_refined = track.refined && track.refined->time >= track.measured_at;
  if (!track.next) return has_refined ? std::optional(moved(*track.refined, track)) : std::nullopt;
  if (!has_refined || track.is_close_up) return moved(*track.next, track);

  // A refiner that has seen this very frame knows better than the body's joint how the part has moved.
  const Point travel = track.refined->time == now ? Point() : track.travel_since(track.next->time);
  const Region followed = moved(track.next->crop, travel);
  const Region refined = moved(*track.refined, track);
  Pose landmarks = track.motion.seen();
  transform(landmarks, Affine::shift(travel.x, travel.y));
  return agrees_with_refiner(kind_of(track.name), followed, landmarks.keypoints, refined) ? followed
                                                                                          : refined;
}

void continue_track(PartTrack& track, Detection part, const Inference& inference, bool smoothing) {
  part.pose.box = box_around(part.pose.keypoints);
  track.motion.update(part.pose, inference.frame.time, smoothing);
  track.next = {inference.frame.time, square_on(part.axis.value())};
  track.skeleton = inference.model->skeleton;
  track.rightness += (track.hits == 0 ? 1 : kSideShare) * (part.rightness - track.rightness);
  track.hits = std::min(track.hits + 1, kLooksToStart);
}

}  // namespace

void PartTracker::see(const PoseSet& people, const FrameStamp& frame, std::span<const PartKind> kinds) {
  const Rect picture = frame.geometry.upright_bounds();
  const int scene = people.measurements ? people.measurements->scene : scene_;
  if (picture != picture_ || scene != scene_) forget();
  now_ = frame.time;
  picture_ = picture;
  scene_ = scene;

  const auto is_wanted = [&](PartName name) { return std::ranges::count(kinds, kind_of(name)) > 0; };
  for (PartTrack& track : tracks_) track.seed.reset();
  people_.clear();
  const Affine to_upright = frame.geometry.upright_to_stored().inverse();
  for (Pose body : people.poses) {
    transform(body, to_upright);
    people_.push_back({body.id, body.box, is_close(body, *people.skeleton, picture)});
    for (const PartName name : kPartNames) {
      if (is_wanted(name)) plant(body, *people.skeleton, name);
    }
  }
  std::vector<PartTrack> kept;
  for (PartTrack& track : tracks_) {
    if (is_wanted(track.name) && goes_on(track)) kept.push_back(std::move(track));
  }
  tracks_ = std::move(kept);
}

void PartTracker::plant(const Pose& body, const Skeleton& skeleton, PartName name) {
  const std::optional<Seed> seed = seed_of(name, body, skeleton);
  if (!seed || !is_worth_a_look(seed->crop, picture_)) return;
  const auto known = std::ranges::find_if(
      tracks_, [&](const PartTrack& track) { return track.owner == body.id && track.name == name; });
  PartTrack& track = known != tracks_.end() ? *known : add_track(name, body.id);
  track.seed = seed;
  track.anchors.push_back({now_, seed->anchor});
  if (track.anchors.size() > kAnchorsKept) track.anchors.pop_front();
  // Once the whole trunk is in view, the body's joints have the say again.
  if (track.is_close_up && !people_.back().is_close && is_at_its_seed(track)) track.is_close_up = false;
}

// A large part outlasts its seed, as when a hand comes so near that it hides its own arm.
bool PartTracker::goes_on(PartTrack& track) const {
  if (track.seed) return true;
  track.anchors.clear();
  if (!track.next) return track.owner == 0 && track.refined && !track.measured_at;
  track.is_close_up = true;
  return is_large(track.next->crop);
}

bool PartTracker::is_large(const Region& crop) const {
  return crop.width >= kSmallestCloseUp * std::min(picture_.width, picture_.height);
}

bool PartTracker::rests(const PartTrack& track) const {
  return track.misses >= kMissesToRest && track.refined_at && now_ - *track.refined_at < kRest;
}

bool PartTracker::wants_search(PartKind kind, Time search_interval) const {
  const auto is_of_kind = [&](const PartTrack& track) {
    return track.is_seen() && kind_of(track.name) == kind;
  };
  const auto lacks_one = [&](const PartOwner& person) {
    const auto is_theirs = [&](const PartTrack& track) {
      return track.owner == person.id && is_of_kind(track);
    };
    return person.is_close && std::ranges::count_if(tracks_, is_theirs) < (kind == PartKind::Hands ? 2 : 1);
  };
  if (!people_.empty() && std::ranges::none_of(people_, lacks_one)) return false;
  const auto last = searched_at_.find(kind);
  return last == searched_at_.end() || now_ - last->second >= search_interval;
}

std::vector<Region> PartTracker::crops_to_refine(PartKind kind, bool is_costly) const {
  std::vector<Region> crops;
  for (const PartTrack& track : tracks_) {
    if (kind_of(track.name) != kind || !track.seed || track.is_close_up || rests(track)) continue;
    if (is_costly && track.is_seen() && track.refined_at && now_ - *track.refined_at < kCheckInterval)
      continue;
    crops.emplace_back(track.seed->crop).track_id = track.key;
  }
  return crops;
}

std::vector<Region> PartTracker::crops_to_measure(PartKind kind) const {
  std::vector<Region> crops;
  for (const PartTrack& track : tracks_) {
    if (kind_of(track.name) != kind) continue;
    // A hidden part gets one look for each of the refiner's.
    if (track.misses >= kMissesToRest && track.refined_at <= track.measured_at) continue;
    if (const auto crop = crop_to_measure(track, now_)) crops.emplace_back(*crop).track_id = track.key;
  }
  return crops;
}

void PartTracker::add_search(const Inference& inference) {
  if (inference.frame.geometry.upright_bounds() != picture_) return;
  const PartKind kind = kind_inferred(inference);
  searched_at_[kind] = inference.frame.time;
  int room = kMostProposals;
  for (const Detection& part : found_in(inference, 0)) {
    const Region crop = square_on(part.axis.value());
    const auto follows_it = [&](const PartTrack& track) {
      return kind_of(track.name) == kind && track.next && region_distance(track.next->crop, crop) < kSamePart;
    };
    if (!is_large(crop) || std::ranges::any_of(tracks_, follows_it) || --room < 0) continue;
    // A hand gets its side from its first landmarks.
    PartTrack& track = add_track(kind == PartKind::Face ? PartName::Face : PartName::LeftHand, 0);
    track.refined = {inference.frame.time, crop};
  }
}

void PartTracker::add_refinements(const Inference& inference) {
  const std::vector<Crop>& crops = inference.selection.crops;
  for (int index = 0; index < std::ssize(crops); ++index) {
    const Region& seed = crops[index].region;
    PartTrack* track = find(seed.track_id);
    if (!track) continue;
    track->refined_at = inference.frame.time;
    track->refined.reset();
    // A finder also shows the neighbours in its crop.
    float nearest = inference.model->role == Role::Detector ? kSamePart * seed.width : INFINITY;
    for (const Detection& part : found_in(inference, index)) {
      const Region crop = square_on(part.axis.value());
      if (distance(crop.centre, seed.centre) >= nearest) continue;
      nearest = distance(crop.centre, seed.centre);
      track->refined = {inference.frame.time, crop};
    }
    if (!track->refined && !track->is_seen()) track->lose();
  }
}

void PartTracker::add_landmarks(const Inference& inference, const ParserOptions& options,
                                const std::function<int()>& new_id) {
  const std::vector<Crop>& crops = inference.selection.crops;
  for (int index = 0; index < std::ssize(crops); ++index) {
    PartTrack* track = find(crops[index].region.track_id);
    if (!track) continue;
    track->measured_at = inference.frame.time;
    std::vector<Detection> found = found_in(inference, index);
    track->is_in_doubt =
        track->owner == 0 && options.is_video && !found.empty() && found.front().pose.score < kScoreToStart;
    if (!found.empty() && !(track->is_in_doubt && track->hits + 1 >= kLooksToStart)) {
      continue_track(*track, std::move(found.front()), inference, options.smoothing);
      track->is_close_up |= track->owner == 0;
      continue;
    }
    // A close-up that has slipped from its crop is looked for at once.
    if (track->is_close_up && track->owner != 0 && track->hits > 1) searched_at_.erase(kind_of(track->name));
    track->lose();
  }
  drop_false_claims(tracks_, kind_inferred(inference));
  assign_close_ups(tracks_, people_,
                   [&] { return std::cmp_less(count_people(), options.max_poses) ? new_id() : 0; });
  for (PartTrack& track : tracks_) {
    if (track.is_seen()) track.misses = 0;
  }
}

void PartTracker::add_parts(PoseSet& people, const FrameStamp& frame, const ParserOptions& options) const {
  if (frame.geometry.upright_bounds() == picture_) add_tracked_parts(people, tracks_, frame, options);
}

void PartTracker::forget() {
  tracks_.clear();
  searched_at_.clear();
}

PartTrack* PartTracker::find(int key) {
  const auto found = std::ranges::find(tracks_, key, &PartTrack::key);
  return found == tracks_.end() ? nullptr : &*found;
}

PartTrack& PartTracker::add_track(PartName name, int owner) {
  last_key_ = last_key_ % std::numeric_limits<int>::max() + 1;
  return tracks_.emplace_back(PartTrack{.key = last_key_, .name = name, .owner = owner});
}

size_t PartTracker::count_people() const {
  std::set<int> ids;
  for (const PartOwner& person : people_) ids.insert(person.id);
  for (const PartTrack& track : tracks_) {
    if (track.is_seen() && track.owner != 0) ids.insert(track.owner);
  }
  return ids.size();
}

}  // namespace sinew
