#pragma once

#include "backends/cuda/cuda.h"
#include "gst-plugins/memory/device_frames.h"

namespace sinew::gst {

/// A frame as CUDA reaches it, for as long as its buffer is held.
struct CudaPlanes {
  std::array<cuda::Plane, 3> planes;
  /// One for each plane that is an array.
  std::array<std::shared_ptr<gpu::Texture>, 3> textures;
  /// Where others queue their work on it. Without one, they expect the frame to be idle when it is pushed.
  CUstream_st* stream = nullptr;
};

/// What CUDAMemory and NVMM have in common.
class CudaFrames : public DeviceFrames {
 public:
  explicit CudaFrames(const VideoFormat& format) : format_(format) {}

  DeviceFrame read(GstBuffer* frame, Size size, gpu::Backend& backend) final;
  DeviceFrame write(GstBuffer* from, GstBuffer* to, Size size, const PixelBox& part,
                    gpu::Backend& backend) final;

 protected:
  /// Throws unless the frame has room for a picture of that size.
  virtual CudaPlanes open(GstBuffer* frame, Size size, GstMapFlags access, cuda::Device& device) = 0;

  const GstVideoInfo& info() const { return format_.info; }
  int plane_count() const { return GST_VIDEO_INFO_N_PLANES(&info()); }
  /// The bytes of a row that hold pixels, and the number of rows.
  Size extent_of(int plane, Size size) const;
  [[noreturn]] void fail_to_match(const char* memory, Size size) const;

 private:
  gpu::DeviceImage image_of(const CudaPlanes& frame, Size size, cuda::Device& device) const;
  CudaPlanes scratch_for(Size size, gpu::Backend& backend);
  std::vector<gpu::Command> copies(const CudaPlanes& from, const CudaPlanes& to, Size size, Interval rows,
                                   cuda::Device& device) const;

  VideoFormat format_;
  std::shared_ptr<gpu::Buffer> scratch_;
};

}  // namespace sinew::gst
