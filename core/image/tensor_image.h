#pragma once

#include <array>

#include "core/image/image.h"
#include "core/model/tensor.h"

namespace sinew {

/// How a tensor's numbers become pixels: level = value * scale + offset, rounded and clamped to 0 to 255.
struct TensorLevels {
  bool channels_first = false;
  /// For red, green and blue. A one-channel tensor feeds all three.
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{0, 0, 0};
};

/// Writes a host tensor of one or three channels into an 8-bit RGB image of the same size, in any byte order.
/// Sides of 1, such as the batch, may be present or not. NaN becomes 0, and alpha opaque.
void tensor_to_image(const Tensor& tensor, const TensorLevels& levels, const Image& image);

}  // namespace sinew
