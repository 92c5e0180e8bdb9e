#pragma once

#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_pool.h"

#define SINEW_SYSTEM_FORMATS                                                               \
  "{ NV12, NV21, I420, YV12, Y42B, Y444, YUY2, UYVY, YVYU, NV16, RGBA, BGRA, RGBx, BGRx, " \
  "ARGB, ABGR, xRGB, xBGR, RGB, BGR, P010_10LE, I420_10LE, GRAY8 }"

namespace sinew::gst {

/// Frames that the CPU can map.
class SystemMemory : public FrameMemory {
 public:
  explicit SystemMemory(const VideoFormat& format) : format_(format) {}

  void convert(GstBuffer* frame, const Conversion& conversion, FrameCounters& counters) override;
  Buffer paint(Buffer frame, const DrawList& list, FrameCounters& counters) override;

 private:
  Buffer copy_of(GstBuffer* frame);

  VideoFormat format_;
  Converter converter_;
  FramePool copies_;
};

}  // namespace sinew::gst
