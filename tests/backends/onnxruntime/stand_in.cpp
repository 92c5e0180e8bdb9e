#include "tests/backends/onnxruntime/stand_in.h"

#include <dlfcn.h>
#include <glib.h>
#include <onnxruntime_c_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <list>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "backends/cuda/api.h"
#include "core/base/file.h"
#include "core/ops/element_type.h"

namespace sinew::stand_in {
namespace {

using Options = std::map<std::string, std::string>;

struct Provider {
  std::string name;
  Options options;
  void* stream = nullptr;
};

const OrtApiBase& real_base() {
  static const OrtApiBase* const kBase = [] {
    for (const auto& entry : std::filesystem::directory_iterator(SINEW_REAL_ONNXRUNTIME)) {
      if (!entry.path().filename().string().starts_with("libonnxruntime.so")) continue;
      void* library = dlopen(entry.path().c_str(), RTLD_NOW | RTLD_LOCAL);
      return reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"))();
    }
    fail("there is no library in " SINEW_REAL_ONNXRUNTIME);
  }();
  return *kBase;
}

const OrtApi& real() { return *real_base().GetApi(ORT_API_VERSION); }

void check(OrtStatus* status) {
  if (status) fail(real().GetErrorMessage(status));
}

void check(cuda::Result result) {
  if (result != cuda::kSuccess) fail("the driver answers ", static_cast<int>(result));
}

std::string text_in(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// What has been asked of the session that this thread is about to load.
thread_local Provider next_provider;
thread_local Options next_config;

std::mutex mutex;
std::map<const OrtSession*, Provider> sessions;

Provider provider_of(const OrtSession* session) {
  const std::lock_guard lock(mutex);
  return sessions.at(session);
}

// Providers

OrtStatus* append(const std::string& name, Provider provider) {
  const std::lock_guard lock(mutex);
  providers().options[provider.name = name] = provider.options;
  if (next_provider.name.empty()) next_provider = provider;
  return nullptr;
}

/// The functions for one type of options.
template <typename T>
struct OptionsOf {
  static OrtStatus* create(T** made) noexcept {
    *made = reinterpret_cast<T*>(new Provider);
    return nullptr;
  }
  static OrtStatus* update(T* own, const char* const* keys, const char* const* values,
                           size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) reinterpret_cast<Provider*>(own)->options[keys[i]] = values[i];
    return nullptr;
  }
  static OrtStatus* set(T* own, const char* key, void* value) noexcept {
    if (key == std::string_view("user_compute_stream")) reinterpret_cast<Provider*>(own)->stream = value;
    return nullptr;
  }
  static OrtStatus* add(OrtSessionOptions*, const T* own) noexcept {
    return append(std::is_same_v<T, OrtCUDAProviderOptionsV2> ? "CUDA" : "Tensorrt",
                  *reinterpret_cast<const Provider*>(own));
  }
  static void release(T* own) { delete reinterpret_cast<Provider*>(own); }
};

OrtStatus* add_by_name(OrtSessionOptions*, const char*, const char* const* keys, const char* const* values,
                       size_t count) noexcept {
  Provider provider;
  OptionsOf<Provider>::update(&provider, keys, values, count);
  return append("QNN", provider);
}

OrtStatus* list_providers(char*** names, int* count) noexcept {
  static std::array kNames{"TensorrtExecutionProvider", "CUDAExecutionProvider", "QNNExecutionProvider",
                           "CPUExecutionProvider"};
  *names = const_cast<char**>(kNames.data());
  *count = kNames.size();
  return nullptr;
}

// Sessions

OrtStatus* add_config(OrtSessionOptions* options, const char* key, const char* value) noexcept {
  next_config[key] = value;
  return std::string_view(key).starts_with("ep.") ? nullptr
                                                  : real().AddSessionConfigEntry(options, key, value);
}

/// An engine is the model's own bytes. False if the cached one is damaged.
bool build(const Provider& provider, const Options& config, std::string_view model) {
  if (provider.options.contains("trt_engine_cache_path")) {
    const std::string engine = provider.options.at("trt_engine_cache_path") + "/model.engine";
    if (std::filesystem::exists(engine)) return text_in(engine) == model;
    write_file_atomically(engine, model);
    ++providers().builds;
  }
  if (config.contains("ep.context_enable")) {
    write_file_atomically(config.at("ep.context_file_path"), model);
    ++providers().builds;
  }
  return true;
}

OrtStatus* load(const OrtEnv* environment, const void* model, size_t bytes, const OrtSessionOptions* options,
                OrtSession** session) noexcept {
  const Provider provider = std::exchange(next_provider, {});
  ++providers().loads;
  while (providers().is_slow) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (!build(provider, std::exchange(next_config, {}), {static_cast<const char*>(model), bytes}))
    return real().CreateStatus(ORT_EP_FAIL, "could not deserialize engine from cache");
  OrtStatus* status = real().CreateSessionFromArray(environment, model, bytes, options, session);
  const std::lock_guard lock(mutex);
  if (!status) sessions[*session] = provider;
  return status;
}

OrtStatus* end_profile(OrtSession* session, OrtAllocator* allocator, char** path) noexcept {
  if (OrtStatus* status = real().SessionEndProfiling(session, allocator, path)) return status;
  std::ifstream profile(*path);
  std::string changed;
  for (std::string event; std::getline(profile, event); changed += event + "\n") {
    const auto is_named = [&](const std::string& op) {
      return event.find('"' + op + '"') != std::string::npos;
    };
    const size_t at = event.find("CPUExecutionProvider");
    if (at != std::string::npos && std::ranges::none_of(providers().refused, is_named))
      event.replace(at, 3, provider_of(session).name);
  }
  write_file_atomically(*path, changed);
  return nullptr;
}

// Device memory

bool is_on_device(const OrtValue* value) {
  if (!value) return false;
  const OrtMemoryInfo* memory = nullptr;
  const char* name = nullptr;
  check(real().GetTensorMemoryInfo(value, &memory));
  check(real().MemoryInfoGetName(memory, &name));
  return name == std::string_view("Cuda");
}

/// A tensor in device memory, and its twin on the host.
class Mirror {
 public:
  explicit Mirror(const OrtValue* on_device) {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    check(real().GetTensorTypeAndShape(on_device, &info));
    ONNXTensorElementDataType element{};
    size_t rank = 0;
    check(real().GetTensorElementType(info, &element));
    check(real().GetDimensionsCount(info, &rank));
    std::vector<int64_t> sides(rank);
    check(real().GetDimensions(info, sides.data(), rank));
    real().ReleaseTensorTypeAndShapeInfo(info);
    bytes_ = TensorType{dtype_from_onnx(element).value(), Shape(sides)}.bytes();

    OrtAllocator* allocator = nullptr;
    check(real().GetAllocatorWithDefaultOptions(&allocator));
    check(real().CreateTensorAsOrtValue(allocator, sides.data(), rank, element, &twin));
    check(real().GetTensorMutableData(twin, &host_.host));
    check(real().GetTensorMutableData(const_cast<OrtValue*>(on_device),
                                      reinterpret_cast<void**>(&device_.device)));
  }
  Mirror(const Mirror&) = delete;
  ~Mirror() { real().ReleaseValue(twin); }

  void copy(bool to_device, void* stream) const {
    const cuda::Copy2d copy{to_device ? host_ : device_, to_device ? device_ : host_, bytes_, 1};
    CUctx_st* primary = nullptr;
    check(cuda::api().cuDevicePrimaryCtxRetain(&primary, 0));
    check(cuda::api().cuCtxPushCurrent_v2(primary));
    check(cuda::api().cuMemcpy2DAsync_v2(&copy, static_cast<CUstream_st*>(stream)));
    check(cuda::api().cuCtxPopCurrent_v2(&primary));
    check(cuda::api().cuDevicePrimaryCtxRelease(0));
  }

  OrtValue* twin = nullptr;

 private:
  size_t bytes_ = 0;
  cuda::Copy2d::Side host_{.memory = cuda::kMemoryHost};
  cuda::Copy2d::Side device_{.memory = cuda::kMemoryDevice};
};

OrtStatus* run(OrtSession* session, const OrtRunOptions* options, const char* const* input_names,
               const OrtValue* const* given, size_t input_count, const char* const* output_names,
               size_t output_count, OrtValue** wanted) noexcept try {
  if (input_count == 0 || !is_on_device(given[0]))
    return real().Run(session, options, input_names, given, input_count, output_names, output_count, wanted);
  void* stream = provider_of(session).stream;
  if (!stream) fail("tensors in device memory need the caller's stream");
  std::list<Mirror> sources;
  std::list<Mirror> targets;
  std::vector<OrtValue*> inputs;
  std::vector<OrtValue*> outputs;
  for (const OrtValue* value : std::span(given, input_count))
    inputs.push_back(sources.emplace_back(value).twin);
  for (const OrtValue* value : std::span(wanted, output_count))
    outputs.push_back(value ? targets.emplace_back(value).twin : nullptr);

  for (const Mirror& source : sources) source.copy(false, stream);
  check(real().Run(session, options, input_names, inputs.data(), input_count, output_names, output_count,
                   targets.empty() ? wanted : outputs.data()));
  for (const Mirror& target : targets) target.copy(true, stream);
  ++providers().runs_in_device_memory;
  return nullptr;
} catch (const Error& error) {
  return real().CreateStatus(ORT_EP_FAIL, error.what());
}

OrtApi make_api() {
  using Cuda = OptionsOf<OrtCUDAProviderOptionsV2>;
  using TensorRt = OptionsOf<OrtTensorRTProviderOptionsV2>;
  OrtApi api = real();
  api.GetAvailableProviders = list_providers;
  api.ReleaseAvailableProviders = [](char**, int) noexcept -> OrtStatus* { return nullptr; };
  api.CreateCUDAProviderOptions = Cuda::create;
  api.UpdateCUDAProviderOptions = Cuda::update;
  api.UpdateCUDAProviderOptionsWithValue = Cuda::set;
  api.SessionOptionsAppendExecutionProvider_CUDA_V2 = Cuda::add;
  api.ReleaseCUDAProviderOptions = Cuda::release;
  api.CreateTensorRTProviderOptions = TensorRt::create;
  api.UpdateTensorRTProviderOptions = TensorRt::update;
  api.UpdateTensorRTProviderOptionsWithValue = TensorRt::set;
  api.SessionOptionsAppendExecutionProvider_TensorRT_V2 = TensorRt::add;
  api.ReleaseTensorRTProviderOptions = TensorRt::release;
  api.SessionOptionsAppendExecutionProvider = add_by_name;
  api.AddSessionConfigEntry = add_config;
  api.CreateSessionFromArray = load;
  api.SessionEndProfiling = end_profile;
  api.Run = run;
  return api;
}

}  // namespace

Providers& providers() {
  static Providers state;
  return state;
}

}  // namespace sinew::stand_in

extern "C" [[gnu::visibility("default")]] const OrtApiBase* OrtGetApiBase() noexcept {
  static const OrtApi kApi = sinew::stand_in::make_api();
  static const OrtApiBase kBase{[](uint32_t) noexcept { return &kApi; },
                                sinew::stand_in::real_base().GetVersionString};
  return &kBase;
}
