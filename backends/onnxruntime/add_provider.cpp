// ONNX Runtime has four ways to add a provider to a session, and each provider has one of them.

#include <dlfcn.h>
#include <glib.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/onnxruntime/provider.h"

namespace sinew::onnxruntime {
namespace {

/// Options as the C API takes them.
struct OptionLists {
  explicit OptionLists(const Options& options) {
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

/// For a provider whose options are an object of their own.
template <typename T, void (*OrtApi::*release)(T*)>
Owned<T, release> make_options(OrtStatus* (*create)(T**),
                               OrtStatus* (*update)(T*, const char* const*, const char* const*, size_t),
                               const Options& options) {
  Owned<T, release> object;
  check(create(object.receive()));
  const OptionLists lists(options);
  check(update(object.get(), lists.keys.data(), lists.values.data(), options.size()));
  return object;
}

void add_cuda(const Provider& provider, OrtSessionOptions* session) {
  const auto options = make_options<OrtCUDAProviderOptionsV2, &OrtApi::ReleaseCUDAProviderOptions>(
      api().CreateCUDAProviderOptions, api().UpdateCUDAProviderOptions, provider.options);
  if (provider.stream)
    check(api().UpdateCUDAProviderOptionsWithValue(options.get(), "user_compute_stream", provider.stream));
  check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(session, options.get()));
}

void add_tensorrt(const Provider& provider, OrtSessionOptions* session) {
  const auto options = make_options<OrtTensorRTProviderOptionsV2, &OrtApi::ReleaseTensorRTProviderOptions>(
      api().CreateTensorRTProviderOptions, api().UpdateTensorRTProviderOptions, provider.options);
  if (provider.stream)
    check(
        api().UpdateTensorRTProviderOptionsWithValue(options.get(), "user_compute_stream", provider.stream));
  check(api().SessionOptionsAppendExecutionProvider_TensorRT_V2(session, options.get()));
  // What TensorRT refuses then stays on the GPU.
  if (!full_name("cuda").empty())
    add_cuda({.options = {{"device_id", concat(provider.cuda_device())}}, .stream = provider.stream},
             session);
}

void add_rocm(const Provider& provider, OrtSessionOptions* session) {
  const auto options = make_options<OrtROCMProviderOptions, &OrtApi::ReleaseROCMProviderOptions>(
      api().CreateROCMProviderOptions, api().UpdateROCMProviderOptions, provider.options);
  check(api().SessionOptionsAppendExecutionProvider_ROCM(session, options.get()));
}

void add_dnnl(const Provider& provider, OrtSessionOptions* session) {
  const auto options = make_options<OrtDnnlProviderOptions, &OrtApi::ReleaseDnnlProviderOptions>(
      api().CreateDnnlProviderOptions, api().UpdateDnnlProviderOptions, provider.options);
  check(api().SessionOptionsAppendExecutionProvider_Dnnl(session, options.get()));
}

void add_cann(const Provider& provider, OrtSessionOptions* session) {
  const auto options = make_options<OrtCANNProviderOptions, &OrtApi::ReleaseCANNProviderOptions>(
      api().CreateCANNProviderOptions, api().UpdateCANNProviderOptions, provider.options);
  check(api().SessionOptionsAppendExecutionProvider_CANN(session, options.get()));
}

void require_no_options(const Provider& provider, OrtSessionOptions* = nullptr) {
  if (provider.options.empty()) return;
  fail(ErrorKind::Settings, "the ", provider.name, " provider takes no options, such as ",
       provider.options.begin()->first);
}

std::string stem_of(const Provider& provider) {
  const std::string name = full_name(provider.name);
  return name.substr(0, name.rfind("ExecutionProvider"));
}

/// These have a function outside the API's table, which takes one flag at most.
void add_by_own_function(const Provider& provider, OrtSessionOptions* session) {
  require_no_options(provider);
  const std::string symbol = "OrtSessionOptionsAppendExecutionProvider_" + stem_of(provider);
  void* add = dlsym(library().handle, symbol.c_str());
  if (!add) fail(ErrorKind::Device, library().path, " lacks ", symbol);
  check(reinterpret_cast<OrtStatus* (*)(OrtSessionOptions*, int)>(add)(session, 0));
}

void add_by_name(const Provider& provider, OrtSessionOptions* session) {
  // Full names are taken from 1.22 on.
  const std::string stem = provider.name == "xnnpack" ? "XNNPACK" : stem_of(provider);
  const std::string name = library().api_version >= 22 ? full_name(provider.name) : stem;
  const OptionLists lists(provider.options);
  check(api().SessionOptionsAppendExecutionProvider(session, name.c_str(), lists.keys.data(),
                                                    lists.values.data(), lists.keys.size()));
}

#if ORT_API_VERSION >= 22
std::vector<const OrtEpDevice*> all_devices() {
  const OrtEpDevice* const* devices = nullptr;
  size_t count = 0;
  check(api().GetEpDevices(library().environment, &devices, &count));
  return {devices, devices + count};
}

/// The first device that the plugin offers. A process can register each plugin only once.
const OrtEpDevice* device_of_plugin(const Provider& provider) {
  static std::mutex mutex;
  static std::map<std::string, const OrtEpDevice*> registered;
  const std::lock_guard lock(mutex);
  if (!registered.contains(provider.plugin)) {
    const std::vector<const OrtEpDevice*> before = all_devices();
    // ONNX Runtime would take a relative path to start in its own folder.
    g_autofree char* path = g_canonicalize_filename(provider.plugin.c_str(), nullptr);
    check(api().RegisterExecutionProviderLibrary(library().environment, provider.name.c_str(), path));
    std::vector<const OrtEpDevice*> added = all_devices();
    std::erase_if(added, [&](const OrtEpDevice* device) { return std::ranges::count(before, device) > 0; });
    registered[provider.plugin] = added.empty() ? nullptr : added.front();
  }
  if (!registered[provider.plugin]) fail(ErrorKind::Device, provider.plugin, " finds no device");
  return registered[provider.plugin];
}
#endif

void add_plugin(const Provider& provider, [[maybe_unused]] OrtSessionOptions* session) {
#if ORT_API_VERSION >= 22
  if (library().api_version >= 22) {
    const OrtEpDevice* device = device_of_plugin(provider);
    const OptionLists lists(provider.options);
    return check(api().SessionOptionsAppendExecutionProvider_V2(session, library().environment, &device, 1,
                                                                lists.keys.data(), lists.values.data(),
                                                                lists.keys.size()));
  }
#endif
  fail(ErrorKind::Device, provider.plugin,
       " needs ONNX Runtime 1.22 or later, and a Sinew built with its header");
}

constexpr std::pair<std::string_view, void (*)(const Provider&, OrtSessionOptions*)> kOwnWays[] = {
    {"acl", add_by_own_function},
    {"armnn", add_by_own_function},
    {"cann", add_cann},
    {"cpu", require_no_options},
    {"cuda", add_cuda},
    {"dnnl", add_dnnl},
    {"migraphx", add_by_own_function},
    {"rknpu", add_by_own_function},
    {"rocm", add_rocm},
    {"tensorrt", add_tensorrt},
    {"vsinpu", add_by_own_function},
};

}  // namespace

void Provider::add_to(OrtSessionOptions* session) const {
  if (!plugin.empty()) return add_plugin(*this, session);
  const auto* own = std::ranges::find(kOwnWays, name, [](const auto& row) { return row.first; });
  own == std::end(kOwnWays) ? add_by_name(*this, session) : own->second(*this, session);
}

}  // namespace sinew::onnxruntime
