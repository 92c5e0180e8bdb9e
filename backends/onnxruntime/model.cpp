#include "backends/onnxruntime/model.h"

#include <glib.h>

#include <algorithm>
#include <cstddef>

#include "core/base/file.h"
#include "core/ops/element_type.h"

namespace sinew::onnxruntime {
namespace {

using SessionOptions = Owned<OrtSessionOptions, &OrtApi::ReleaseSessionOptions>;

/// Calls `get(allocator, &text)`, and frees the text that it gives.
template <typename Get>
std::string text_from(Get get) {
  OrtAllocator* allocator = nullptr;
  check(api().GetAllocatorWithDefaultOptions(&allocator));
  char* text = nullptr;
  check(get(allocator, &text));
  std::string copy = text;
  check(api().AllocatorFree(allocator, text));
  return copy;
}

SessionOptions session_options(const Provider& provider, const Options& config) {
  SessionOptions options;
  check(api().CreateSessionOptions(options.receive()));
  check(api().SetIntraOpNumThreads(options.get(), provider.threads));
  for (const auto& [key, value] : config)
    check(api().AddSessionConfigEntry(options.get(), key.c_str(), value.c_str()));
  provider.add_to(options.get());
  return options;
}

TensorType type_of(const OrtValue* value) {
  Owned<OrtTensorTypeAndShapeInfo, &OrtApi::ReleaseTensorTypeAndShapeInfo> info;
  check(api().GetTensorTypeAndShape(value, info.receive()));
  ONNXTensorElementDataType element{};
  check(api().GetTensorElementType(info.get(), &element));
  const std::optional<DType> dtype = dtype_from_onnx(element);
  if (!dtype)
    fail(ErrorKind::Model, "an output holds ", onnx_element_name(element), " data, which Sinew lacks");
  size_t rank = 0;
  check(api().GetDimensionsCount(info.get(), &rank));
  std::vector<int64_t> sides(rank);
  check(api().GetDimensions(info.get(), sides.data(), rank));
  return {*dtype, Shape(sides)};
}

/// The text that one line of a profile has under this key, or nothing.
std::string argument_in(const char* event, const char* key) {
  g_auto(GStrv) parts = g_regex_split_simple(concat('"', key, R"re(" *: *"([^"]*)")re").c_str(), event,
                                             G_REGEX_RAW, GRegexMatchFlags{});
  return g_strv_length(parts) > 1 ? parts[1] : "";
}

}  // namespace

Memory host_memory() {
  Memory memory;
  check(api().CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, memory.receive()));
  return memory;
}

Memory cuda_memory(int device) {
  Memory memory;
  check(api().CreateMemoryInfo("Cuda", OrtDeviceAllocator, device, OrtMemTypeDefault, memory.receive()));
  return memory;
}

void Values::add(const Memory& memory, const TensorType& type, void* address) {
  const auto element = static_cast<ONNXTensorElementDataType>(onnx_element_type(type.dtype));
  check(api().CreateTensorWithDataAsOrtValue(memory.get(), address, type.bytes(), type.shape.begin(),
                                             type.shape.rank(), element, &values_.emplace_back()));
}

void Values::clear() {
  for (OrtValue* value : values_) api().ReleaseValue(value);
  values_.clear();
}

std::vector<Tensor> Values::to_tensors() const {
  std::vector<Tensor> tensors;
  for (OrtValue* value : values_) {
    const Tensor& copy = tensors.emplace_back(type_of(value));
    void* address = nullptr;
    check(api().GetTensorMutableData(value, &address));
    std::copy_n(static_cast<const std::byte*>(address), copy.bytes(), copy.data());
  }
  return tensors;
}

Model::Model(std::string_view onnx, const Provider& provider, const std::optional<std::string>& profile) {
  Options config{// Between inferences, the decoder and the sink need the cores.
                 {"session.force_spinning_stop", "1"},
                 // Without this, 8-bit sums overflow on processors that have AVX2 but no VNNI.
                 {"session.x64quantprecision", "1"},
                 // Without this, a product with quantised weights rounds its other factor to bytes too.
                 {"session.qdq_matmulnbits_accuracy_level", "1"}};
  std::vector<std::byte> compiled;
  if (g_file_test(provider.context_file.c_str(), G_FILE_TEST_EXISTS)) {
    compiled = read_file(provider.context_file);
    onnx = {reinterpret_cast<const char*>(compiled.data()), compiled.size()};
  } else if (!provider.context_file.empty()) {
    config.insert({{"ep.context_enable", "1"},
                   {"ep.context_embed_mode", "1"},
                   {"ep.context_file_path", provider.context_file}});
  }
  const SessionOptions options = session_options(provider, config);
  if (profile) check(api().EnableProfiling(options.get(), profile->c_str()));
  check(api().CreateSessionFromArray(library().environment, onnx.data(), onnx.size(), options.get(),
                                     session_.receive()));

  check(api().SessionGetInputCount(session_.get(), &input_count_));
  check(api().SessionGetOutputCount(session_.get(), &output_count_));
  for (size_t index = 0; index < input_count_ + output_count_; ++index) {
    names_.push_back(text_from([&](OrtAllocator* allocator, char** name) {
      return index < input_count_
                 ? api().SessionGetInputName(session_.get(), index, allocator, name)
                 : api().SessionGetOutputName(session_.get(), index - input_count_, allocator, name);
    }));
  }
  for (const std::string& name : names_) name_list_.push_back(name.c_str());
}

void Model::run(Values& inputs, Values& outputs) {
  check(api().Run(session_.get(), nullptr, name_list_.data(), inputs.data(), input_count_,
                  name_list_.data() + input_count_, output_count_, outputs.data()));
}

Placement Model::read_placement() {
  const std::vector<std::byte> profile = read_file(text_from([&](OrtAllocator* allocator, char** path) {
    return api().SessionEndProfiling(session_.get(), allocator, path);
  }));
  // ONNX Runtime does not escape the names of nodes, so a profile need not be valid JSON. It has a line for
  // each event.
  const std::string text(reinterpret_cast<const char*>(profile.data()), profile.size());
  Placement placement;
  g_auto(GStrv) events = g_strsplit(text.c_str(), "\n", -1);
  for (char** event = events; *event; ++event) {
    const std::string provider = argument_in(*event, "provider");
    placement.nodes += !provider.empty();
    if (short_name(provider) == "cpu") placement.on_cpu.push_back(argument_in(*event, "op_name"));
  }
  return placement;
}

}  // namespace sinew::onnxruntime
