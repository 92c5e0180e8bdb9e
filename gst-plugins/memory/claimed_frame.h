#pragma once

#include "backends/gpu/frames/device_image.h"
#include "backends/gpu/frames/shared_block.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// A frame in our mapped memory or in linear DMA-BUFs, held for one kernel to use in place.
class ClaimedFrame {
 public:
  /// For `backend`, which imports DMA-BUFs, or with none for the back end that has used the frame before.
  ClaimedFrame(GstBuffer* frame, const VideoFormat& format, std::shared_ptr<gpu::Backend> backend);

  /// False if no kernel can reach the frame, and the CPU must map it.
  explicit operator bool() const { return !blocks_.empty(); }
  const gpu::DeviceImage& image() const { return image_; }
  const std::shared_ptr<gpu::Backend>& backend() const { return backend_; }
  /// Ends the claim. Whoever maps our memory waits for the fence. Others cannot, so for a DMA-BUF this does.
  void release_after(const std::shared_ptr<gpu::Fence>& fence);

 private:
  bool claim_planes(GstBuffer* frame, const VideoFormat& format);
  gpu::SharedBlock* claim(GstMemory* memory);

  std::shared_ptr<gpu::Backend> backend_;
  gpu::DeviceImage image_;
  std::vector<std::pair<gpu::SharedBlock*, std::unique_lock<std::mutex>>> blocks_;
  bool is_imported_ = false;
};

bool is_dmabuf(GstBuffer* frame);

}  // namespace sinew::gst
