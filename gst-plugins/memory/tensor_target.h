#pragma once

#include "backends/gpu/frames/frame_kernels.h"
#include "core/runtime/tensor_pool.h"

namespace sinew::gst {

/// One frame's way into one input tensor.
struct Conversion {
  Rect visible;
  std::span<const Affine> tensor_to_stored;
  Sampling sampling;
  TensorType type;
};

/// Where the input tensors of one back end come from.
class TensorTarget {
 public:
  explicit TensorTarget(std::shared_ptr<Backend> backend)
      : backend_(std::move(backend)),
        gpu_(gpu::as_gpu(backend_)),
        on_device_([this](size_t bytes) { return backend_->allocate(bytes); }),
        kernels_(gpu_) {}

  const std::shared_ptr<Backend>& backend() const { return backend_; }
  /// Null for the CPU.
  const std::shared_ptr<gpu::Backend>& gpu() const { return gpu_; }

  /// For the CPU to fill. A GPU back end then uploads it.
  Tensor host_tensor(const TensorType& type) { return on_host_.take(type); }

  /// Starts a kernel on the GPU. The tensor's `written` fence tells when it is done with the frame.
  Tensor convert(const gpu::DeviceImage& image, const Conversion& conversion, gpu::Handover handover = {}) {
    Tensor tensor = on_device_.take(conversion.type);
    kernels_.convert(image, conversion.visible, conversion.tensor_to_stored, conversion.sampling, tensor,
                     std::move(handover));
    return tensor;
  }

  /// Where frames that the CPU makes should lie, for a GPU. Device and Pinned ones are copied to it.
  gpu::Memory frame_memory = gpu::Memory::Mapped;

 private:
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<gpu::Backend> gpu_;
  TensorPool on_host_;
  TensorPool on_device_;
  gpu::FrameKernels kernels_;
};

}  // namespace sinew::gst
