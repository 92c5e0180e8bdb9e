#include "core/describe/model_info_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "core/describe/family.h"
#include "core/describe/skeletons.h"

namespace sinew {
namespace {

using TensorOfId = std::map<std::string_view, std::string>;

/// The shortest text that reads back as this number.
std::string exact(float number) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number + 0.0f, std::chars_format::fixed).ptr};
}

template <typename Enum>
const char* choice(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<int>(value)];
}

/// The model's heads and mask that are among the outputs.
TensorOfId heads_among(const ModelDescription& model, const std::vector<std::string>& outputs) {
  TensorOfId heads;
  if (!model.recipe) return heads;
  for (size_t index = 0; index < model.pose_tensors.size(); ++index)
    heads[model.recipe->heads[index].id] = model.pose_tensors[index];
  if (!model.mask_tensors.empty()) heads[model.recipe->mask->id] = model.mask_tensors.front();
  std::erase_if(heads, [&](const auto& head) { return std::ranges::count(outputs, head.second) == 0; });
  return heads;
}

void write_skeleton(std::string& text, const Skeleton& skeleton) {
  const auto same_bone = [](Bone a, Bone b) { return a.from == b.from && a.to == b.to; };
  text += concat("skeleton=", skeleton.name, "\n");
  const auto known = find_skeleton(skeleton.name);
  if (known && known->joints == skeleton.joints &&
      std::ranges::equal(known->bones, skeleton.bones, same_bone))
    return;
  text += concat("joints=", join(skeleton.joints, ","), "\n");
  std::vector<std::string> bones;
  for (const auto [from, to] : skeleton.bones) bones.push_back(concat(from, "-", to));
  if (!bones.empty()) text += concat("bones=", join(bones, ","), "\n");
}

void write_family(std::string& text, const ModelDescription& model, const Family& family) {
  text += concat("family=", family.name, "\n");
  write_skeleton(text, *model.skeleton);
  if (model.settings.logits) text += "activation=sigmoid\n";
  if (model.settings.min_score != family.min_score)
    text += concat("min-score=", exact(model.settings.min_score), "\n");
}

/// The keys that GStreamer's own elements need.
void write_tensor(std::string& text, const Value& tensor, std::string_view id, const char* direction) {
  text += concat("\n[", tensor.name, "]\nid=", id, "\ndir=", direction, "\ntype=", tensor.type.dtype, "\n");
  if (tensor.type.shape.rank() > 0) text += concat("dims=", join(tensor.type.shape, ","), "\n");
}

void write_image(std::string& text, const ImageInput& image) {
  const Sampling& sampling = image.sampling;
  std::vector<std::string> ranges;
  for (size_t channel = 0; channel < 3; ++channel) {
    const auto of_level = [&](float level) {
      return exact((level - sampling.mean[channel]) / sampling.std[channel]);
    };
    ranges.push_back(concat(of_level(0), ",", of_level(255)));
  }
  if (std::ranges::count(ranges, ranges.front()) == 3) ranges.resize(1);
  text += concat("ranges=", join(ranges, ";"), "\n");
  text += concat("layout=", image.channels_first ? "nchw" : "nhwc", "\n");
  text += concat("channel-order=", choice(sampling.order, {"rgb", "bgr"}), "\n");
  text += concat("fit=", choice(image.fit, {"letterbox", "stretch", "crop"}), "\n");
  text += concat("placement=", choice(image.placement, {"centre", "top-left"}), "\n");
  text += concat("filter=", choice(sampling.filter, {"bilinear", "area", "nearest"}), "\n");
  text += concat("border=", choice(sampling.border, {"fill", "replicate"}), "\n");
  text += concat("fill=", exact(sampling.fill_level), "\n");
}

/// The format has no way to escape these in a section's name.
bool can_have_section(const Value& tensor) {
  return tensor.name.find_first_of("[]") == std::string::npos && tensor.name != "modelinfo";
}

}  // namespace

const Family* family_of_cut(const ModelDescription& model, const std::vector<std::string>& outputs) {
  if (!model.recipe) return nullptr;
  const TensorOfId heads = heads_among(model, outputs);
  const auto fits = [&](const Family& family) {
    return family.decoder == model.recipe->decoder && family.role == model.recipe->role &&
           std::ranges::all_of(family.heads,
                               [&](const HeadPattern& head) { return heads.contains(head.id); });
  };
  if (fits(*model.recipe)) return model.recipe;
  const auto other = std::ranges::find_if(families(), fits);
  return other == families().end() ? nullptr : &*other;
}

std::string write_model_info(const ModelDescription& model, const Graph& cut,
                             const std::string& labels_file) {
  std::vector<std::string> outputs;
  for (const ValueId id : cut.outputs) outputs.push_back(cut.values[id].name);
  const Family* family = family_of_cut(model, outputs);

  std::string text = "[modelinfo]\nversion=1.0\n";
  text += concat("group-id=", family ? family->name : "model", "\n");
  if (family) write_family(text, model, *family);
  // What is left of a pose model may have the shapes of another family.
  if (!family && model.recipe) text += "family=none\n";
  if (!model.labels.empty()) text += concat("labels-file=", labels_file, "\n");

  for (size_t index = 0; index < cut.inputs.size(); ++index) {
    const Value& input = cut.values[cut.inputs[index]];
    if (!can_have_section(input)) continue;
    write_tensor(text, input, concat("input-", index), "input");
    const auto image = std::ranges::find(model.image_inputs, input.name, &ImageInput::name);
    if (image != model.image_inputs.end()) write_image(text, *image);
  }
  const TensorOfId heads = heads_among(model, outputs);
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Value& output = cut.values[cut.outputs[index]];
    const auto head = std::ranges::find(heads, output.name, &TensorOfId::value_type::second);
    if (can_have_section(output))
      write_tensor(text, output, head == heads.end() ? concat("output-", index) : head->first, "output");
  }
  return text;
}

}  // namespace sinew
