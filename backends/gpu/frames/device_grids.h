#pragma once

#include "backends/gpu/frames/device_image.h"
#include "core/image/grid.h"

namespace sinew::gpu {

/// A grid of a frame on a device. Its `data` is null.
struct DeviceGrid : Grid {
  int plane = 0;
  /// The byte of the plane's buffer at which its first row starts.
  int start = 0;
};

/// As Grids. Throws unless the image `is_addressable`.
std::vector<DeviceGrid> grids_of(const DeviceImage& image, const PixelBox& box, Alpha alpha,
                                 const Traits& device);

Binding binding_of(const DevicePlane& plane);

inline int bytes_per_sample(const PixelFormat& format) { return format.bits > 8 ? 2 : 1; }

}  // namespace sinew::gpu
