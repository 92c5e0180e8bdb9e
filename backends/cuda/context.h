#pragma once

#include <utility>

#include "backends/cuda/compiler.h"
#include "backends/gpu/hang_watch.h"
#include "core/base/error.h"

namespace sinew::cuda {

inline constexpr size_t kMaxBindings = 16;

/// What can be known of a GPU without opening it.
struct Hardware {
  /// Throws if there is no compiler for it.
  explicit Hardware(int device);

  int device;
  /// 87 for sm_87.
  int architecture;
  MemoryModel memory_model;
  bool has_managed_memory;
  /// Without this, the CPU may touch managed memory only while it is attached to the host.
  bool shares_managed_memory;
  gpu::Traits traits;
};

/// The one that suits the driver.
const Compiler& compiler();

/// A CUDA context, which every object made in it keeps alive.
class Context {
 public:
  explicit Context(SharedDevice handles);

  void check(Result result, std::string_view action) const {
    if (result != kSuccess)
      fail(ErrorKind::Device, hardware.traits.name, " (CUDA) cannot ", action, ": ", describe(result));
  }

  const SharedDevice handles;
  const Hardware hardware;
  const gpu::HangWatch hang_watch{hardware.traits};
};

using ContextRef = std::shared_ptr<const Context>;

/// Makes a context current for a scope, and then puts the host program's back. If that fails, so does the
/// next call, with the reason.
class Current {
 public:
  explicit Current(CUctx_st* context) : is_pushed_(api().cuCtxPushCurrent_v2(context) == kSuccess) {}
  explicit Current(const ContextRef& context) : Current(context->handles.context) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUctx_st* popped = nullptr;
    if (is_pushed_) api().cuCtxPopCurrent_v2(&popped);
  }

 private:
  bool is_pushed_;
};

/// One of the driver's objects, destroyed in its context. That waits for the GPU, so after a hang it is left.
template <typename Handle, Result (*Api::*destroy)(Handle)>
class Owned {
 public:
  explicit Owned(ContextRef context) : context_(std::move(context)) {}
  Owned(Owned&& other) noexcept : context_(other.context_), handle_(std::exchange(other.handle_, {})) {}
  ~Owned() { reset(); }

  Handle get() const { return handle_; }
  /// Where the driver writes a new one.
  Handle* receive() {
    reset();
    return &handle_;
  }
  void reset() {
    if (context_->hang_watch.has_hung()) handle_ = {};
    if (!handle_) return;
    const Current current(context_);
    (api().*destroy)(std::exchange(handle_, {}));
  }

 private:
  ContextRef context_;
  Handle handle_{};
};

using Event = Owned<CUevent_st*, &Api::cuEventDestroy_v2>;
using Stream = Owned<CUstream_st*, &Api::cuStreamDestroy_v2>;

Event make_event(const ContextRef& context, unsigned flags);
/// It is non-blocking, so that it neither waits for the null stream nor stalls it.
Stream make_stream(const ContextRef& context, gpu::Lane lane);

}  // namespace sinew::cuda
