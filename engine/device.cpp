#include "engine/device.h"

#include "backends/registry.h"
#include "core/model/load.h"

namespace sinew::engine {
namespace {

constexpr uint32_t kMaxThreads = 1024;

BackendOptions backend_options(const std::string& name, const SinewDeviceOptions& options,
                               std::shared_ptr<SharedDevice> shared) {
  constexpr std::array kPrecisions{Precision::Auto, Precision::Fp32, Precision::Fp16};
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
    : backend_(open_backend(backend_options(backend, or_defaults(options), shared))),
      info_(backend_->info()),
      shared_api_(shared ? backend : ""),
      is_sliced_(gpu::as_gpu(backend_) && or_defaults(options).slice_budget_us > 0) {}

std::shared_ptr<Session> Device::session_for(const std::string& path) {
  std::erase_if(sessions_, [](const auto& entry) { return entry.second.expired(); });
  if (auto session = sessions_[path].lock()) return session;
  auto session = std::make_shared<Session>(load_model(path), backend_);
  sessions_[path] = session;
  return session;
}

void Device::require_shared(std::string_view api) const {
  if (shared_api_ != api) fail("this needs a device from sinew_device_from_", api, "()");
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
