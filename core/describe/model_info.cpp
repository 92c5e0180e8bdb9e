#include "core/describe/model_info.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/describe/skeleton_keys.h"

namespace sinew {
namespace {

using Keys = std::span<const std::string_view>;
constexpr std::string_view kGeneralKeys[] = {"version", "group-id", "family",     "skeleton",
                                             "joints",  "bones",    "activation", "min-score",
                                             "outputs", "labels",   "labels-file"};
constexpr std::string_view kOutputKeys[] = {"id", "group-id", "type", "dims", "dims-order", "dir", "caps"};
constexpr std::string_view kInputKeys[] = {"id",     "group-id", "type", "dims",      "dims-order",
                                           "dir",    "ranges",   "mean", "std",       "channel-order",
                                           "layout", "size",     "fit",  "placement", "filter",
                                           "border", "fill",     "caps"};

std::string read_text(const std::string& path) {
  std::string text;
  read_file(path, [&](size_t size) {
    if (size > kMaxModelInfoBytes)
      fail(path, " has ", size, " bytes, over the limit of ", kMaxModelInfoBytes, " for such a file");
    text.resize(size);
    return reinterpret_cast<std::byte*>(text.data());
  });
  return decode_text(std::move(text), path);
}

/// A file may name as many tensors as the model has, too many for Graph::find.
using TensorIndex = std::unordered_map<std::string_view, ValueId>;

TensorIndex index_tensors(const Graph& model) {
  TensorIndex index;
  for (ValueId id = 0; id < std::ssize(model.values); ++id) index.emplace(model.values[id].name, id);
  return index;
}

/// Whether that many letters added, dropped, changed or swapped with their neighbour make one word the other.
bool within_typos(std::string_view a, std::string_view b, int typos) {
  const size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  if (a.empty() || b.empty()) return std::ssize(a) + std::ssize(b) <= typos;
  if (typos == 0) return false;
  const auto after = [&](size_t of_a, size_t of_b) {
    return within_typos(a.substr(of_a), b.substr(of_b), typos - 1);
  };
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return after(1, 0) || after(0, 1) || after(1, 1) || (swapped && after(2, 2));
}

/// Whether it is a key of any section, perhaps misspelt.
bool resembles_a_key(std::string_view word) {
  constexpr size_t kShortKey = 4;
  const auto resembles = [&](std::string_view key) {
    return within_typos(word, key, key.size() > kShortKey ? 2 : 1);
  };
  return std::ranges::any_of(kGeneralKeys, resembles) || std::ranges::any_of(kInputKeys, resembles);
}

/// The format is GStreamer's and grows, so a key that is nothing like a known one is passed over.
void check_keys(const IniSection& section, Keys known) {
  for (const IniEntry& entry : section.entries) {
    if (std::find(known.begin(), known.end(), entry.key) != known.end()) continue;
    const bool is_word = entry.key.find_first_not_of(G_CSET_a_2_z G_CSET_DIGITS "-.") == std::string::npos;
    if (!is_word || resembles_a_key(entry.key))
      entry.reject("unknown key; [", excerpt(section.name), "] takes ", join(known));
    g_log("Sinew", G_LOG_LEVEL_MESSAGE, "%s: the key %s is not known, and has no effect", entry.place.c_str(),
          excerpt(entry.key).c_str());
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
void check_tensor(const IniSection& section, const Graph& model, const TensorIndex& index) {
  const auto found = index.find(section.name);
  if (found == index.end()) {
    std::vector<std::string> names;
    for (const auto* ends : {&model.inputs, &model.outputs}) {
      for (const ValueId end : *ends) names.push_back(model.values[end].name);
    }
    fail(section.place, ": the model has no tensor '", excerpt(section.name),
         "'; its inputs and outputs are ", join(names));
  }
  const ValueId id = found->second;
  const Value& value = model.values[id];
  const bool is_input = std::count(model.inputs.begin(), model.inputs.end(), id) > 0;
  check_keys(section, is_input ? Keys(kInputKeys) : Keys(kOutputKeys));
  if (const auto* dir = section.find("dir"); dir && (dir->choice({"input", "output"}) == 0) != is_input) {
    dir->reject("the tensor is ", is_input ? "an input" : "not an input");
  }
  if (const auto* dims = section.find("dims")) check_dims(*dims, value.type.shape);
  // GStreamer's elements only pass this on as a label. The data lies as the model has it, with either.
  if (const auto* order = section.find("dims-order")) order->choice({"row-major", "col-major"});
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
    entry.reject("expected one number from ", low, " to ", high, ", with a decimal point");
  return values[0];
}

/// Each pair is what levels 0 and 255 become.
void apply_ranges(const IniEntry& entry, Sampling& sampling) {
  const std::vector<std::string> pairs = entry.names(";");
  for (size_t channel = 0; channel < 3; ++channel) {
    IniEntry pair = entry;
    if (pairs.size() == 3) pair.value = pairs[channel];
    const std::vector<float> ends = pair.numbers(",;");
    if (ends.size() != 2 || (pairs.size() != 1 && pairs.size() != 3))
      entry.reject("expected MIN,MAX with decimal points, or three such pairs with semicolons between");
    const float low = ends[0];
    const float high = ends[1];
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

/// From version 1.1, GStreamer states the order of the channels as a video format, such as `BGRP`.
void apply_caps(const IniEntry& caps, Sampling& sampling) {
  const auto has_format = [&](const char* order) {
    const std::string pattern = concat(R"(\bformat\s*=\s*(\(\w+\)\s*)?"?)", order);
    return g_regex_match_simple(pattern.c_str(), caps.value.c_str(), {}, {});
  };
  if (has_format("RGB")) sampling.order = ChannelOrder::Rgb;
  if (has_format("BGR")) sampling.order = ChannelOrder::Bgr;
}

/// The choices are in the order of the enumeration.
template <typename Enum>
void apply_choice(const IniSection& section, std::string_view key,
                  std::initializer_list<std::string_view> choices, Enum& target) {
  if (const auto* entry = section.find(key)) target = static_cast<Enum>(entry->choice(choices));
}

void check_general(const IniSection& section, const TensorIndex& index) {
  check_keys(section, kGeneralKeys);
  if (const auto* version = section.find("version");
      version && version->value != "1" && !version->value.starts_with("1.")) {
    version->reject("only version 1 is known");
  }
  const auto* outputs = section.find("outputs");
  if (!outputs) return;
  const std::vector<std::string> names = outputs->names(",");
  if (names.empty()) outputs->reject("expected the tensors' names");
  for (const std::string& name : names) {
    if (!index.contains(name)) outputs->reject("the model has no tensor '", excerpt(name), "'");
  }
}

std::vector<std::string> without_repeats(std::vector<std::string> names) {
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

std::vector<std::string> read_labels(const IniEntry& entry, const std::string& info_path) {
  if (entry.value.find('/') != std::string::npos)
    entry.reject("expected the name of a file in the same folder");
  const std::string path = info_path.substr(0, info_path.rfind('/') + 1) + entry.value;
  try {
    std::vector<std::string> labels;
    for_each_line(read_text(path), [&](size_t number, std::string_view line) {
      if (number > kMaxListItems) fail(path, " is over the limit of ", kMaxListItems, " lines");
      labels.emplace_back(line);
    });
    while (!labels.empty() && labels.back().empty()) labels.pop_back();
    return labels;
  } catch (const Error& error) {
    entry.reject(error.what());
  }
}

}  // namespace

ModelInfo::ModelInfo(std::string_view content, const std::string& path, const Graph& model) : path_(path) {
  const TensorIndex index = index_tensors(model);
  for_each_section(content, path, [&](IniSection section) {
    const bool general = g_ascii_strcasecmp(section.name.c_str(), "modelinfo") == 0;
    if (general ? !general_.name.empty() : tensors_.contains(section.name)) {
      fail(section.place, ": [", excerpt(section.name), "] is there twice");
    }
    if (general) {
      check_general(section, index);
      general_ = std::move(section);
    } else {
      check_tensor(section, model, index);
      add_tensor(section);
    }
  });
  if (general_.name.empty() && tensors_.empty()) fail(path, " is empty; fill it in, or remove it");
}

void ModelInfo::add_tensor(const IniSection& section) {
  if (const auto* id = section.find("id")) {
    if (const auto earlier = tensor_of_id_.find(id->value); earlier != tensor_of_id_.end()) {
      g_log("Sinew", G_LOG_LEVEL_WARNING, "%s: id=%s replaces the same id at %s", id->place.c_str(),
            excerpt(id->value).c_str(), tensors_.at(earlier->second).find("id")->place.c_str());
    }
    tensor_of_id_[id->value] = section.name;
  }
  tensors_.emplace(section.name, section);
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
  const auto found = tensors_.find(tensor);
  return found == tensors_.end() ? nullptr : &found->second;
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
  if (const auto* caps = section->find("caps")) apply_caps(*caps, input.sampling);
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
    description.default_outputs = without_repeats(outputs->names(","));
  if (const auto* labels = general_.find("labels")) description.labels = labels->items(labels->separator());
  if (const auto* file = general_.find("labels-file")) description.labels = read_labels(*file, path_);
}

}  // namespace sinew
