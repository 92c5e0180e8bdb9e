// Finds OpenCL devices through the ICD loader.

#include "backends/opencl/connection.h"

namespace sinew::opencl {
namespace {

/// Calls clGetPlatformIDs or clGetDeviceIDs, both of which report an empty list as an error.
template <typename Handle, typename Get, typename... Arguments>
std::vector<Handle> enumerate(Get get, Arguments... arguments) {
  cl_uint count = 0;
  if (get(arguments..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Handle> handles(count);
  if (get(arguments..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

std::vector<cl_device_id> find_devices() {
  const auto platforms = enumerate<cl_platform_id>(clGetPlatformIDs);
  if (platforms.empty()) {
    fail(ErrorKind::Device,
         "OpenCL has no platform: the loader found no driver. Install the GPU's OpenCL driver, which puts an "
         ".icd file in /etc/OpenCL/vendors");
  }
  std::vector<cl_device_id> devices;
  std::vector<std::string> names;
  for (cl_platform_id platform : platforms) {
    names.push_back(query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME));
    const auto found = enumerate<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
    devices.insert(devices.end(), found.begin(), found.end());
  }
  if (devices.empty())
    fail(ErrorKind::Device, "OpenCL has no device on ", join(names),
         ". This user may lack access to the GPU's file in /dev");
  return devices;
}

class Driver final : public gpu::Driver {
 public:
  std::vector<gpu::Traits> devices() override {
    std::vector<gpu::Traits> traits;
    for (cl_device_id device : find_devices()) traits.push_back(traits_of(device));
    return traits;
  }

  std::shared_ptr<gpu::Device> open(size_t index) override {
    const std::vector<cl_device_id> devices = find_devices();
    if (index >= devices.size()) fail(ErrorKind::Device, "OpenCL has no device ", index);
    return make_device(std::make_shared<Connection>(devices[index]));
  }

  std::shared_ptr<gpu::Device> adopt(const std::shared_ptr<sinew::SharedDevice>& shared) override {
    const auto* handles = dynamic_cast<const SharedDevice*>(shared.get());
    if (!handles) return nullptr;
    cl_device_id device = query<cl_device_id>(clGetCommandQueueInfo, handles->queue, CL_QUEUE_DEVICE);
    if (!device) fail(ErrorKind::Device, "a shared OpenCL device needs a valid queue");
    return make_device(std::make_shared<Connection>(device, handles->queue));
  }
};

}  // namespace
}  // namespace sinew::opencl

sinew::gpu::Driver* sinew_gpu_driver() {
  static sinew::opencl::Driver driver;
  return &driver;
}
