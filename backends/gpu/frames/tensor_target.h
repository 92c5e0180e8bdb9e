#pragma once

#include "backends/gpu/frames/frame_kernels.h"
#include "core/image/frame_layout.h"
#include "core/runtime/tensor_pool.h"
#include "core/stream/frame.h"

namespace sinew::gpu {

/// Makes the input tensors of one back end from frames, wherever those lie. One thread uses it at a time.
class TensorTarget {
 public:
  explicit TensorTarget(std::shared_ptr<sinew::Backend> backend);

  const std::shared_ptr<sinew::Backend>& backend() const { return backend_; }
  /// Null for the CPU.
  const std::shared_ptr<Backend>& gpu() const { return gpu_; }

  /// Converts on the CPU. A GPU back end uploads the tensor when it runs.
  Tensor convert(const Image& image, const Conversion& conversion);
  /// Starts a kernel on the GPU. The tensor's `written` fence tells when it is done with the frame.
  Tensor convert(const DeviceImage& image, const Conversion& conversion, Handover handover = {});

  /// For GPUs that read the host's memory slowly: the device copies a frame out of pinned memory, and
  /// converts its own copy.
  Tensor convert_copy(DeviceImage image, const FrameLayout& layout, const Conversion& conversion);
  /// The CPU first copies any other frame into pinned memory.
  Tensor convert_copy(const Image& image, const FrameLayout& layout, const Conversion& conversion);

  /// Where frames that the CPU makes should lie, for a GPU. Device and Pinned ones are copied to it.
  Memory frame_memory = Memory::Mapped;

 private:
  void make_room(std::shared_ptr<Buffer>& buffer, Memory memory, const FrameLayout& layout);

  std::shared_ptr<sinew::Backend> backend_;
  std::shared_ptr<Backend> gpu_;
  Converter converter_;
  FrameKernels kernels_;
  TensorPool on_host_;
  TensorPool on_device_;
  TensorPool readbacks_;
  std::shared_ptr<Buffer> copy_;
  std::shared_ptr<Buffer> staging_;
  std::shared_ptr<Fence> staging_read_;
};

}  // namespace sinew::gpu
