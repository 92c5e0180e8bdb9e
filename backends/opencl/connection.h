#pragma once

#include "backends/gpu/hang_watch.h"
#include "backends/opencl/api.h"
#include "backends/opencl/opencl.h"

namespace sinew::opencl {

/// What can be known without opening the device.
gpu::Traits traits_of(cl_device_id device);

/// An open device, which everything that is made on it holds.
class Connection {
 public:
  /// With a context and queues of Sinew's own, or else on the host program's queue.
  explicit Connection(cl_device_id id, cl_command_queue shared_queue = nullptr);

  /// Throws "opencl device NAME: cannot DOING: CAUSE".
  template <typename... Parts>
  [[noreturn]] void refuse(std::string_view cause, const Parts&... doing) const {
    fail(ErrorKind::Device, "opencl device ", traits.name, ": cannot ", doing..., ": ", cause);
  }

  template <typename... Parts>
  void check(cl_int status, const Parts&... doing) const {
    if (status != CL_SUCCESS) refuse(describe(status), doing...);
  }

  bool has_extension(std::string_view name) const;

  /// Null unless the device has the extension.
  template <typename Function>
  Function* function_of(std::string_view extension, const char* name) const {
    if (!has_extension(extension)) return nullptr;
    return reinterpret_cast<Function*>(clGetExtensionFunctionAddressForPlatform(platform(), name));
  }

  cl_context context() const { return context_.get(); }
  cl_command_queue queue(gpu::Lane lane) const {
    return (lane == gpu::Lane::Frames ? frames_queue_ : inference_queue_).get();
  }
  /// For mapping, which must not wait behind kernels.
  cl_command_queue host_queue() const { return host_queue_.get(); }

  cl_device_id const device;
  gpu::Traits traits;
  const gpu::HangWatch hang_watch{traits};

 private:
  cl_platform_id platform() const {
    return query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  }
  void open_own();
  void share(cl_command_queue queue);
  OwnedQueue make_queue(cl_command_queue_properties properties) const;
  OwnedQueue make_low_priority_queue() const;
  bool reads_texels() const;

  std::string extensions_;
  OwnedContext context_;
  OwnedQueue frames_queue_;
  OwnedQueue inference_queue_;
  OwnedQueue host_queue_;
};

using ConnectionRef = std::shared_ptr<const Connection>;

std::shared_ptr<Device> make_device(ConnectionRef connection);

}  // namespace sinew::opencl
