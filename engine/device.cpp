#include "engine/device.h"

#include "backends/gpu/frames/frame_kernels.h"
#include "backends/registry.h"
#include "core/stream/stage_plan.h"

namespace sinew::engine {
namespace {

constexpr uint32_t kMaxThreads = 1024;

BackendOptions backend_options(const std::string& name, const SinewDeviceOptions& options,
                               std::shared_ptr<SharedDevice> shared) {
  constexpr std::array kPrecisions{Precision::Auto, Precision::Fp32, Precision::Fp16, Precision::Int8};
  const auto precision = static_cast<uint32_t>(options.precision);
  if (precision >= kPrecisions.size()) fail("there is no precision ", precision);
  if (options.threads > kMaxThreads) fail("threads is ", options.threads, ", and the most is ", kMaxThreads);
  return {name, static_cast<int>(options.threads), kPrecisions[precision],
          std::chrono::microseconds(options.slice_budget_us), std::move(shared)};
}

}  // namespace

std::string& last_error() {
  thread_local std::string text;
  return text;
}

Device::Device(const std::string& backend, const SinewDeviceOptions* options,
               std::shared_ptr<SharedDevice> shared)
    : options_(backend_options(backend, or_defaults(options), std::move(shared))),
      backend_(open_backend(options_)),
      infos_{backend_->info()} {}

std::shared_ptr<Backend> Device::open_device(const BackendOptions&, const Graph& model,
                                             const PlanRequest& request) {
  if (options_.name == "auto") {
    backend_ = choose_backend(options_, model, request);
    options_.name = infos_.emplace_front(backend_->info()).backend;
  }
  return backend_;
}

void Device::warm_up(const StagePlan& plan, const PlanConfig&) {
  // Only the application's own Vulkan queue is pumped, and only there do frames arrive as textures.
  if (backend_->needs_pumping()) {
    for (const auto& kernel : {gpu::convert_kernel(true), gpu::exposure_kernel()})
      gpu::as_gpu(backend_)->program(kernel);
  }
  Runner runner(plan.session, plan.program);
  time_slices(runner);
}

// Slices are cut by guesswork until the steps have been timed twice, and a driver may compile at first use.
// Neither should happen between the application's frames.
void Device::time_slices(Runner& runner) const {
  if (gpu::as_gpu(backend_) && options_.slice_budget.count() > 0) runner.run_on_zeros(2);
}

void Device::require_shared(std::string_view api) const {
  if (!options_.shared_device || options_.name != api)
    fail("this needs a device from sinew_device_from_", api, "()");
}

}  // namespace sinew::engine

using namespace sinew::engine;

const char* sinew_last_error() { return last_error().c_str(); }

SinewDevice* sinew_device_open(const char* backend, const SinewDeviceOptions* options) {
  return guarded(
      [&] { return new SinewDevice{std::make_shared<Device>(required(backend, "back end"), options)}; });
}

const char* sinew_device_backend(const SinewDevice* device) {
  return guarded([&] { return required(device, "device")->shared->info().backend.c_str(); });
}

const char* sinew_device_name(const SinewDevice* device) {
  return guarded([&] { return required(device, "device")->shared->info().device.c_str(); });
}

void sinew_device_free(SinewDevice* device) { delete device; }
