#pragma once

#include <array>
#include <cstddef>

#include "core/image/geometry.h"

namespace sinew {

/// Where a frame's planes lie in its buffer.
struct FrameLayout {
  Size size;
  int planes = 1;
  std::array<size_t, 3> offsets{};
  std::array<int, 3> strides{};
  /// The bytes of a row that hold pixels, and the number of rows.
  std::array<Size, 3> extents{};

  /// From a plane's first sample to the end of its last.
  size_t bytes_of(int plane) const {
    return static_cast<size_t>(strides[plane]) * (extents[plane].height - 1) + extents[plane].width;
  }
};

}  // namespace sinew
