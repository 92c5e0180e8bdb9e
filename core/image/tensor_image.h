#pragma once

#include <optional>

#include <array>

#include "core/base/tensor.h"
#include "core/image/convert.h"

namespace sinew {

/// How a tensor's numbers become pixels: level = value * scale + offset, rounded and clamped to 0 to 255.
struct TensorLevels {
  bool channels_first = false;
  /// In the tensor's order. A one-channel tensor feeds all three.
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{0, 0, 0};
  ChannelOrder order = ChannelOrder::Rgb;

  /// The component of a pixel that one of the tensor's channels goes to.
  const Component& component(const PixelFormat& format, int channel) const {
    return format.components[order == ChannelOrder::Bgr ? 2 - channel : channel];
  }
};

/// 1 or 3. Throws if a tensor of this shape is not a picture of this size.
int picture_channels(const Shape& shape, bool channels_first, Size size);

/// Writes a host tensor of one or three channels into an 8-bit RGB image of the same size, in any byte order.
/// Sides of 1, such as the batch, may be present or not. NaN becomes 0, and alpha opaque.
void tensor_to_image(const Tensor& tensor, const TensorLevels& levels, const Image& image);

struct PictureShape {
  Size size;
  bool channels_first = false;
};

/// Empty unless a tensor of this shape is a picture of 1 or 3 channels. Where the shape would do for both
/// layouts, the model's input decides.
std::optional<PictureShape> picture_shape(const Shape& shape, bool input_is_channels_first);

}  // namespace sinew
