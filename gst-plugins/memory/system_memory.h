#pragma once

#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_pool.h"

#define SINEW_SYSTEM_FORMATS                                                               \
  "{ NV12, NV21, I420, YV12, Y42B, Y444, YUY2, UYVY, YVYU, NV16, RGBA, BGRA, RGBx, BGRx, " \
  "ARGB, ABGR, xRGB, xBGR, RGB, BGR, P010_10LE, I420_10LE, GRAY8 }"

namespace sinew::gst {

/// Frames that the CPU can map. With a GPU back end, kernels use them in place if they lie in the memory that
/// we have offered upstream, or in DMA-BUFs that the driver imports.
class SystemMemory : public FrameMemory {
 public:
  SystemMemory(GstElement* element, const VideoFormat& format, bool must_be_dmabuf)
      : element_(element),
        format_(format),
        must_be_dmabuf_(must_be_dmabuf),
        own_frames_(Caps(gst_video_info_to_caps(&format.info)).get()) {}

  bool propose_allocation(GstQuery* query, const gpu::TensorTarget& target) override;
  Tensor convert(GstBuffer* frame, const Conversion& conversion, gpu::TensorTarget& target) override;
  Buffer paint(Buffer frame, const DrawList& list, FrameCounters& counters) override;
  Buffer show(const Picture& picture, GstBuffer* origin, FrameCounters& counters) override;

 private:
  bool paint_by_kernel(GstBuffer* frame, const DrawList& list);
  void switch_to_plain_caps();
  Buffer copy_of(GstBuffer* frame);

  GstElement* element_;
  VideoFormat format_;
  /// The caps say memory:DMABuf.
  bool must_be_dmabuf_;
  /// Those that the element gives out no longer do.
  bool has_plain_caps_ = false;
  FramePool own_frames_;
  std::unique_ptr<gpu::FrameKernels> kernels_;
  bool kernels_have_failed_ = false;
};

}  // namespace sinew::gst
