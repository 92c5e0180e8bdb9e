#include "backends/gpu/frames/device_grids.h"

#include <limits>

#include "backends/gpu/frames/frame_kernels.h"

namespace sinew::gpu {

bool is_addressable(const DeviceImage& image, const Limits& limits) {
  const auto& planes = image.planes;
  if (planes[2].texture || (planes[2].buffer && planes[2].buffer != planes[1].buffer)) return false;
  const size_t most = std::min<size_t>(limits.binding_bytes, std::numeric_limits<int>::max());
  const int unit = bytes_per_sample(image.format);
  return std::ranges::all_of(planes, [&](const DevicePlane& plane) {
    return !plane.buffer || (plane.buffer->size() <= most && plane.buffer->size() % 4 == 0 &&
                             plane.offset % unit == 0 && plane.stride % unit == 0);
  });
}

std::vector<DeviceGrid> grids_of(const DeviceImage& image, const PixelBox& box, Alpha alpha,
                                 const Traits& device) {
  if (!is_addressable(image, device.limits)) {
    fail(ErrorKind::Frame, device.name, ": kernels cannot address this ", image.size.width, "x",
         image.size.height,
         " frame. It is too large, its samples are not aligned, or its chroma planes lie apart");
  }
  const bool is_bayer = image.format.model == ColorModel::Bayer;
  std::vector<DeviceGrid> grids;
  for (const Grid& cells : Grids({image.format, image.colorimetry, image.size}, box, alpha)) {
    DeviceGrid& grid = grids.emplace_back(DeviceGrid{cells});
    grid.plane = is_bayer ? 0 : image.format.components[grid.fields[0].channel].plane;
    const DevicePlane& plane = image.planes.at(grid.plane);
    grid.start = static_cast<int>(plane.offset) + (is_bayer && grid.y.centre > 1 ? plane.stride : 0);
    grid.stride = is_bayer ? 2 * plane.stride : plane.stride;
  }
  return grids;
}

Binding binding_of(const DevicePlane& plane) {
  return {plane.buffer, 0, plane.buffer ? plane.buffer->size() : 0, plane.texture};
}

}  // namespace sinew::gpu
