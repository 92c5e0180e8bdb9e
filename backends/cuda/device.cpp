#include "backends/cuda/device.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include "backends/cuda/command_list.h"
#include "backends/cuda/program.h"

namespace sinew::cuda {
namespace {

// A wait sleeps for this share of the time that it has taken so far, within these bounds.
constexpr int kPausesPerWait = 16;
constexpr std::chrono::nanoseconds kShortestPause = std::chrono::microseconds(10);
constexpr std::chrono::nanoseconds kLongestPause = std::chrono::milliseconds(10);

class Fence final : public gpu::Fence {
 public:
  explicit Fence(ContextRef context) : context_(std::move(context)) {}
  ~Fence() override { wait_in_time(); }

  bool is_done() override {
    const Current current(context_);
    return settle(api().cuEventQuery(event()));
  }

  void wait() override { settle(wait_in_time()); }

  CUevent_st* event() const { return event_.get(); }

 private:
  /// CUDA has no wait with a time-out, so this polls.
  Result wait_in_time() const {
    const gpu::HangWatch& watch = context_->hang_watch;
    const Current current(context_);
    const auto start = std::chrono::steady_clock::now();
    while (!watch.has_hung()) {
      const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
      if (const Result result = api().cuEventQuery(event()); result != kNotReady) return result;
      if (waited > watch.limit()) watch.give_up(context_);
      std::this_thread::sleep_for(std::clamp(waited / kPausesPerWait, kShortestPause, kLongestPause));
    }
    return kNotReady;
  }

  /// Takes what the driver has said of the work. False if that is still running.
  bool settle(Result result) const {
    context_->hang_watch.check();
    if (result != kNotReady) context_->check(result, "finish its work");
    return result == kSuccess;
  }

  ContextRef context_;
  Event event_ = make_event(context_, kEventDisableTiming);
};

class OpenDevice final : public Device {
 public:
  explicit OpenDevice(SharedDevice handles) : context_(std::make_shared<Context>(std::move(handles))) {}

  const gpu::Traits& traits() const override { return context_->hardware.traits; }
  CUctx_st* context() const override { return context_->handles.context; }
  CUstream_st* stream(gpu::Lane lane) const override {
    return lanes_[static_cast<size_t>(lane)].stream.get();
  }
  std::optional<MemoryModel> memory_model() const override { return context_->hardware.memory_model; }

  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory memory) override {
    return allocate_buffer(context_, bytes, memory);
  }

  std::shared_ptr<gpu::Buffer> wrap_buffer(Address address, size_t bytes,
                                           std::shared_ptr<void> owner) override {
    if (address == 0 || address % 16 != 0) {
      fail(ErrorKind::Device, "the address of a CUDA buffer must be a multiple of 16, and not null; it is ",
           address);
    }
    return std::make_shared<Buffer>(address, bytes, nullptr, std::move(owner));
  }

  Address address_of(const gpu::Buffer& buffer) const override { return as_cuda(buffer).address; }

  std::shared_ptr<gpu::Texture> wrap_array(CUarray_st* array, std::shared_ptr<void> owner) override {
    return std::make_shared<Texture>(context_, array, std::move(owner));
  }

  std::shared_ptr<const EglPlanes> register_egl_image(void* image, std::shared_ptr<void> owner) override {
    return register_egl_planes(context_, image, std::move(owner));
  }

  gpu::NativeCommand copy_command(const RowCopy& copy) override {
    const auto side = [&](const Plane& plane) {
      const int memory = plane.array ? kMemoryArray : kMemoryUnified;
      return Copy2d::Side{0, copy.first_row, memory, nullptr, plane.address, plane.array, plane.stride};
    };
    const Copy2d request{side(copy.from), side(copy.to), copy.bytes, copy.rows};
    return [context = context_, request](void* stream) {
      context->check(api().cuMemcpy2DAsync_v2(&request, static_cast<CUstream_st*>(stream)), "copy a frame");
    };
  }

  gpu::NativeCommand peer_copy_command(PeerAddress from, PeerAddress to, size_t bytes) override {
    return [context = context_, from, to, bytes](void* stream) {
      if (bytes == 0) return;
      context->check(api().cuMemcpyPeerAsync(to.address, to.context, from.address, from.context, bytes,
                                             static_cast<CUstream_st*>(stream)),
                     "copy a tensor");
    };
  }

  void order(CUstream_st* first, CUstream_st* second) override {
    const Current current(context_);
    // A wait takes the event as it then stands, so one event serves every call.
    const std::lock_guard lock(ordering_mutex_);
    context_->check(api().cuEventRecord(ordering_.get(), first), "order two streams");
    context_->check(api().cuStreamWaitEvent(second, ordering_.get(), 0), "order two streams");
  }

  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string& text,
                                      std::span<const std::byte> binary) override {
    return std::make_shared<Program>(context_, spec, text, binary);
  }

  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse use) override {
    return std::make_unique<CommandList>(context_, use);
  }

  std::shared_ptr<gpu::Fence> create_fence() override { return std::make_shared<Fence>(context_); }

  void submit(const gpu::Submission& submission) override {
    auto& signal = static_cast<Fence&>(*submission.signal);
    signal.wait();

    const Current current(context_);
    Lane& lane = lanes_[static_cast<size_t>(submission.lane)];
    const std::lock_guard lock(lane.mutex);
    CUstream_st* stream = lane.stream.get();
    try {
      for (gpu::Fence* fence : submission.after) {
        context_->check(api().cuStreamWaitEvent(stream, static_cast<Fence*>(fence)->event(), 0),
                        "submit work");
      }
      for (gpu::CommandList* list : submission.lists) static_cast<CommandList*>(list)->enqueue(stream);
      context_->check(api().cuEventRecord(signal.event(), stream), "submit work");
    } catch (...) {
      // No fence covers the part that went in, and the caller may now free what that uses.
      api().cuStreamSynchronize(stream);
      throw;
    }
  }

 private:
  struct Lane {
    Stream stream;
    std::mutex mutex;
  };

  ContextRef context_;
  std::array<Lane, 2> lanes_{Lane{make_stream(context_, gpu::Lane::Frames)},
                             Lane{make_stream(context_, gpu::Lane::Inference)}};
  std::mutex ordering_mutex_;
  Event ordering_ = make_event(context_, kEventDisableTiming);
};

}  // namespace

std::shared_ptr<Device> make_device(SharedDevice handles) {
  return std::make_shared<OpenDevice>(std::move(handles));
}

}  // namespace sinew::cuda
