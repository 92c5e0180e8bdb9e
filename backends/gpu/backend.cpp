#include "backends/gpu/backend.h"

#include <glib.h>

#include <cstring>
#include <thread>

#include "backends/gpu/executable.h"
#include "backends/gpu/tuner.h"
#include "core/runtime/joiner.h"

namespace sinew::gpu {
namespace {

constexpr std::chrono::seconds kBackgroundBudget{20};

class DeviceBackend final : public Backend, public Joiner {
 public:
  explicit DeviceBackend(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  DeviceInfo info() const override { return describe(context_->target.traits, context_->precision); }

  std::unique_ptr<sinew::Executable> prepare(std::shared_ptr<const Plan> plan) override try {
    return make_executable(context_, std::move(plan));
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Device, "out of host memory while preparing the model for ", context_->label());
  }

  // Kernels read whole words, and no API has empty buffers.
  std::shared_ptr<Storage> allocate(size_t bytes) override {
    return storage_in(allocate_buffer(round_up(std::max<size_t>(bytes, 1), 16), Memory::Device));
  }

  bool prefers_batches() const override { return true; }
  bool needs_pumping() const override { return context_->target.traits.needs_pumping; }
  void pump() override { context_->scheduler.pump(); }

  BackendCounters counters() const override {
    const auto& counts = context_->counts;
    return {counts.allocations, counts.uploads, counts.readbacks, counts.submissions};
  }

  Counters gpu_counters() const override {
    const auto& counts = context_->counts;
    return {counts.recordings, counts.dispatches, counts.compilations, counts.trials,
            std::chrono::nanoseconds(counts.submit_nanoseconds)};
  }

  const std::shared_ptr<Device>& device() const override { return context_->device; }
  std::shared_ptr<Program> program(const KernelSpec& spec) override { return context_->program(spec); }
  void set_slice_budget(std::chrono::microseconds budget) override { context_->slice_budget = budget; }

  std::shared_ptr<Buffer> allocate_buffer(size_t bytes, Memory memory) override {
    return context_->allocate(bytes, memory);
  }

  std::shared_ptr<DeviceStorage> storage_in(std::shared_ptr<Buffer> buffer) override {
    return std::make_shared<DeviceStorage>(*device(), std::move(buffer));
  }

  Tensor upload(const Tensor& tensor) override {
    if (!tensor.on_host()) return tensor;
    const size_t bytes = tensor.bytes();
    const Tensor copy(tensor.type(), allocate(bytes));
    if (bytes == 0) return copy;
    const std::shared_ptr<Buffer> staging = allocate_buffer(bytes, Memory::Pinned);
    with_mapped(*staging, Access::Write, [&](std::byte* to) { std::memcpy(to, tensor.data(), bytes); });
    copy_now({{staging, 0, bytes}, {device_storage(copy)->buffer, 0, bytes}}, *device_storage(copy));
    ++context_->counts.uploads;
    return copy;
  }

  Tensor download(const Tensor& tensor) override {
    if (tensor.on_host()) return tensor;
    const DeviceStorage& storage = storage_of(tensor, *device());
    Tensor copy(tensor.type());
    const size_t bytes = tensor.bytes();
    if (bytes == 0) return copy;

    const std::lock_guard lock(download_mutex_);
    if (!download_buffer_ || download_buffer_->size() < bytes)
      download_buffer_ = allocate_buffer(bytes, Memory::Readback);
    copy_now({{storage.buffer, tensor.offset(), bytes}, {download_buffer_, 0, bytes}}, storage);
    with_mapped(*download_buffer_, Access::Read,
                [&](const std::byte* from) { std::memcpy(copy.data(), from, bytes); });
    ++context_->counts.readbacks;
    return copy;
  }

  void join(std::span<const Tensor> parts, const Tensor& whole) override {
    const std::lock_guard lock(joining_.mutex);
    joining_.copies.clear();
    joining_.after.clear();
    Binding to{storage_of(whole, *device()).buffer, whole.offset(), 0};
    for (const Tensor& part : parts) {
      const DeviceStorage& storage = storage_of(part, *device());
      to = {to.buffer, to.offset + to.bytes, part.bytes()};
      if (to.offset + to.bytes > whole.offset() + whole.bytes())
        fail(ErrorKind::Device, "the parts overrun ", whole.type());
      if (to.bytes > 0) joining_.copies.emplace_back(Copy{{storage.buffer, part.offset(), to.bytes}, to});
      joining_.after.push_back(storage.written.get());
    }
    if (!joining_.fence) joining_.fence = device()->create_fence();
    if (!joining_.list) joining_.list = device()->create_list(ListUse::Once);
    joining_.list->record(joining_.copies);
    context_->scheduler.run(
        {Lane::Inference, std::array{joining_.list.get()}, joining_.after, joining_.fence.get()});
  }

  void tune(const Plan& plan, const TuneOptions& options) override { gpu::tune(*context_, plan, options); }

  void tune_in_background(std::shared_ptr<const Plan> plan) override {
    if (info().is_software || needs_pumping()) return;
    const std::lock_guard lock(tuner_mutex_);
    // Each search first waits for the one before it, and passes a request to stop on to it.
    tuner_ = std::jthread(
        [this, plan = std::move(plan), earlier = std::move(tuner_)](std::stop_token stop) mutable {
          const std::stop_callback pass_on(
              stop, [source = earlier.get_stop_source()]() mutable { source.request_stop(); });
          if (earlier.joinable()) earlier.join();
          try {
            tune(*plan, {.budget = kBackgroundBudget, .stop = stop});
          } catch (const std::exception& error) {
            g_log("Sinew", G_LOG_LEVEL_WARNING, "tuning stopped: %s", error.what());
          }
        });
  }

 private:
  void copy_now(const Copy& copy, const DeviceStorage& after) {
    const std::unique_ptr<CommandList> list = context_->record(std::array<Command, 1>{copy}, ListUse::Once);
    const std::shared_ptr<Fence> fence = device()->create_fence();
    device()->submit({Lane::Frames, std::array{list.get()}, std::array{after.written.get()}, fence.get()});
    fence->wait();
  }

  std::shared_ptr<Context> context_;
  std::mutex download_mutex_;
  std::shared_ptr<Buffer> download_buffer_;
  struct {
    std::mutex mutex;
    std::vector<Command> copies;
    std::vector<Fence*> after;
    std::unique_ptr<CommandList> list;
    std::shared_ptr<Fence> fence;
  } joining_;
  std::mutex tuner_mutex_;
  std::jthread tuner_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(std::shared_ptr<Device> device, const BackendOptions& options,
                                      const std::optional<Limits>& limits) {
  return std::make_shared<DeviceBackend>(std::make_shared<Context>(std::move(device), options, limits));
}

}  // namespace sinew::gpu
