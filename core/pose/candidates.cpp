#include "core/pose/candidates.h"

#include <algorithm>

#include "core/describe/family.h"
#include "core/pose/framing.h"
#include "core/pose/host_output.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

/// The tracker prefers people it knows, so it needs to see more of them than it may keep.
constexpr int kSparePeople = 4;
/// Times the odds of `min-score`.
constexpr float kOddsOfWeak = 0.5f;

/// False for NaN, and for numbers so large that later arithmetic could overflow.
bool is_sane(float value) { return std::abs(value) < 1e6f; }
bool is_sane(Point point) { return is_sane(point.x) && is_sane(point.y); }
bool is_sane(const Rect& box) {
  return is_sane(Point{box.x, box.y}) && is_sane(Point{box.width, box.height});
}

/// Replaces what a model got numerically wrong. False if nothing is left.
bool repair(Detection& person) {
  Pose& pose = person.pose;
  if (!is_sane(pose.score)) return false;
  pose.score = std::min(pose.score, 1.0f);
  if (!is_sane(pose.box)) pose.box = {};
  if (person.axis && !(is_sane((*person.axis)[0]) && is_sane((*person.axis)[1]))) person.axis.reset();
  for (auto& point : pose.world) {
    std::replace_if(
        point.begin(), point.end(), [](float value) { return !is_sane(value); }, 0.0f);
  }

  const auto is_sound = [](const Keypoint& joint) {
    return is_sane(position(joint)) && is_sane(joint.z) && is_sane(joint.score);
  };
  const auto sound = std::find_if(pose.keypoints.begin(), pose.keypoints.end(), is_sound);
  if (sound == pose.keypoints.end()) return pose.keypoints.empty();
  const Keypoint stand_in{sound->x, sound->y, 0, 0};
  for (Keypoint& joint : pose.keypoints) {
    if (!is_sound(joint)) joint = stand_in;
    joint.score = std::clamp(joint.score, 0.0f, 1.0f);
  }
  return true;
}

void move_to_picture(Detection& person, const Affine& map, float angle) {
  Pose& pose = person.pose;
  transform(pose, map);
  if (person.axis) person.axis = {{map((*person.axis)[0]), map((*person.axis)[1])}};
  if (person.mask) person.mask->to_frame = map * person.mask->to_frame;
  const Affine turn = Affine::rotation(angle);
  for (auto& point : pose.world) {
    const Point turned = turn(Point{point[0], point[1]});
    point = {turned.x, turned.y, point[2]};
  }
}

Tensor as_real_numbers(const ModelDescription& model, const std::string& name, const Tensor& stored) {
  Tensor real = stored.as(DType::Float32);
  if (is_float(stored.dtype())) return real;
  const auto grid = model.settings.dequantization.find(name);
  if (grid != model.settings.dequantization.end()) {
    for (float& value : real.values<float>()) value = grid->second.scale * (value - grid->second.zero_point);
  } else if (size_of(stored.dtype()) <= 2) {
    fail(ErrorKind::Model, model.path, ": tensor '", name, "' is ", stored.dtype(),
         ", but the model does not give it one scale and zero point; export it with float outputs");
  }
  return real;
}

std::optional<Head> find_head(const ModelDescription& model, const Inference& inference,
                              const std::string& name, int crop) {
  const Tensor* tensor = host_output(inference, name);
  if (!tensor) return std::nullopt;
  const int64_t crops = std::ssize(inference.selection.crops);
  return Head{name, as_real_numbers(model, name, crops == 1 ? *tensor : tensor->part(crop, crops))};
}

/// The combined score that someone in this crop needs. A finder that is trusted from a lower score lowers the
/// bar for those that it proposes.
float bar_for(const ModelDescription& model, const Inference& inference, float min_score, int crop) {
  const auto& search = inference.selection.search;
  if (!search || !(inference.selection.crops[crop].region.score > 0)) return min_score;
  return std::min(min_score, combined_score(model, min_score, search->min_score));
}

/// Whether a box ends at an edge of its tile beyond which the picture goes on. Another tile, or the view of
/// the whole picture, then shows that person better.
bool is_cut_off(const Rect& box, const Region& tile, const Rect& picture) {
  constexpr float kEdge = 0.01f;
  const float edge = kEdge * longer_side(tile);
  const Rect seen = around(tile.centre, tile.width, tile.height);
  const Rect near = intersection(around(centre(box), box.width + 4 * edge, box.height + 4 * edge), picture);
  return near.x < seen.x - edge || near.y < seen.y - edge ||
         near.x + near.width > seen.x + seen.width + edge ||
         near.y + near.height > seen.y + seen.height + edge;
}

/// Overlapping tiles find the same person.
bool is_same_person(const Proposal& a, const Proposal& b) {
  constexpr float kSameAxis = 0.1f;
  constexpr float kSameBox = 0.6f;
  if (a.axis && b.axis) return region_distance(region_along(*a.axis), region_along(*b.axis)) < kSameAxis;
  return overlap(a.box, b.box) > kSameBox;
}

/// Each tile is one more chance for furniture to look like a person, so its finds count for less, and the
/// more so where the finder's own threshold is lax.
float odds_in_a_tile(const ModelDescription& finder) {
  return finder.settings.min_score < 0.5f ? 1 / 2.5f : 1 / 1.5f;
}

/// A tile sees less round a person than the whole view does, so it may box only a part of them, or two as
/// one.
bool is_view_of(const Proposal& in_tile, const Proposal& in_whole) {
  constexpr float kShared = 0.6f;
  constexpr float kSmallestPart = 0.2f;
  if (in_tile.axis && in_whole.axis) return false;
  const auto area = [](const Rect& box) { return box.width * box.height; };
  const float shared = area(intersection(in_tile.box, in_whole.box));
  return shared > kShared * std::min(area(in_tile.box), area(in_whole.box)) &&
         shared > kSmallestPart * area(in_whole.box);
}

void add_appearance(Candidate& person, const Inference& inference, const CandidateOptions& stream,
                    const Rect& picture) {
  person.trunk = trunk_box(person.pose, stream.anatomy);
  if (person.crop >= std::ssize(inference.thumbnails)) return;
  const Tensor& thumbnail = inference.thumbnails[person.crop];
  const Size size{static_cast<int>(thumbnail.shape()[1]), static_cast<int>(thumbnail.shape()[0])};
  const Affine to_picture = Affine::scale(stream.scale, stream.scale) *
                            inference.selection.crops[person.crop].tensor_to_upright *
                            fit_area(size, FrameGeometry::whole(inference.input_size).visible, Fit::Stretch);
  person.appearance = Appearance(person.pose, stream.anatomy, thumbnail, to_picture.inverse(), picture);
  // Legs and heads are cut off in many a steady view, but the sides are where people come and go.
  person.is_at_edge =
      person.trunk.x < picture.x || person.trunk.x + person.trunk.width > picture.x + picture.width;
}

}  // namespace

Decoded decode_crop(const ModelDescription& model, const Inference& inference, const ParserOptions& options,
                    int crop, float scale) {
  std::vector<Head> heads;
  for (const std::string& name : model.pose_tensors) {
    auto head = find_head(model, inference, name, crop);
    if (!head)
      fail(ErrorKind::Model, model.path, ": poses need the tensor '", name, "', which was not computed");
    heads.push_back(std::move(*head));
  }
  std::optional<Head> mask;
  if (options.masks && !model.mask_tensors.empty())
    mask = find_head(model, inference, model.mask_tensors[0], crop);
  // A detector's `max_poses` is not that of the second stage.
  const int max_poses = model.role == Role::Detector ? kMaxPeople : options.max_poses + kSparePeople;
  const float min_score = options.min_score.value_or(model.settings.min_score);
  Decoded decoded =
      decode({model, heads, mask ? &*mask : nullptr, inference.input_size, min_score, max_poses});

  const Crop& seen = inference.selection.crops[crop];
  const Affine map = Affine::scale(scale, scale) * seen.tensor_to_upright;
  const float bar = bar_for(model, inference, min_score, crop);
  Decoded sound;
  if (decoded.mask) sound.mask = Mask{decoded.mask->coverage, map * decoded.mask->to_frame};
  for (Detection& person : decoded.people) {
    // A window hides joints, which says nothing against the person in it.
    if (seen.region.window) person.pose.score = presence_score(person.pose.keypoints);
    if (!repair(person) || !(combined_score(model, person.pose.score, seen.region.score) >= bar)) continue;
    move_to_picture(person, map, seen.region.angle);
    sound.people.push_back(std::move(person));
  }
  return sound;
}

std::vector<Proposal> find_proposals(const ModelDescription& model, const Inference& inference,
                                     const ParserOptions& options) {
  constexpr float kOddsToBeSure = 1.5f;
  const Rect picture = inference.frame.geometry.upright_bounds();
  const std::vector<Crop>& crops = inference.selection.crops;
  const float min_score = options.min_score.value_or(model.settings.min_score);
  Shortlist<std::pair<Proposal, int>> shortlist(kMaxPeople + kSparePeople);
  // The whole view comes before its tiles.
  std::vector<Proposal> sure_in_whole;
  for (int crop = 0; crop < std::ssize(crops); ++crop) {
    for (const Detection& person : decode_crop(model, inference, options, crop, 1).people) {
      Proposal proposal = propose(person, *model.skeleton, picture);
      if (!crops[crop].is_tile) {
        if (proposal.score >= with_odds(min_score, kOddsToBeSure)) sure_in_whole.push_back(proposal);
      } else if (has_area(person.pose.box) && is_cut_off(proposal.box, crops[crop].region, picture)) {
        continue;
      } else if (inference.selection.is_automatic) {
        proposal.score = with_odds(proposal.score, odds_in_a_tile(model));
        const auto is_known = [&](const Proposal& known) { return is_view_of(proposal, known); };
        if (proposal.score < min_score || std::ranges::any_of(sure_in_whole, is_known)) continue;
      }
      shortlist.add(proposal.score, {proposal, crop});
    }
  }
  const auto found = std::move(shortlist).take();
  std::vector<Proposal> people;
  for (auto each = found.begin(); each != found.end(); ++each) {
    const auto is_twin = [&](const auto& better) {
      return better.second != each->second && is_same_person(better.first, each->first);
    };
    if (std::none_of(found.begin(), each, is_twin)) people.push_back(each->first);
  }
  return people;
}

Candidates find_candidates(const ModelDescription& model, const Inference& inference,
                           const ParserOptions& options, const CandidateOptions& stream) {
  const Rect picture = Affine::scale(stream.scale, stream.scale)(inference.frame.geometry.upright_bounds());
  const float min_score = options.min_score.value_or(model.settings.min_score);
  ParserOptions lenient = options;
  if (stream.wants_weak) lenient.min_score = with_odds(min_score, kOddsOfWeak);
  Candidates found;
  Shortlist<Candidate> people(kMaxPeople + kSparePeople);
  for (int index = 0; index < std::ssize(inference.selection.crops); ++index) {
    const Region& region = inference.selection.crops[index].region;
    Decoded decoded = decode_crop(model, inference, lenient, index, stream.scale);
    if (decoded.mask && index == 0) found.masks.push_back(*decoded.mask);
    for (Detection& person : decoded.people) {
      const auto next = next_region(model, person, picture, stream.has_finder);
      if (!has_area(person.pose.box)) person.pose.box = box_around(person.pose.keypoints);
      const float rank = combined_score(model, person.pose.score, region.score);
      const bool is_weak = rank < bar_for(model, inference, min_score, index);
      people.add(rank, {std::move(person.pose), std::move(person.mask), next, index, region.track_id,
                        region.score, is_weak});
    }
  }
  found.people = std::move(people).take();
  for (Candidate& person : found.people) add_appearance(person, inference, stream, picture);
  return found;
}

float combined_score(const ModelDescription& model, float own, float finders) {
  return finders > 0 && !model.recipe->scores_presence ? std::sqrt(own * finders) : own;
}

}  // namespace sinew
