#pragma once

#include "backends/cuda/cuda.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/frames/device_image.h"
#include "core/image/grid.h"

namespace sinew::cuda {

/// A frame as CUDA reaches it, for as long as its owner holds it.
struct FramePlanes {
  std::array<Plane, 3> planes;
  /// One for each plane that is an array.
  std::array<std::shared_ptr<gpu::Texture>, 3> textures;
  /// Where others queue their work on it. Without one, they expect the frame to be idle when it is passed on.
  CUstream_st* stream = nullptr;
};

/// Makes the frames of one stream ready for kernels, in turn with the work that others queue on them.
class FrameAccess {
 public:
  FrameAccess(const PixelFormat& format, const Colorimetry& colorimetry)
      : format_(format), colorimetry_(colorimetry) {}

  gpu::DeviceFrame read(const FramePlanes& source, Size size, gpu::Backend& backend);
  /// A kernel may change these rows. `target` starts with the pixels of `from`, which may be the target
  /// itself, or null if the kernel writes every pixel.
  gpu::DeviceFrame write(const FramePlanes* from, const FramePlanes& target, Size size, Interval rows,
                         gpu::Backend& backend);

  int plane_count() const { return 1 + std::ranges::max(format_.components, {}, &Component::plane).plane; }
  /// The bytes of a row that hold pixels, and the number of rows.
  Size extent_of(int plane, Size size) const;

 private:
  gpu::DeviceImage image_of(const FramePlanes& frame, Size size, Device& device) const;
  FramePlanes scratch_for(Size size, gpu::Backend& backend);
  std::vector<gpu::Command> copies(const FramePlanes& from, const FramePlanes& to, Size size, Interval rows,
                                   Device& device) const;

  PixelFormat format_;
  Colorimetry colorimetry_;
  std::shared_ptr<gpu::Buffer> scratch_;
};

inline Device& device_of(gpu::Backend& backend) { return static_cast<Device&>(*backend.device()); }

}  // namespace sinew::cuda
