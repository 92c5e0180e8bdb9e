#include "backends/cuda/context.h"
#include "backends/cuda/device.h"

namespace sinew::cuda {
namespace {

int device_at(size_t index) {
  int device = 0;
  if (const Result error = api().cuDeviceGet(&device, static_cast<int>(index))) {
    fail(ErrorKind::Device, "there is no CUDA device ", index, ": ", describe(error));
  }
  return device;
}

class Driver final : public gpu::Driver {
 public:
  std::vector<gpu::Traits> devices() override {
    int count = 0;
    if (api().cuDeviceGetCount(&count) != kSuccess || count == 0)
      fail(ErrorKind::Device, "NVIDIA's driver finds no GPU");
    std::vector<gpu::Traits> found;
    for (int index = 0; index < count; ++index) found.push_back(Hardware(device_at(index)).traits);
    return found;
  }

  std::shared_ptr<gpu::Device> open(size_t index) override {
    const int device = device_at(index);
    const gpu::Traits traits = Hardware(device).traits;
    if (!traits.problem.empty()) fail(ErrorKind::Device, traits.problem);
    SharedDevice handles;
    if (const Result error = api().cuDevicePrimaryCtxRetain(&handles.context, device)) {
      fail(ErrorKind::Device, "cannot open ", traits.name, " (CUDA): ", describe(error));
    }
    handles.owner.reset(static_cast<void*>(handles.context),
                        [device](void* /*context*/) { api().cuDevicePrimaryCtxRelease(device); });
    return make_device(std::move(handles));
  }

  std::shared_ptr<gpu::Device> adopt(const std::shared_ptr<sinew::SharedDevice>& shared) override {
    const auto* handles = dynamic_cast<const SharedDevice*>(shared.get());
    if (!handles) return nullptr;
    if (handles->context) return make_device(*handles);
    if (handles->index) return open(*handles->index);
    const std::vector<gpu::Traits> found = devices();
    const auto usable = std::ranges::find(found, std::string(), &gpu::Traits::problem);
    return open(usable == found.end() ? 0 : usable - found.begin());
  }
};

}  // namespace
}  // namespace sinew::cuda

sinew::gpu::Driver* sinew_gpu_driver() {
  static sinew::cuda::Driver driver;
  return &driver;
}
