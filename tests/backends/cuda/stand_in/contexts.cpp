#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "tests/backends/cuda/stand_in/state.h"

namespace sinew::stand_in {
namespace {

constexpr Pose kPoses[] = {
    {"discrete", "Stand-in discrete card", 90, false, true, false, true},
    {"tx2", "Stand-in Jetson TX2", 62, true, false, false, false},
    {"orin", "Stand-in Jetson Orin", 87, true, true, false, false},
    {"thor", "Stand-in Jetson Thor", 110, true, true, true, true},
};

constexpr Pose kOldCard{"old", "Stand-in old card", 20, false, true, false, false};

const Pose& pose_of(int device) { return state().has_old_card && device == 0 ? kOldCard : state().pose; }
int device_count() { return state().has_old_card ? 2 : 1; }

Pose pose_named(const std::string& key) {
  for (const Pose& pose : kPoses) {
    if (key == pose.key) return pose;
  }
  throw std::invalid_argument("the stand-in cannot pose as " + key);
}

struct ErrorText {
  Result error;
  const char* name;
  const char* text;
};

constexpr ErrorText kErrors[] = {
    {kInvalidValue, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {kInvalidDevice, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {kInvalidImage, "CUDA_ERROR_INVALID_IMAGE", "invalid kernel image"},
    {kInvalidContext, "CUDA_ERROR_INVALID_CONTEXT", "invalid context"},
    {kInvalidHandle, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {kNotFound, "CUDA_ERROR_NOT_FOUND", "symbol not found"},
    {kNotReady, "CUDA_ERROR_NOT_READY", "not ready"},
    {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"},
    {kNotSupported, "CUDA_ERROR_NOT_SUPPORTED", "not supported"},
    {kCaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "not allowed during capture"},
};

Result spell(Result error, const char* ErrorText::*field, const char** result) {
  *result = "unknown";
  for (const ErrorText& entry : kErrors) {
    if (entry.error == error) *result = entry.*field;
  }
  return kSuccess;
}

// Plain arrays, because objects in a context are still destroyed after a thread's own destructors have run.
thread_local std::array<CUctx_st*, 16> context_stack;
thread_local size_t context_depth = 0;
CUctx_st* primary = nullptr;
int primary_users = 0;

CUctx_st* create_context() {
  const auto context = std::make_shared<Context>();
  auto* handle = reinterpret_cast<CUctx_st*>(context.get());
  context->null_stream = make_stream(true);
  context->null_stream->context = handle;
  state().objects[handle] = context;
  ++state().counts.contexts;
  return handle;
}

void destroy_context(CUctx_st* handle) {
  finish_all_streams();
  find<Context>(handle);
  std::erase_if(state().streams, [&](const Stream* stream) { return stream->context == handle; });
  const auto belongs = [&](const auto& entry) { return entry.second->context == handle; };
  const size_t left = std::erase_if(state().objects, belongs) + std::erase_if(state().allocations, belongs);
  state().objects.erase(handle);
  require(left == 0, "a context was destroyed before the objects in it");
}

class Controls final : public Control {
 public:
  void pose_as(const std::string& device) override {
    const std::lock_guard lock(state().mutex);
    state().pose = pose_named(device);
    state().has_old_card = false;
    state().counts = {};
    state().allocation_limit = SIZE_MAX;
    state().delays = {};
    state().sticky_error = kSuccess;
    state().is_hung = false;
  }

  Counts counts() override {
    const std::lock_guard lock(state().mutex);
    state().counts.live_objects = static_cast<int>(state().objects.size() + state().allocations.size());
    return state().counts;
  }

  std::vector<std::string> take_violations() override {
    const std::lock_guard lock(state().mutex);
    return std::exchange(state().violations, {});
  }

  void add_old_card() override {
    enter([] { state().has_old_card = true; });
  }
  void limit_allocations(size_t bytes) override {
    enter([&] { state().allocation_limit = bytes; });
  }
  void hang() override {
    enter([] { state().is_hung = true; });
  }

  void lose_device() override {
    enter([] { state().sticky_error = kIllegalAddress; });
  }
  void slow_down(Kind kind, std::chrono::milliseconds delay) override {
    enter([&] { state().delays[static_cast<size_t>(kind)] = delay; });
  }

  void* import_memory(std::vector<std::byte>& bytes) override {
    const std::lock_guard lock(state().mutex);
    if (primary_users++ == 0) primary = create_context();
    const Address address = stand_in::import_memory(bytes.data(), bytes.size());
    allocation_at(address)->context = primary;
    return reinterpret_cast<void*>(address);
  }

  void forget_memory(void* address) override {
    enter([&] {
      state().allocations.erase(reinterpret_cast<Address>(address));
      if (--primary_users == 0) destroy_context(primary);
    });
  }

  void check(bool holds, const char* otherwise) override {
    enter([&] { require(holds, otherwise); });
  }
};

}  // namespace

State& state() {
  static const char* const key = std::getenv("SINEW_STAND_IN_DEVICE");
  // Never destroyed, as other libraries call the driver from their own destructors.
  static State* const instance = new State{.pose = pose_named(key ? key : "discrete")};
  return *instance;
}

void violate(Result error, const std::string& what) {
  std::fprintf(stderr, "CUDA stand-in: violation: %s\n", what.c_str());
  state().violations.push_back(what);
  throw error;
}

Result enter(const std::function<void()>& body) {
  const std::lock_guard lock(state().mutex);
  Result result = kSuccess;
  try {
    body();
  } catch (Result error) {
    result = error;
  }
  update_managed_access();
  return result;
}

CUctx_st* current_context() { return context_depth ? context_stack[context_depth - 1] : nullptr; }

Result in_context(const std::function<void()>& body) {
  return enter([&] {
    require(state().objects.contains(current_context()), "no context is current", kInvalidContext);
    body();
  });
}

void* publish(std::shared_ptr<Object> object) {
  object->context = current_context();
  void* handle = object.get();
  state().objects[handle] = std::move(object);
  return handle;
}

const std::shared_ptr<Object>& find_object(const void* handle) {
  const auto found = state().objects.find(handle);
  require(found != state().objects.end(), "a handle that does not exist", kInvalidHandle);
  const CUctx_st* owner = found->second->context;
  require(!owner || owner == current_context(), "a handle of another context", kInvalidContext);
  return found->second;
}

EXPORT cuInit(unsigned flags) { return flags == 0 ? kSuccess : kInvalidValue; }
EXPORT cuGetErrorName(Result error, const char** name) { return spell(error, &ErrorText::name, name); }
EXPORT cuGetErrorString(Result error, const char** text) { return spell(error, &ErrorText::text, text); }

EXPORT cuDriverGetVersion(int* version) {
  return enter([&] { *version = 13000; });
}

EXPORT cuDeviceGetCount(int* count) {
  return enter([&] { *count = device_count(); });
}

EXPORT cuDeviceGet(int* device, int ordinal) {
  const std::lock_guard lock(state().mutex);
  *device = ordinal;
  return ordinal >= 0 && ordinal < device_count() ? kSuccess : kInvalidDevice;
}

EXPORT cuDeviceGetName(char* name, int size, int device) {
  return enter([&] { std::snprintf(name, size, "%s", pose_of(device).name); });
}

EXPORT cuDeviceGetUuid(std::array<char, 16>* uuid, int /*device*/) {
  return enter([&] { uuid->fill(1); });
}

EXPORT cuDeviceGetAttribute(int* value, int attribute, int device) {
  constexpr int kTextureAlignment = 14;
  return enter([&] {
    const Pose& pose = pose_of(device);
    std::map<int, int> values{{kMaxThreadsPerBlock, 1024},
                              {kMaxSharedBytes, 48 << 10},
                              {kTextureAlignment, 512},
                              {kMultiprocessors, 2},
                              {kIntegrated, pose.is_integrated},
                              {kCapabilityMajor, pose.architecture / 10},
                              {kCapabilityMinor, pose.architecture % 10},
                              {kManagedMemory, 1},
                              {kPageableMemoryAccess, pose.reads_pageable},
                              {kConcurrentManagedAccess, pose.shares_managed},
                              {kHostRegisterSupported, pose.can_register}};
    *value = values[attribute];
  });
}

EXPORT cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  return enter([&] {
    require(device == device_count() - 1, "the old card was opened", kInvalidDevice);
    if (primary_users++ == 0) primary = create_context();
    *context = primary;
  });
}

EXPORT cuDevicePrimaryCtxRelease(int /*device*/) {
  return enter([&] {
    require(primary_users > 0, "the primary context was released too often");
    if (--primary_users == 0) destroy_context(primary);
  });
}

EXPORT cuCtxPushCurrent_v2(CUctx_st* context) {
  return enter([&] {
    find<Context>(context);
    require(context_depth < context_stack.size(), "contexts are pushed and never popped");
    context_stack[context_depth++] = context;
  });
}

EXPORT cuCtxPopCurrent_v2(CUctx_st** context) {
  return enter([&] {
    require(context_depth > 0, "there is no context to pop", kInvalidContext);
    if (context) *context = current_context();
    --context_depth;
  });
}

EXPORT cuCtxCreate_v2(CUctx_st** context, unsigned /*flags*/, int /*device*/) {
  enter([&] { *context = create_context(); });
  return cuCtxPushCurrent_v2(*context);
}

EXPORT cuCtxDestroy_v2(CUctx_st* context) {
  return enter([&] {
    if (current_context() == context) --context_depth;
    destroy_context(context);
  });
}

EXPORT cuCtxGetDevice(int* device) {
  return in_context([&] { *device = device_count() - 1; });
}

EXPORT cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return in_context([&] {
    *least = 0;
    *greatest = -5;
  });
}

}  // namespace sinew::stand_in

sinew::stand_in::Control* sinew_cuda_stand_in() {
  static sinew::stand_in::Controls controls;
  return &controls;
}
