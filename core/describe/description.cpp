#include "core/describe/description.h"

#include <glib.h>

#include <algorithm>
#include <cmath>

#include "core/base/limits.h"
#include "core/describe/family.h"
#include "core/describe/layers.h"
#include "core/describe/model_info.h"
#include "core/describe/skeletons.h"
#include "core/describe/stored_anchors.h"

namespace sinew {
namespace {

/// For models of no known family: the whole picture, from 0 to 1.
const ImageInput kPlainInput{.fit = Fit::Stretch, .sampling = {.std = {255, 255, 255}}};

/// The shortest free side that holds `length`, give or take a pixel.
int side_holding(const ImageInput& input, float length) {
  if (input.side_step == 1) return std::max(static_cast<int>(std::lround(length)), 1);
  const int steps = static_cast<int>(std::ceil((length - 1 - input.side_extra) / input.side_step));
  return std::max(steps, 1) * input.side_step + input.side_extra;
}

void check_side(const ImageInput& input, Size size, int side, int fixed) {
  const auto refuse = [&](const auto&... why) {
    fail("input '", input.name, "' cannot be ", size.width, "x", size.height, ": ", why...);
  };
  if (side < 1 || side > kMaxInputSide) refuse("a side must be from 1 to ", kMaxInputSide);
  if (fixed > 0 && side != fixed) refuse("the model fixes that side at ", fixed);
  if (fixed == 0 && (side < input.side_step || (side - input.side_extra) % input.side_step != 0)) {
    refuse("its sides go in steps of ", input.side_step, ", so try ", side_holding(input, side), " for ",
           side);
  }
}

/// Quantisation spreads a model's range over the integers, so they take the levels as they are. That is not
/// so where each channel has a range of its own, since all share one scale.
void suit_integers(Sampling& sampling, const Value& input) {
  const auto& grid = input.quantization;
  if (sampling.mean[0] == sampling.mean[1] || !grid || grid->scales.size() != 1 ||
      grid->zero_points.empty()) {
    sampling.mean.fill(input.type.dtype == DType::Int8 ? 128 : 0);
    sampling.std.fill(1);
    return;
  }
  for (size_t channel = 0; channel < 3; ++channel) {
    sampling.std[channel] *= grid->scales[0];
    sampling.mean[channel] -= static_cast<float>(grid->zero_points[0]) * sampling.std[channel];
  }
}

/// Empty for an input that takes no picture.
std::optional<ImageInput> describe_input(const Value& value, ImageInput input, const ModelInfo& info) {
  const Shape& shape = value.type.shape;
  if (shape.rank() != 4) return std::nullopt;
  const auto is_colour = [](int64_t side) { return side == 3 || side == 1; };
  input.channels_first = info.channels_first(value.name).value_or(shape[3] != 3 && is_colour(shape[1]));
  const int64_t channels = shape[input.channels_first ? 1 : 3];
  const int64_t height = shape[input.channels_first ? 2 : 1];
  const int64_t width = shape[input.channels_first ? 3 : 2];
  if (!is_colour(channels) || std::max(width, height) > kMaxInputSide) return std::nullopt;

  input.name = value.name;
  input.dtype = value.type.dtype;
  input.channels = static_cast<int>(channels);
  input.fixed_size = {static_cast<int>(std::max<int64_t>(width, 0)),
                      static_cast<int>(std::max<int64_t>(height, 0))};
  if (!is_float(input.dtype)) suit_integers(input.sampling, value);
  info.apply(input);
  return input;
}

std::string list_tensors(const Graph& model, const std::vector<ValueId>& ids) {
  std::vector<std::string> tensors;
  for (const ValueId id : ids)
    tensors.push_back(concat("'", model.values[id].name, "' ", model.values[id].type.shape));
  return tensors.empty() ? "none" : join(tensors);
}

std::string family_names() {
  std::vector<std::string_view> names;
  for (const Family& family : families()) {
    if (std::find(names.begin(), names.end(), family.name) == names.end()) names.push_back(family.name);
  }
  return join(names);
}

[[noreturn]] void reject_family(const IniEntry& named, const Graph& model) {
  const auto rows = families();
  const auto row = std::find_if(rows.begin(), rows.end(),
                                [&](const Family& family) { return family.name == named.value; });
  if (row == rows.end()) named.reject("expected one of ", family_names());
  std::vector<std::string_view> ids;
  for (const HeadPattern& head : row->heads) ids.push_back(head.id);
  named.reject("this family needs the tensors ", join(ids), ", but the model's outputs are ",
               list_tensors(model, model.outputs), ". Give each of those tensors a section with its id=");
}

/// From TFLite's detection operator, which holds the anchors as its third input.
Anchors read_anchors(const Graph& model, const Recognition& found) {
  if (const auto stored = stored_anchors(model)) return *stored;
  const Node* node = find_node(model, found.family->cut_before);
  const auto boxes = node && node->has_input(2) ? constant_value(model, node->inputs[2]) : std::nullopt;
  if (!boxes || !node->has("y_scale")) {
    fail(ErrorKind::Model, model.path, ": an SSD needs the anchors and options of a ",
         found.family->cut_before, " operator, and this model has none");
  }
  const Shape& scores = model.values[model.find(found.heads[1])].type.shape;
  const bool has_background =
      scores.rank() == 3 && static_cast<float>(scores[2]) > node->real("num_classes", 0);
  return {boxes->as(DType::Float32),
          {node->real("y_scale", 1), node->real("x_scale", 1), node->real("h_scale", 1),
           node->real("w_scale", 1)},
          has_background ? 1 : 0};
}

/// Ultralytics lists the classes in the metadata, as `{0: 'person', 1: 'bicycle'}`.
std::vector<std::string> labels_in_metadata(const Graph& model) {
  const auto names = model.metadata.find("names");
  if (names == model.metadata.end()) return {};
  g_auto(GStrv) parts = g_regex_split_simple(R"(["']?\d+["']?: *["'](.*?)["'] *[,}])", names->second.c_str(),
                                             G_REGEX_RAW, GRegexMatchFlags{});
  std::vector<std::string> labels;
  const guint count = g_strv_length(parts);
  for (guint i = 1; i < count; i += 2) labels.emplace_back(parts[i]);
  return labels;
}

/// A detector with one class, or with no labels, is taken to have people first, as COCO has.
void choose_person_class(ModelDescription& description, const Graph& model) {
  const auto labels = description.labels.empty() ? labels_in_metadata(model) : description.labels;
  if (labels.size() < 2) return;
  for (const char* name : {"person", "people", "pedestrian", "human", "player"}) {
    const auto found = std::ranges::find_if(
        labels, [&](const std::string& label) { return g_ascii_strcasecmp(label.c_str(), name) == 0; });
    if (found == labels.end()) continue;
    description.settings.person_class = static_cast<int>(found - labels.begin());
    return;
  }
  description.role = Role::None;
  description.recipe = nullptr;
  description.why_not_pose =
      concat(model.path, " cannot find people: none of its ", labels.size(),
             " classes is 'person'. Name them with labels= in ", model.path, ".modelinfo");
}

/// A skeleton may be named for a model of another family than the one that it comes from.
void mark_depth(ModelDescription& description) {
  if (description.skeleton->is_3d == description.recipe->is_3d) return;
  Skeleton skeleton = *description.skeleton;
  skeleton.is_3d = description.recipe->is_3d;
  description.skeleton = std::make_shared<Skeleton>(std::move(skeleton));
}

void adopt(ModelDescription& description, const Graph& model, const Recognition& found) {
  const Family& family = *found.family;
  description.role = family.role;
  description.family = family.name;
  description.recipe = &family;
  description.settings = {.min_score = family.min_score, .values_per_joint = found.values_per_joint};
  description.skeleton = (family.part ? part_skeleton : skeleton_with)(static_cast<int>(found.joints));
  description.pose_tensors = found.heads;
  if (found.mask) description.mask_tensors = {*found.mask};
  if (family.decoder == Decoder::Ssd) description.settings.anchors = read_anchors(model, found);
  for (const auto* names : {&description.pose_tensors, &description.mask_tensors}) {
    for (const std::string& name : *names) {
      if (const auto grid = dequantization_of(model, model.find(name)))
        description.settings.dequantization[name] = *grid;
    }
  }

  auto& outputs = description.default_outputs;
  const auto is_inner = [&](const std::string& name) {
    return std::count(outputs.begin(), outputs.end(), name) == 0;
  };
  if (std::any_of(found.heads.begin(), found.heads.end(), is_inner)) outputs = found.heads;
}

/// What does not depend on whether the model finds poses.
std::shared_ptr<ModelDescription> describe_tensors(const Graph& model, const ImageInput& usual,
                                                   const ModelInfo& info) {
  auto description = std::make_shared<ModelDescription>();
  description->path = model.path;
  for (const ValueId id : model.outputs) description->default_outputs.push_back(model.values[id].name);
  for (const ValueId id : model.inputs) {
    if (const auto input = describe_input(model.values[id], usual, info))
      description->image_inputs.push_back(*input);
  }
  return description;
}

}  // namespace

Size ImageInput::size_for(const Rect& picture, std::optional<Size> requested) const {
  if (requested) {
    check_side(*this, *requested, requested->width, fixed_size.width);
    check_side(*this, *requested, requested->height, fixed_size.height);
    return *requested;
  }
  const float width = std::max(picture.width, 1.0f);
  const float height = std::max(picture.height, 1.0f);
  float scale = default_side > 0 ? default_side / std::max(width, height) : 1;
  if (fixed_size.width > 0) scale = fixed_size.width / width;
  if (fixed_size.height > 0) scale = fixed_size.height / height;
  const int longest = kMaxInputSide - (kMaxInputSide - side_extra) % side_step;
  const auto following = [&](float side) {
    return side_holding(*this, std::min<float>(side * scale, longest));
  };
  const Size free = default_size.value_or(Size{following(width), following(height)});
  return {fixed_size.width > 0 ? fixed_size.width : free.width,
          fixed_size.height > 0 ? fixed_size.height : free.height};
}

std::shared_ptr<const ModelDescription> describe(const Graph& model) {
  return describe(model, ModelInfo::beside(model));
}

std::shared_ptr<const ModelDescription> describe(const Graph& model, const ModelInfo& info) {
  const IniEntry* named = info.family();
  const bool has_none = named && named->value == "none";
  const auto found =
      has_none ? std::nullopt : recognise(model, named ? named->value : "", info.tensor_of_id());
  if (named && !has_none && !found) reject_family(*named, model);
  const bool is_pose = found && found->joints <= kMaxJoints;

  const auto description = describe_tensors(model, is_pose ? found->family->input : kPlainInput, info);
  if (description->image_inputs.empty()) {
    description->why_not_pose =
        concat(model.path,
               " takes no picture: expected an input of [N, H, W, 3] or [N, 3, H, W] with sides of at most ",
               kMaxInputSide, ", but its inputs are ", list_tensors(model, model.inputs));
  } else if (has_none) {
    description->why_not_pose =
        concat(model.path, " gives no poses, as its .modelinfo file says family=none");
  } else if (!found && recognise(model, "", {}, part_families())) {
    description->why_not_pose =
        concat(model.path,
               " is a model of hands or faces, not of whole people. Ask for those with parts=hands,face");
  } else if (!found) {
    description->why_not_pose =
        concat(model.path, " is not a pose model that Sinew knows: its outputs are ",
               list_tensors(model, model.outputs), ". If it is one, name its family (", family_names(),
               ") in ", model.path, ".modelinfo, as docs/models.md describes");
  } else if (!is_pose) {
    description->why_not_pose =
        concat(model.path, " gives ", found->joints, " joints, over the limit of ", kMaxJoints);
  } else {
    adopt(*description, model, *found);
  }
  info.apply(*description);
  if (description->recipe) mark_depth(*description);
  if (description->role == Role::Detector) choose_person_class(*description, model);
  return description;
}

std::shared_ptr<const ModelDescription> describe_part(const Graph& model) {
  const ModelInfo info = ModelInfo::beside(model);
  const auto found = recognise(model, "", info.tensor_of_id(), part_families());
  if (!found) return nullptr;
  const auto description = describe_tensors(model, found->family->input, info);
  if (description->image_inputs.size() != 1) return nullptr;
  adopt(*description, model, *found);
  info.apply(*description);
  return description;
}

std::shared_ptr<const ModelDescription> as_finder(const std::shared_ptr<const ModelDescription>& model) {
  if (model->role == Role::None) fail(ErrorKind::Model, model->why_not_pose);
  if (model->role == Role::TopDown) {
    fail(ErrorKind::Model, model->path, " cannot find people: a ", model->family,
         " model needs to be told where they are. Put a finder such as rtmdet-nano before it");
  }
  if (model->role == Role::Detector) return model;
  auto finder = std::make_shared<ModelDescription>(*model);
  finder->role = Role::Detector;
  finder->mask_tensors.clear();
  // A threshold from the `.modelinfo` file stays.
  const Family& family = *model->recipe;
  if (model->settings.min_score == family.min_score)
    finder->settings.min_score = family.min_score_as_finder.value_or(family.min_score);
  return finder;
}

}  // namespace sinew
