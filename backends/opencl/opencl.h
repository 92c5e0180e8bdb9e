#pragma once

#include <CL/cl.h>

#include "backends/gpu/device.h"

// What a host program needs to share its OpenCL objects with Sinew. Nothing here has to be linked.

namespace sinew::opencl {

/// Goes in BackendOptions::shared_device.
struct SharedDevice final : sinew::SharedDevice {
  /// An in-order queue, which also names the context and the device. Sinew retains it and runs all its
  /// kernels on it. Profiles use the device's timestamps if it has CL_QUEUE_PROFILING_ENABLE.
  cl_command_queue queue = nullptr;
};

/// What gpu::Backend::device is on the OpenCL back end.
class Device : public gpu::Device {
 public:
  virtual cl_context context() const = 0;
  virtual cl_device_id id() const = 0;
  /// A shared device has one queue for both lanes.
  virtual cl_command_queue queue(gpu::Lane lane) const = 0;

  /// Retains a buffer of the same context. Sinew never maps it.
  virtual std::shared_ptr<gpu::Buffer> wrap_buffer(cl_mem buffer) = 0;
  /// Retains a two-dimensional image of the same context, which `read_imagef` can read.
  virtual std::shared_ptr<gpu::Texture> wrap_texture(cl_mem image) = 0;
  virtual cl_mem handle_of(const gpu::Buffer& buffer) const = 0;
};

}  // namespace sinew::opencl
