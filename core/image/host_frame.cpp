#include "core/image/host_frame.h"

#include "core/base/error.h"
#include "core/base/limits.h"

namespace sinew {
namespace {

constexpr uint32_t kMaxStride = 1 << 20;

constexpr PixelFormat packed_rgb(int red, int blue, int step) {
  return {.components = {{{0, red, step}, {0, 1, step}, {0, blue, step}}},
          .alpha_offset = step == 4 ? 3 : -1};
}

// In the order of NamedFormat.
constexpr std::array kFormats{packed_rgb(0, 2, 4),
                              packed_rgb(2, 0, 4),
                              packed_rgb(0, 2, 3),
                              packed_rgb(2, 0, 3),
                              PixelFormat{ColorModel::Yuv, {{{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}}},
                              PixelFormat{ColorModel::Yuv, {{{0, 0, 1}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}}},
                              PixelFormat{ColorModel::Yuv, {{{0, 0, 2}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}}}};

/// Zero for a plane that the format lacks.
uint32_t row_bytes(const PixelFormat& format, int plane, uint32_t width) {
  uint32_t bytes = 0;
  for (const Component& component : format.components) {
    if (component.plane == plane)
      bytes = std::max(bytes, (((width - 1) >> component.shift_x) + 1) * component.step);
  }
  return bytes;
}

}  // namespace

Size frame_size(uint32_t width, uint32_t height) {
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxFrameSide)
    fail("a frame cannot be ", width, "x", height, "; each side is from 1 to ", kMaxFrameSide);
  return {static_cast<int>(width), static_cast<int>(height)};
}

PixelFormat pixel_format(NamedFormat format) {
  const auto index = static_cast<uint32_t>(format);
  if (index >= kFormats.size()) fail("there is no pixel format ", index);
  return kFormats[index];
}

Image host_frame(NamedFormat format, Size size, Colorimetry colorimetry,
                 std::span<const void* const, 3> planes, std::span<const uint32_t, 3> strides) {
  Image image{pixel_format(format), colorimetry, size};
  image.colorimetry.full_range |= image.format.model == ColorModel::Rgb;
  for (int plane = 0; plane < std::ssize(image.planes); ++plane) {
    const uint32_t row = row_bytes(image.format, plane, size.width);
    if (row == 0) continue;
    const uint32_t stride = strides[plane] == 0 ? row : strides[plane];
    if (!planes[plane]) fail("plane ", plane, " of the frame is NULL");
    if (stride < row || stride > kMaxStride)
      fail("plane ", plane, " has a stride of ", stride, ", for rows of ", row, " bytes");
    // A converter only reads.
    image.planes[plane] = {static_cast<uint8_t*>(const_cast<void*>(planes[plane])), static_cast<int>(stride)};
  }
  return image;
}

}  // namespace sinew
