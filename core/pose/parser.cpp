#include "core/pose/parser.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "core/base/limits.h"
#include "core/describe/family.h"
#include "core/pose/association.h"
#include "core/pose/extent.h"
#include "core/pose/limb_lengths.h"
#include "core/pose/measurements.h"
#include "core/pose/tracker.h"

namespace sinew {
namespace {

uint64_t next_search_sequence() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

/// Whether a finder was sure of someone for whom there was no crop to spare.
bool has_passed_over(const Selection& selection, int max_poses) {
  // In sizes of a region.
  constexpr float kElsewhere = 0.3f;
  if (!selection.search || std::ssize(selection.crops) < max_poses) return false;
  const Search& search = *selection.search;
  const auto is_sure = [&](const Region& found) { return found.score >= with_odds(search.min_score, 2); };
  const auto is_passed_over = [&](const Region& found) {
    return is_sure(found) && std::ranges::all_of(selection.crops, [&](const Crop& crop) {
             return region_distance(crop.region, found) > kElsewhere;
           });
  };
  return std::ranges::count_if(search.regions, is_sure) > max_poses ||
         std::ranges::any_of(search.regions, is_passed_over);
}

}  // namespace

// Tracks are kept in units of the picture's longer side, so that they outlast a change of resolution.
struct PoseParser::State {
  std::shared_ptr<const ModelDescription> model;
  Tracker tracker;
  std::vector<Mask> masks;
  /// By id, for a 3D model.
  std::map<int, LimbLengths> limbs;
  /// The frame of the newest result.
  std::optional<FrameStamp> source;
  Time last_search{0};
  /// The newest thumbnail of the whole picture.
  Tensor scene;
  int cuts = 0;
  bool has_finder = false;
  bool is_full = false;
  std::shared_ptr<const Proposals> proposals;
  std::shared_ptr<const Guidance> guidance;

  Rect picture() const { return source->geometry.upright_bounds(); }
  float unit() const { return std::max(longer_side(picture()), 1.0f); }

  void track(const Inference& inference, const ParserOptions& options) {
    std::optional<Search> search = inference.selection.search;
    if (search) {
      for (Region& region : search->regions) region = scaled(region, 1 / unit());
      last_search = search->time;
      has_finder = true;
    }
    if (inference.scene) {
      const SceneChange change = scene ? scene_change(scene, inference.scene) : SceneChange{};
      tracker.note(change, source->time);
      cuts += change.is_cut;
      scene = inference.scene;
    }
    Candidates found = find_candidates(
        *model, inference, options, {tracker.anatomy(), 1 / unit(), has_finder, !tracker.tracks().empty()});
    tracker.update(std::move(found.people), source->time, search ? &*search : nullptr,
                   {.min_score = options.min_score.value_or(model->settings.min_score),
                    .max_poses = options.max_poses,
                    .smoothing = options.smoothing,
                    .scores_joints = !model->recipe->scores_presence,
                    .crops_are_distinct = model->role != Role::WholePicture && !has_finder,
                    .is_video = options.is_video});
    is_full = tracker.is_full() || has_passed_over(inference.selection, options.max_poses);
    masks = std::move(found.masks);
  }

  void learn_limbs() {
    const std::vector<Track>& tracks = tracker.tracks();
    std::erase_if(
        limbs, [&](const auto& entry) { return std::ranges::count(tracks, entry.first, &Track::id) == 0; });
    for (const Track& track : tracks) {
      if (track.shown())
        limbs.try_emplace(track.id, *model->skeleton).first->second.learn(track.motion.seen(), source->time);
    }
  }

  /// A pose of this track as it is reported, but still in the tracker's units.
  Pose reported(Pose pose, const Track& track) const {
    const Rect bounds = Affine::scale(1 / unit(), 1 / unit())(picture());
    pose.id = track.id;
    pose.score = combined_score(*model, pose.score, track.detector_score);
    if (!model->recipe->gives_boxes) pose.box = person_box(pose, *model->skeleton, bounds);
    return pose;
  }

  /// None when someone has just been lost, and less than usual while they may come back or a track is in
  /// doubt.
  Time detector_rest(Time usual) const {
    Time rest = usual;
    for (const Track& track : tracker.tracks()) {
      if (!track.present && track.motion.time() >= last_search) return Time::zero();
      const bool is_expected =
          source->time - track.motion.time() <= kBlindMemory || track.is_hidden(source->time);
      if (track.present ? track.in_doubt() : is_expected) rest = usual / 3;
    }
    return rest;
  }

  std::vector<Region> sought() const {
    constexpr Time kWorthSeeking = std::chrono::seconds(1);
    std::vector<Region> regions;
    for (const Track& track : tracker.tracks()) {
      const bool is_sought =
          track.present ? track.missed_searches > 0 : source->time - track.motion.time() < kWorthSeeking;
      if (is_sought && track.id != 0 && track.next) regions.push_back(scaled(*track.next, unit()));
    }
    return regions;
  }

  /// Where the track is or, if it may have slipped onto someone else, where its person should be.
  std::optional<Guidance::Followed> place_to_look(const Track& track) const {
    const Identity::Anchor& anchor = track.identity.anchor();
    if (!anchor.next) return std::nullopt;
    Region region = *anchor.next;
    const Point shift = anchor.travel(source->time);
    region.centre = {region.centre.x + shift.x, region.centre.y + shift.y};
    region.track_id = track.key;
    const Point velocity = track.is_recognised() ? track.motion.velocity() : anchor.velocity;
    return Guidance::Followed{scaled(region, unit()), {velocity.x * unit(), velocity.y * unit()}};
  }

  void guide(const ParserOptions& options) {
    auto next = std::make_shared<Guidance>(Guidance{.time = source->time,
                                                    .geometry = source->geometry,
                                                    .max_poses = options.max_poses,
                                                    .rest = detector_rest(options.search_interval),
                                                    .sought = sought()});
    for (const Track& track : tracker.tracks()) {
      const bool is_hidden = track.is_hidden(source->time);
      if (!track.shown() && !track.waiting_since && !is_hidden) continue;
      if (const auto followed = place_to_look(track)) next->followed.push_back(*followed);
      // They may come out elsewhere, so there must be crops to spare for them and for whoever hides them.
      if (is_hidden) next->max_poses = std::min(options.max_poses + 2, kMaxPeople);
    }
    guidance = std::move(next);
  }
};

PoseParser::PoseParser(std::shared_ptr<const ModelDescription> model) {
  if (model->role == Role::None) fail(ErrorKind::Model, model->why_not_pose);
  Tracker tracker{Anatomy(*model->skeleton)};
  state_ = std::make_unique<State>(State{.model = std::move(model), .tracker = std::move(tracker)});
}

PoseParser::~PoseParser() = default;

void PoseParser::update(const Inference& inference, const ParserOptions& options) {
  if (options.max_poses < 1 || options.max_poses > kMaxPeople)
    fail(ErrorKind::Settings, "max-poses is ", options.max_poses, ", and must be from 1 to the limit of ",
         kMaxPeople);
  State& state = *state_;
  if (state.source && (inference.frame.time < state.source->time ||
                       !scale_between(state.picture(), inference.frame.geometry.upright_bounds()))) {
    reset();
  }
  state.source = inference.frame;
  if (state.model->role == Role::Detector) {
    state.proposals = std::make_shared<Proposals>(
        Proposals{.sequence = next_search_sequence(),
                  .time = inference.frame.time,
                  .picture = state.picture(),
                  .people = find_proposals(*state.model, inference, options),
                  .partial = inference.selection.partial,
                  .max_poses = options.max_poses,
                  .min_score = options.min_score.value_or(state.model->settings.min_score)});
    return;
  }
  state.track(inference, options);
  if (state.model->skeleton->is_3d) state.learn_limbs();
  if (state.model->role != Role::WholePicture) state.guide(options);
}

PoseSet PoseParser::poses_at(const FrameStamp& frame, const ParserOptions& options) const {
  const State& state = *state_;
  PoseSet set{.skeleton = state.model->skeleton};
  if (!state.source || frame.time - state.source->time > options.max_age) return set;
  // The frames may have changed size since that result. If their shape has changed, so has the scene.
  const Rect then = state.picture();
  const Rect now = frame.geometry.upright_bounds();
  if (!scale_between(then, now)) return set;

  set.source_pts = state.source->pts;
  if (options.masks) set.masks = state.masks;
  Measurements measured{
      .picture = frame.geometry.visible, .scene = state.cuts, .orientation = frame.geometry.orientation};
  for (const Track& track : state.tracker.tracks()) {
    // Weak detections carry a track through a bad moment, but whoever sets `min-score` sees nothing below it.
    if (!track.shown() || (options.min_score && track.strong_at < track.motion.time())) continue;
    const Pose& held = track.motion.pose();
    Pose pose = options.prediction ? track.motion.predict(frame.time) : held;
    if (options.masks && track.mask) {
      const Affine moved = Affine::shift(pose.box.x - held.box.x, pose.box.y - held.box.y);
      set.masks.push_back({track.mask->coverage, moved * track.mask->to_frame});
    }
    if (options.smoothing && state.limbs.contains(track.id)) state.limbs.at(track.id).apply(pose);
    set.poses.push_back(state.reported(std::move(pose), track));
    if (track.is_stranger) measured.strangers.push_back(track.id);
    if (track.motion.time() == frame.time)
      measured.poses.push_back(state.reported(track.motion.seen(), track));
  }

  const Affine to_stored =
      frame.geometry.upright_to_stored() *
      Affine::scale(state.unit() * now.width / then.width, state.unit() * now.height / then.height);
  transform(set, to_stored);
  for (Pose& pose : set.poses) confine(pose, frame.geometry.visible);
  for (Pose& pose : measured.poses) transform(pose, to_stored);
  set.measurements = std::make_shared<const Measurements>(std::move(measured));
  return set;
}

std::shared_ptr<const Proposals> PoseParser::proposals() const { return state_->proposals; }

std::shared_ptr<const Guidance> PoseParser::guidance() const { return state_->guidance; }

bool PoseParser::is_full() const { return state_->is_full; }

int PoseParser::new_id() { return state_->tracker.new_id(); }

void PoseParser::reset() {
  state_->tracker.forget();
  *state_ = {.model = state_->model, .tracker = std::move(state_->tracker)};
}

}  // namespace sinew
