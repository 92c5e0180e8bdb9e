#pragma once

#include "gst-plugins/memory/claimed_frame.h"
#include "gst-plugins/memory/tensor_target.h"
#include "gst-plugins/video/mapped_frame.h"

namespace sinew::gst {

/// Converts frames from a copy in device memory, for GPUs that read the host's memory slowly.
class FrameUpload {
 public:
  /// The device copies a frame that lies in pinned memory.
  Tensor convert(const ClaimedFrame& frame, const FrameLayout& layout, const Conversion& conversion,
                 TensorTarget& target);
  /// The CPU first copies any other frame there.
  Tensor convert(const MappedFrame& frame, const FrameLayout& layout, const Conversion& conversion,
                 TensorTarget& target);

 private:
  Tensor convert(gpu::DeviceImage image, const FrameLayout& layout, const Conversion& conversion,
                 TensorTarget& target);
  void make_room(std::shared_ptr<gpu::Buffer>& buffer, gpu::Memory memory, size_t bytes,
                 const TensorTarget& target);

  std::shared_ptr<gpu::Backend> backend_;
  std::shared_ptr<gpu::Buffer> on_device_;
  std::shared_ptr<gpu::Buffer> staging_;
  std::shared_ptr<gpu::Fence> staging_read_;
};

/// The kind of memory in which frames of this format reach a tensor of this size soonest.
gpu::Memory fastest_memory(const std::shared_ptr<gpu::Backend>& backend, const VideoFormat& format,
                           Size tensor);

}  // namespace sinew::gst
