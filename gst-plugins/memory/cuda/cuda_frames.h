#pragma once

#include "backends/cuda/frame_access.h"
#include "gst-plugins/memory/device_frames.h"

namespace sinew::gst {

/// What CUDAMemory and NVMM have in common.
class CudaFrames : public DeviceFrames {
 public:
  explicit CudaFrames(const VideoFormat& format)
      : info_(format.info), access_(format.pixels, format.colorimetry) {}

  gpu::DeviceFrame read(GstBuffer* frame, Size size, gpu::Backend& backend) override {
    return access_.read(open(frame, size, GST_MAP_READ, cuda::device_of(backend)), size, backend);
  }

  gpu::DeviceFrame write(GstBuffer* from, GstBuffer* to, Size size, const PixelBox& part,
                         gpu::Backend& backend) final {
    const cuda::FramePlanes target = open(to, size, GST_MAP_READWRITE, cuda::device_of(backend));
    if (!from || from == to) return access_.write(from ? &target : nullptr, target, size, part.y, backend);
    const cuda::FramePlanes source = open(from, size, GST_MAP_READ, cuda::device_of(backend));
    return access_.write(&source, target, size, part.y, backend);
  }

 protected:
  /// Throws unless the frame has room for a picture of that size.
  virtual cuda::FramePlanes open(GstBuffer* frame, Size size, GstMapFlags access, cuda::Device& device) = 0;

  const GstVideoInfo& info() const { return info_; }
  const cuda::FrameAccess& planes() const { return access_; }
  [[noreturn]] void fail_to_match(const char* memory, Size size) const {
    fail(ErrorKind::Frame, "a frame in ", memory, " does not match its caps, which say ", size.width, "x",
         size.height, " ", info_.finfo->name);
  }

 private:
  GstVideoInfo info_;
  cuda::FrameAccess access_;
};

}  // namespace sinew::gst
