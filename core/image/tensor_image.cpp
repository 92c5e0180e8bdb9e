#include "core/image/tensor_image.h"

#include <algorithm>

namespace sinew {
namespace {

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const int64_t side : shape) {
    if (side != 1) rest.push_back(side);
  }
  return rest;
}

uint8_t to_byte(float level) { return static_cast<uint8_t>(std::min(255.0f, std::max(0.0f, level + 0.5f))); }

template <typename T>
void write_pixels(const T* values, int channels, const TensorLevels& levels, const Image& image) {
  const auto [width, height] = image.size;
  const int64_t pixel_step = levels.channels_first ? 1 : channels;
  const int64_t channel_step = levels.channels_first ? int64_t{width} * height : 1;
  const int step = image.format.components[0].step;
  for (int64_t y = 0; y < height; ++y) {
    uint8_t* const row = image.planes[0].data + y * image.planes[0].stride;
    if (step > 3) std::fill_n(row, width * step, 255);
    for (int c = 0; c < 3; ++c) {
      const T* const from = values + y * width * pixel_step + (c % channels) * channel_step;
      uint8_t* const to = row + levels.component(image.format, c).offset;
      const float scale = levels.scale[c];
      const float offset = levels.offset[c];
      for (int x = 0; x < width; ++x)
        to[x * step] = to_byte(static_cast<float>(from[x * pixel_step]) * scale + offset);
    }
  }
}

}  // namespace

int picture_channels(const Shape& shape, bool channels_first, Size size) {
  for (const int channels : {1, 3}) {
    const Shape expected =
        channels_first ? Shape{channels, size.height, size.width} : Shape{size.height, size.width, channels};
    if (without_ones(shape) == without_ones(expected)) return channels;
  }
  fail("a tensor of shape ", shape, " is not a ", size.width, "x", size.height,
       " picture with 1 or 3 channels ", channels_first ? "first" : "last");
}

void tensor_to_image(const Tensor& tensor, const TensorLevels& levels, const Image& image) {
  const PixelFormat& format = image.format;
  if (format.model != ColorModel::Rgb || format.bits != 8 || format.components[0].step < 3) {
    fail("a tensor can only be shown as packed 8-bit RGB");
  }
  if (!tensor.on_host()) fail("the CPU cannot show a tensor that is on a device");
  const int channels = picture_channels(tensor.shape(), levels.channels_first, image.size);
  if (tensor.dtype() == DType::UInt8) {
    write_pixels(tensor.data<uint8_t>(), channels, levels, image);
  } else {
    write_pixels(tensor.as(DType::Float32).data<float>(), channels, levels, image);
  }
}

std::optional<PictureShape> picture_shape(const Shape& shape, bool input_is_channels_first) {
  std::vector<int64_t> sides(shape.begin(), shape.end());
  while (sides.size() > 2 && sides.front() == 1) sides.erase(sides.begin());
  // One row alone is a list of scores.
  if (sides.size() == 2 && sides.front() > 1) sides.push_back(1);
  const auto is_channels = [](int64_t side) { return side == 1 || side == 3; };
  if (sides.size() != 3 || !(is_channels(sides[0]) || is_channels(sides[2])) ||
      std::ranges::count(sides, 0) > 0)
    return std::nullopt;
  const bool first = is_channels(sides[0]) && (input_is_channels_first || !is_channels(sides[2]));
  return PictureShape{{static_cast<int>(sides[first ? 2 : 1]), static_cast<int>(sides[first ? 1 : 0])},
                      first};
}

}  // namespace sinew
