#pragma once

#include <span>

#include "core/image/image.h"

// Frames that an application describes with a format's name, pointers and strides.

namespace sinew {

/// Named by their bytes in memory.
enum class NamedFormat : uint32_t { Rgba, Bgra, Rgb, Bgr, Nv12, I420, Yuy2 };

/// Each of these throws if it is given something that no frame can have.
PixelFormat pixel_format(NamedFormat format);
Size frame_size(uint32_t width, uint32_t height);
/// A stride of zero means that nothing lies between rows. The image is only for reading.
Image host_frame(NamedFormat format, Size size, Colorimetry colorimetry,
                 std::span<const void* const, 3> planes, std::span<const uint32_t, 3> strides);

}  // namespace sinew
