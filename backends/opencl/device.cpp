#include <condition_variable>
#include <mutex>

#include "backends/opencl/command_list.h"
#include "backends/opencl/program.h"

namespace sinew::opencl {
namespace {

// Some drivers call no callback for work that failed, so a thread that waits also looks, this often.
constexpr std::chrono::milliseconds kLookForFailure{100};

/// The driver's callback wakes the thread that waits. In clFinish and clWaitForEvents, many drivers spin.
class Fence final : public gpu::Fence {
 public:
  explicit Fence(ConnectionRef connection) : connection_(std::move(connection)) {}
  Fence(const Fence&) = delete;
  ~Fence() override { settle(); }

  bool is_done() override {
    connection_->hang_watch.check();
    const cl_int status = status_of(last_event().get());
    if (status <= CL_COMPLETE) connection_->check(status, "finish its work");
    return status == CL_COMPLETE;
  }

  void wait() override {
    const cl_int status = settle();
    connection_->hang_watch.check();
    connection_->check(status, "finish its work");
  }

  /// Makes later commands of the queue wait for this fence.
  void hold_back(cl_command_queue queue) {
    const OwnedEvent owned = last_event();
    cl_event event = owned.get();
    if (status_of(event) == CL_COMPLETE) return;
    connection_->check(clEnqueueBarrierWithWaitList(queue, 1, &event, nullptr), "order its work");
  }

  /// Waits for the last submission, and gives its status.
  cl_int settle() {
    const OwnedEvent event = last_event();
    const gpu::HangWatch& watch = connection_->hang_watch;
    const auto deadline = std::chrono::steady_clock::now() + watch.limit();
    while (!watch.has_hung()) {
      const bool is_late = std::chrono::steady_clock::now() > deadline;
      const uint64_t seen = bell().rings();
      if (const cl_int status = status_of(event.get()); status <= CL_COMPLETE) return status;
      if (is_late) watch.give_up(connection_);
      bell().wait_for_more_than(seen);
    }
    return CL_RUNNING;
  }

  /// From now on the fence stands for all that is in the queue, which is sent to the device.
  void signal_after(cl_command_queue queue) {
    cl_event event = nullptr;
    connection_->check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "submit work");
    OwnedEvent owned(event);
    const auto ring = [](cl_event, cl_int, void*) { bell().ring(); };
    connection_->check(clSetEventCallback(event, CL_COMPLETE, ring, nullptr), "submit work");
    connection_->check(clFlush(queue), "submit work");
    const std::lock_guard lock(mutex_);
    event_.swap(owned);
  }

 private:
  /// Rings whenever any submission ends.
  class Bell {
   public:
    uint64_t rings() {
      const std::lock_guard lock(mutex_);
      return rings_;
    }

    void ring() {
      std::unique_lock lock(mutex_);
      ++rings_;
      lock.unlock();
      rung_.notify_all();
    }

    void wait_for_more_than(uint64_t seen) {
      std::unique_lock lock(mutex_);
      rung_.wait_for(lock, kLookForFailure, [&] { return rings_ > seen; });
    }

   private:
    std::mutex mutex_;
    std::condition_variable rung_;
    uint64_t rings_ = 0;
  };

  // There is one, never destroyed, because a callback may come after its fence has gone.
  static Bell& bell() {
    static Bell& only = *new Bell;
    return only;
  }

  static cl_int status_of(cl_event event) {
    cl_int status = CL_COMPLETE;
    if (!event) return status;
    const cl_int failure =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return failure == CL_SUCCESS ? status : failure;
  }

  OwnedEvent last_event() {
    const std::lock_guard lock(mutex_);
    if (event_) clRetainEvent(event_.get());
    return OwnedEvent(event_.get());
  }

  ConnectionRef connection_;
  std::mutex mutex_;
  OwnedEvent event_;
};

/// conv_wide.cl, with `threads` in a work-group, of which `across` lie side by side.
gpu::OwnConvolution wide_convolution(int pixels, int lanes, int threads, int across) {
  return {.kernel = {.file = "conv_wide.cl",
                     .constants = {{"PIXELS", concat(pixels)},
                                   {"LANES", concat(lanes)},
                                   {"ACROSS", concat(across)}},
                     .group_size = {threads, 1, 1}},
          .pixels_per_group = threads / across * pixels,
          .slices_per_group = across * lanes / 4};
}

class OpenDevice final : public Device {
 public:
  explicit OpenDevice(ConnectionRef connection) : connection_(std::move(connection)) {}

  const gpu::Traits& traits() const override { return connection_->traits; }
  cl_context context() const override { return connection_->context(); }
  cl_device_id id() const override { return connection_->device; }
  cl_command_queue queue(gpu::Lane lane) const override { return connection_->queue(lane); }

  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory memory) override {
    return allocate_buffer(connection_, bytes, memory);
  }

  std::shared_ptr<gpu::Buffer> import_dmabuf(int fd, size_t bytes) override {
    return import_buffer(connection_, fd, bytes);
  }

  std::shared_ptr<gpu::Buffer> wrap_buffer(cl_mem buffer) override {
    return std::make_shared<Buffer>(connection_, retain_foreign(*connection_, buffer, CL_MEM_OBJECT_BUFFER),
                                    query<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE));
  }

  std::shared_ptr<gpu::Texture> wrap_texture(cl_mem image) override {
    auto texture = std::make_shared<Texture>();
    texture->image = retain_foreign(*connection_, image, CL_MEM_OBJECT_IMAGE2D);
    return texture;
  }

  cl_mem handle_of(const gpu::Buffer& buffer) const override {
    return static_cast<const Buffer&>(buffer).handle();
  }

  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string& text,
                                      std::span<const std::byte> binary) override {
    return std::make_shared<Program>(connection_, spec, text, binary);
  }

  // A CPU runs the threads of a group in turn, so there the group is only a block that stays in the cache.
  std::vector<gpu::OwnConvolution> own_convolutions() const override {
    if (traits().is_software) return {wide_convolution(6, 16, 32, 4), wide_convolution(8, 8, 32, 8)};
    return {wide_convolution(2, 16, 64, 4), wide_convolution(4, 8, 64, 8)};
  }

  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse use) override {
    return std::make_unique<CommandList>(connection_, use);
  }

  std::shared_ptr<gpu::Fence> create_fence() override { return std::make_shared<Fence>(connection_); }

  void submit(const gpu::Submission& submission) override {
    cl_command_queue target = queue(submission.lane);
    Fence& signal = static_cast<Fence&>(*submission.signal);
    signal.settle();
    connection_->hang_watch.check();
    for (gpu::Fence* fence : submission.after) static_cast<Fence*>(fence)->hold_back(target);
    try {
      for (gpu::CommandList* list : submission.lists) list->play_into(target);
    } catch (...) {
      // What was enqueued must end before the caller may free what it uses.
      signal.signal_after(target);
      signal.settle();
      throw;
    }
    signal.signal_after(target);
  }

 private:
  ConnectionRef connection_;
};

}  // namespace

std::shared_ptr<Device> make_device(ConnectionRef connection) {
  return std::make_shared<OpenDevice>(std::move(connection));
}

}  // namespace sinew::opencl
