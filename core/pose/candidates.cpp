#include "core/pose/candidates.h"

#include <algorithm>

#include "core/describe/family.h"
#include "core/pose/host_output.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

/// The tracker prefers people it knows, so it needs to see more of them than it may keep.
constexpr int kSparePeople = 4;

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
  const bool has_box = pose.box.width > 0 && pose.box.height > 0;
  transform(pose, map);
  if (!has_box) pose.box = box_around(pose.keypoints);
  if (person.axis) person.axis = {{map((*person.axis)[0]), map((*person.axis)[1])}};
  if (person.mask) person.mask->to_frame = map * person.mask->to_frame;
  const Affine turn = Affine::rotation(angle);
  for (auto& point : pose.world) {
    const Point turned = turn(Point{point[0], point[1]});
    point = {turned.x, turned.y, point[2]};
  }
}

std::optional<Head> find_head(const Inference& inference, const std::string& name, int crop) {
  const Tensor* tensor = host_output(inference, name);
  if (!tensor) return std::nullopt;
  const int64_t crops = std::ssize(inference.selection.crops);
  return Head{name, (crops == 1 ? *tensor : tensor->part(crop, crops)).as(DType::Float32)};
}

Decoded decode_crop(const ModelDescription& model, const Inference& inference, const ParserOptions& options,
                    int crop) {
  std::vector<Head> heads;
  for (const std::string& name : model.pose_tensors) {
    auto head = find_head(inference, name, crop);
    if (!head) fail(model.path, ": poses need the tensor '", name, "', which was not computed");
    heads.push_back(std::move(*head));
  }
  std::optional<Head> mask;
  if (options.masks && !model.mask_tensors.empty()) mask = find_head(inference, model.mask_tensors[0], crop);
  // A detector's `max_poses` is not that of the second stage.
  const int max_poses = model.role == Role::Detector ? kMaxPeople : options.max_poses + kSparePeople;
  return model.recipe->decode({model, heads, mask ? &*mask : nullptr, inference.input_size,
                               options.min_score.value_or(model.settings.min_score), max_poses});
}

}  // namespace

Candidates find_candidates(const ModelDescription& model, const Inference& inference,
                           const ParserOptions& options, float scale) {
  const Affine to_scale = Affine::scale(scale, scale);
  const Rect picture = to_scale(inference.frame.geometry.upright_bounds());
  const float min_score = options.min_score.value_or(model.settings.min_score);
  Candidates found;
  Shortlist<Candidate> people(kMaxPeople + kSparePeople);
  for (int index = 0; index < std::ssize(inference.selection.crops); ++index) {
    const Crop& crop = inference.selection.crops[index];
    const Affine map = to_scale * crop.tensor_to_upright;
    Decoded decoded = decode_crop(model, inference, options, index);
    if (decoded.mask && index == 0)
      found.masks.push_back({decoded.mask->coverage, map * decoded.mask->to_frame});
    for (Detection& person : decoded.people) {
      if (!repair(person) || person.pose.score < min_score) continue;
      move_to_picture(person, map, crop.region.angle);
      auto next = model.recipe->follow ? model.recipe->follow(person, picture) : std::nullopt;
      if (next && !is_worth_a_look(*next, picture)) next.reset();
      const float score = person.pose.score;
      people.add(score, {std::move(person.pose), std::move(person.mask), next, index, crop.region.track_id,
                         crop.region.score});
    }
  }
  found.people = std::move(people).take();
  return found;
}

}  // namespace sinew
