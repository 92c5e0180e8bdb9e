#pragma once

#include "backends/gpu/device.h"
#include "core/image/image.h"

namespace sinew::gpu {

/// Rows in a buffer, at any offset and stride, or else a texture.
struct DevicePlane {
  /// Its size is a multiple of four.
  std::shared_ptr<Buffer> buffer;
  size_t offset = 0;
  int stride = 0;
  /// Normalised unsigned, with a texel for each cell and the lanes in the order of the cell's samples.
  std::shared_ptr<Texture> texture;
};

/// A frame in a device's memory. Its planes are all buffers or all textures. The second and the third share
/// a buffer, so textures serve only formats of one or two planes.
struct DeviceImage {
  PixelFormat format;
  Colorimetry colorimetry;
  Size size;
  std::array<DevicePlane, 3> planes;
  /// Fetching from the texture turns sRGB into linear light, which the kernel must undo.
  bool decodes_srgb = false;
};

/// What a frame's owner needs done round a kernel.
struct Handover {
  /// Such as barriers and copies.
  std::vector<Command> before;
  std::vector<Command> after;
  /// Kept at least until the work is complete.
  std::shared_ptr<void> held;
  /// Takes the place of Device::submit, where set. It may wait for the submission's fence.
  std::function<void(const Submission&)> submit;
};

/// A frame, made ready for one kernel.
struct DeviceFrame {
  DeviceImage image;
  Handover handover;
  /// The kernel cannot read the frame where it lies, so the handover copies all of it.
  bool is_copy = false;
};

}  // namespace sinew::gpu
