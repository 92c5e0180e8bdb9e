#include "core/pose/model_info.h"

#include <glib.h>

#include <algorithm>
#include <cmath>

#include "core/base/file.h"
#include "core/pose/skeletons.h"

namespace sinew {
namespace {

using Keys = std::span<const std::string_view>;
constexpr std::string_view kGeneralKeys[] = {"version", "group-id", "family",     "skeleton",
                                             "joints",  "bones",    "activation", "min-score",
                                             "outputs", "labels",   "labels-file"};
constexpr std::string_view kOutputKeys[] = {"id", "group-id", "type", "dims", "dims-order", "dir"};
constexpr std::string_view kInputKeys[] = {"id",     "group-id", "type", "dims",      "dims-order",
                                           "dir",    "ranges",   "mean", "std",       "channel-order",
                                           "layout", "size",     "fit",  "placement", "filter",
                                           "border", "fill"};

std::string read_text(const std::string& path) {
  const std::vector<std::byte> bytes = read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void check_keys(const IniSection& section, Keys known) {
  for (const IniEntry& entry : section.entries) {
    if (std::find(known.begin(), known.end(), entry.key) != known.end()) continue;
    entry.reject("unknown key; [", section.name, "] takes ", join(known));
  }
}

void check_dims(const IniEntry& entry, const Shape& shape) {
  const std::vector<float> dims = entry.numbers();
  const auto agree = [](float stated, int64_t side) {
    return stated < 0 || side < 0 || stated == static_cast<float>(side);
  };
  if (shape.rank() > 0 && !std::equal(dims.begin(), dims.end(), shape.begin(), shape.end(), agree)) {
    entry.reject("the model has ", shape);
  }
}

/// A file that contradicts the model was written for another one.
void check_tensor(const IniSection& section, const Graph& model) {
  const ValueId id = model.find(section.name);
  if (id == kAbsent) {
    std::vector<std::string> names;
    for (const auto* ends : {&model.inputs, &model.outputs}) {
      for (const ValueId end : *ends) names.push_back(model.values[end].name);
    }
    fail(section.place, ": the model has no tensor '", section.name, "'; its inputs and outputs are ",
         join(names));
  }
  const Value& value = model.values[id];
  const bool is_input = std::count(model.inputs.begin(), model.inputs.end(), id) > 0;
  check_keys(section, is_input ? Keys(kInputKeys) : Keys(kOutputKeys));
  if (const auto* dir = section.find("dir"); dir && (dir->choice({"input", "output"}) == 0) != is_input) {
    dir->reject("the tensor is ", is_input ? "an input" : "not an input");
  }
  if (const auto* dims = section.find("dims")) check_dims(*dims, value.type.shape);
  if (const auto* order = section.find("dims-order")) order->choice({"row-major"});
  const DType stored = value.quantization ? value.quantization->stored : value.type.dtype;
  if (const auto* type = section.find("type");
      type && is_input && g_ascii_strcasecmp(type->value.c_str(), concat(stored).c_str()) != 0) {
    type->reject("the model has ", stored);
  }
}

std::array<float, 3> per_channel(const IniEntry& entry) {
  const std::vector<float> values = entry.numbers();
  if (values.size() == 1) return {values[0], values[0], values[0]};
  if (values.size() != 3) entry.reject("expected one number or three, with decimal points");
  return {values[0], values[1], values[2]};
}

float number_within(const IniEntry& entry, float low, float high) {
  const std::vector<float> values = entry.numbers();
  if (values.size() != 1 || values[0] < low || values[0] > high)
    entry.reject("expected a number from ", low, " to ", high);
  return values[0];
}

/// Each pair is what levels 0 and 255 become.
void apply_ranges(const IniEntry& entry, Sampling& sampling) {
  const std::vector<float> ends = entry.numbers(",;");
  if ((ends.size() != 2 && ends.size() != 6) || split_list(entry.value, ";").size() * 2 != ends.size()) {
    entry.reject("expected MIN,MAX, or three such pairs with semicolons between");
  }
  for (size_t channel = 0; channel < 3; ++channel) {
    const float low = ends[channel * 2 % ends.size()];
    const float high = ends[channel * 2 % ends.size() + 1];
    sampling.std[channel] = 255 / (high - low);
    if (!std::isnormal(sampling.std[channel])) entry.reject("a range cannot be empty");
    sampling.mean[channel] = -low * sampling.std[channel];
  }
}

void apply_normalisation(const IniSection& section, Sampling& sampling) {
  const auto* mean = section.find("mean");
  const auto* deviation = section.find("std");
  if (const auto* ranges = section.find("ranges")) {
    if (mean || deviation) ranges->reject("give either ranges, or mean and std");
    apply_ranges(*ranges, sampling);
  }
  if (!mean && !deviation) return;
  sampling.mean = mean ? per_channel(*mean) : Sampling{}.mean;
  sampling.std = deviation ? per_channel(*deviation) : Sampling{}.std;
  for (const float divisor : sampling.std) {
    if (!std::isnormal(divisor)) deviation->reject("cannot divide by zero");
  }
}

void apply_size(const IniEntry& entry, float width, float height, ImageInput& input) {
  if (width != std::floor(width) || height != std::floor(height)) entry.reject("expected whole numbers");
  try {
    input.default_size = input.size_for({}, Size{static_cast<int>(width), static_cast<int>(height)});
  } catch (const Error& error) {
    entry.reject(error.what());
  }
}

void apply_sizes(const IniSection& section, ImageInput& input) {
  if (const auto* dims = section.find("dims")) {
    const std::vector<float> sides = dims->numbers();
    const size_t height = input.channels_first ? 2 : 1;
    if (sides.size() == 4 && sides[height] > 0 && sides[height + 1] > 0)
      apply_size(*dims, sides[height + 1], sides[height], input);
  }
  if (const auto* size = section.find("size")) {
    const std::vector<float> sides = size->numbers("xX");
    if (sides.size() != 2) size->reject("expected WIDTHxHEIGHT");
    apply_size(*size, sides[0], sides[1], input);
  }
}

/// The choices are in the order of the enumeration.
template <typename Enum>
void apply_choice(const IniSection& section, std::string_view key,
                  std::initializer_list<std::string_view> choices, Enum& target) {
  if (const auto* entry = section.find(key)) target = static_cast<Enum>(entry->choice(choices));
}

int joint_index(const IniEntry& entry, const Skeleton& skeleton, const std::string& joint) {
  const auto named = std::find(skeleton.joints.begin(), skeleton.joints.end(), joint);
  if (named != skeleton.joints.end()) return static_cast<int>(named - skeleton.joints.begin());
  guint64 index = 0;
  if (!g_ascii_string_to_unsigned(joint.c_str(), 10, 0, skeleton.joints.size() - 1, &index, nullptr)) {
    entry.reject("there is no joint '", joint, "'");
  }
  return static_cast<int>(index);
}

std::vector<Bone> read_bones(const IniEntry& entry, const Skeleton& skeleton) {
  std::vector<Bone> bones;
  for (const std::string& chain : split_list(entry.value)) {
    const std::vector<std::string> joints = split_list(chain, "-");
    if (joints.size() < 2) entry.reject("'", chain, "' is not a chain of joints, such as hip-knee-ankle");
    for (size_t i = 1; i < joints.size(); ++i) {
      bones.push_back({joint_index(entry, skeleton, joints[i - 1]), joint_index(entry, skeleton, joints[i])});
    }
  }
  return bones;
}

std::shared_ptr<const Skeleton> read_skeleton(const IniSection& section, Skeleton skeleton) {
  const auto* name = section.find("skeleton");
  if (const auto* joints = section.find("joints")) {
    skeleton = {.joints = split_list(joints->value)};
    if (skeleton.joints.empty()) joints->reject("expected the joints' names");
    skeleton.name = name ? name->value : concat("custom-", skeleton.joints.size());
  } else if (name) {
    const auto known = find_skeleton(name->value);
    if (!known) name->reject("expected one of ", join(skeleton_names()), ", or else a list in joints=");
    skeleton = *known;
  }
  if (const auto* bones = section.find("bones")) skeleton.bones = read_bones(*bones, skeleton);
  return std::make_shared<Skeleton>(std::move(skeleton));
}

std::vector<std::string> read_labels(const IniEntry& entry, const std::string& info_path) {
  if (entry.value.find('/') != std::string::npos)
    entry.reject("expected the name of a file in the same folder");
  const std::string path = info_path.substr(0, info_path.rfind('/') + 1) + entry.value;
  try {
    std::vector<std::string> labels = text_lines(read_text(path), path);
    while (!labels.empty() && labels.back().empty()) labels.pop_back();
    return labels;
  } catch (const Error& error) {
    entry.reject(error.what());
  }
}

}  // namespace

ModelInfo::ModelInfo(std::string_view content, const std::string& path, const Graph& model) : path_(path) {
  for (IniSection& section : parse_ini(content, path)) {
    const bool general = g_ascii_strcasecmp(section.name.c_str(), "modelinfo") == 0;
    if (general ? !general_.name.empty() : section_of(section.name) != nullptr) {
      fail(section.place, ": [", section.name, "] is there twice");
    }
    if (general) {
      check_keys(section, kGeneralKeys);
      general_ = std::move(section);
    } else {
      check_tensor(section, model);
      tensors_.push_back(std::move(section));
    }
  }
  if (general_.name.empty() && tensors_.empty()) fail(path, " is empty; fill it in, or remove it");
  if (const auto* version = general_.find("version");
      version && version->value != "1" && !version->value.starts_with("1.")) {
    version->reject("only version 1 is known");
  }
  if (const auto* outputs = general_.find("outputs")) {
    if (split_list(outputs->value).empty()) outputs->reject("expected the tensors' names");
    for (const std::string& name : split_list(outputs->value)) {
      if (model.find(name) == kAbsent) outputs->reject("the model has no tensor '", name, "'");
    }
  }
}

ModelInfo ModelInfo::beside(const Graph& model) {
  const size_t dot = model.path.find_last_of("./");
  const bool has_extension = dot != std::string::npos && model.path[dot] == '.';
  for (const std::string& stem : {model.path, has_extension ? model.path.substr(0, dot) : model.path}) {
    const std::string path = stem + ".modelinfo";
    if (g_file_test(path.c_str(), G_FILE_TEST_EXISTS)) return {read_text(path), path, model};
  }
  return {};
}

const IniSection* ModelInfo::section_of(const std::string& tensor) const {
  const auto found = std::find_if(tensors_.begin(), tensors_.end(),
                                  [&](const IniSection& section) { return section.name == tensor; });
  return found == tensors_.end() ? nullptr : &*found;
}

std::map<std::string, std::string> ModelInfo::tensor_of_id() const {
  std::map<std::string, std::string> tensors;
  for (const IniSection& section : tensors_) {
    if (const auto* id = section.find("id")) tensors[id->value] = section.name;
  }
  return tensors;
}

std::optional<bool> ModelInfo::channels_first(const std::string& input) const {
  const IniSection* section = section_of(input);
  const IniEntry* layout = section ? section->find("layout") : nullptr;
  if (!layout) return std::nullopt;
  return layout->choice({"nchw", "nhwc"}) == 0;
}

void ModelInfo::apply(ImageInput& input) const {
  const IniSection* section = section_of(input.name);
  if (!section) return;
  apply_normalisation(*section, input.sampling);
  apply_sizes(*section, input);
  apply_choice(*section, "channel-order", {"rgb", "bgr"}, input.sampling.order);
  apply_choice(*section, "fit", {"letterbox", "stretch", "crop"}, input.fit);
  apply_choice(*section, "placement", {"centre", "top-left"}, input.placement);
  apply_choice(*section, "filter", {"bilinear", "area", "nearest"}, input.sampling.filter);
  apply_choice(*section, "border", {"fill", "replicate"}, input.sampling.border);
  if (const auto* fill = section->find("fill")) input.sampling.fill_level = number_within(*fill, 0, 255);
}

void ModelInfo::apply(ModelDescription& description) const {
  if (description.skeleton) description.skeleton = read_skeleton(general_, *description.skeleton);
  apply_choice(general_, "activation", {"none", "sigmoid"}, description.settings.logits);
  if (const auto* score = general_.find("min-score"))
    description.settings.min_score = number_within(*score, 0, 1);
  if (const auto* outputs = general_.find("outputs"))
    description.default_outputs = split_list(outputs->value);
  if (const auto* labels = general_.find("labels")) description.labels = split_list(labels->value);
  if (const auto* file = general_.find("labels-file")) description.labels = read_labels(*file, path_);
}

}  // namespace sinew
