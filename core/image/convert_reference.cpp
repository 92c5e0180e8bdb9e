#include "core/image/convert_reference.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "core/image/color.h"
#include "core/image/exposure.h"

namespace sinew {
namespace {

/// A stretch of an axis, where cell k reaches from k to k + 1.
struct Box {
  double low;
  double high;

  double share_of(int cell) const {
    return (std::min<double>(high, cell + 1) - std::max<double>(low, cell)) / (high - low);
  }
};

/// Every filter is the mean over a box. One that is a cell wide interpolates linearly.
Box box_at(const Axis& axis, double position, Filter filter, float footprint) {
  if (filter == Filter::Nearest) {
    const double cell = std::clamp<double>(std::floor(position / axis.spacing), axis.first, axis.last);
    return {cell, cell + 1};
  }
  const double middle = std::clamp<double>(axis.cell_at(position), axis.first, axis.last) + 0.5;
  const double reach = filter == Filter::Area ? axis.box_width(footprint) / 2 : 0.5;
  return {std::max<double>(middle - reach, axis.first), std::min<double>(middle + reach, axis.last + 1)};
}

uint32_t sample_at(const Grid& grid, const Field& field, int x, int y) {
  const int start = x * grid.cell_bytes;
  uint32_t cell = 0;
  std::memcpy(&cell, grid.row(y) + start, std::min(grid.cell_bytes, grid.row_bytes - start));
  return (cell >> field.shift) & grid.sample_mask;
}

float mean_over(const Grid& grid, const Field& field, const Box& across, const Box& down) {
  double mean = 0;
  for (auto y = static_cast<int>(down.low); y < down.high; ++y) {
    for (auto x = static_cast<int>(across.low); x < across.high; ++x) {
      mean += across.share_of(x) * down.share_of(y) * sample_at(grid, field, x, y);
    }
  }
  return static_cast<float>(mean);
}

class Picture {
 public:
  Picture(const Image& image, const PixelBox& box)
      : image_(image),
        box_(box),
        grids_(image, box),
        to_rgb_(samples_to_rgb(image.format, image.colorimetry)) {}

  Triple levels_at(double x, double y, Filter filter, Point footprint) const {
    std::array<float, 4> samples{};
    for (const Grid& grid : grids_) {
      const Box across = box_at(grid.x, x, filter, footprint.x);
      const Box down = box_at(grid.y, y, filter, footprint.y);
      for (int i = 0; i < grid.field_count; ++i) {
        samples[grid.fields[i].channel] = mean_over(grid, grid.fields[i], across, down);
      }
    }
    if (image_.format.model == ColorModel::Bayer) samples[1] = (samples[1] + samples[kExtraChannel]) / 2;
    return to_sdr(image_.colorimetry.transfer, to_rgb_({samples[0], samples[1], samples[2]}));
  }

 private:
  const Image& image_;
  PixelBox box_;
  Grids grids_;
  ColorTransform to_rgb_;
};

template <typename T>
void store_rounded(const Tensor& tensor, int64_t index, double value) {
  using Limits = std::numeric_limits<T>;
  tensor.data<T>()[index] =
      static_cast<T>(std::clamp<double>(std::nearbyint(value), Limits::min(), Limits::max()));
}

void store(const Tensor& tensor, int64_t index, float value) {
  if (tensor.dtype() == DType::Float32) tensor.data<float>()[index] = value;
  if (tensor.dtype() == DType::Float16) tensor.data<Half>()[index] = Half(value);
  if (tensor.dtype() == DType::UInt8) store_rounded<uint8_t>(tensor, index, value);
  if (tensor.dtype() == DType::Int8) store_rounded<int8_t>(tensor, index, value);
  if (tensor.dtype() == DType::Int32) store_rounded<int32_t>(tensor, index, value);
}

void store_pixel(const Tensor& tensor, int64_t pixel, Triple levels, const Sampling& sampling) {
  const int64_t channels = tensor.shape()[3];
  if (channels == 1) {
    levels[0] = kGreyWeights[0] * levels[0] + kGreyWeights[1] * levels[1] + kGreyWeights[2] * levels[2];
  } else if (sampling.order == ChannelOrder::Bgr) {
    std::swap(levels[0], levels[2]);
  }
  for (int c = 0; c < channels; ++c) {
    store(tensor, pixel * channels + c, (levels[c] - sampling.mean[c]) / sampling.std[c]);
  }
}

}  // namespace

void check_conversion(size_t map_count, const Sampling& sampling, const TensorType& tensor) {
  const Shape& shape = tensor.shape;
  if (shape.rank() != 4 || (shape[3] != 1 && shape[3] != 3)) {
    fail("a picture needs a tensor of shape [N, H, W, 3 or 1], not ", shape);
  }
  constexpr std::array kTypes{DType::Float32, DType::Float16, DType::UInt8, DType::Int8, DType::Int32};
  if (std::ranges::find(kTypes, tensor.dtype) == kTypes.end()) {
    fail("a picture cannot be converted to ", tensor.dtype, ", only to ", join(kTypes));
  }
  if (static_cast<int64_t>(map_count) > shape[0])
    fail(map_count, " regions do not fit a batch of ", shape[0]);
  for (int c = 0; c < shape[3]; ++c) {
    if (!std::isfinite(sampling.mean[c]) || !std::isnormal(sampling.std[c])) {
      fail("cannot normalise with mean ", sampling.mean[c], " and std ", sampling.std[c],
           ": both must be finite, and std must not be zero");
    }
  }
}

bool is_usable(const Affine& map) {
  return std::ranges::all_of(std::array{map.xx, map.xy, map.x0, map.yx, map.yy, map.y0},
                             [](float number) { return std::abs(number) <= 1e9f; });
}

Point area_footprint(const Affine& map, const PixelBox& picture, Size tensor) {
  const float limit = 2.0f * static_cast<float>(std::max(picture.x.size(), picture.y.size())) /
                      static_cast<float>(std::min(tensor.width, tensor.height));
  return {std::min(std::hypot(map.xx, map.xy), limit), std::min(std::hypot(map.yx, map.yy), limit)};
}

std::optional<PixelBox> shown_pixels(const PixelBox& picture, Border border, std::span<const Rect> windows,
                                     size_t item) {
  if (item >= windows.size()) return border == Border::Fill ? std::optional(picture) : std::nullopt;
  PixelBox shown = pixels_under(windows[item], {picture.x.end, picture.y.end});
  shown.x.begin = std::max(shown.x.begin, picture.x.begin);
  shown.y.begin = std::max(shown.y.begin, picture.y.begin);
  return shown.empty() ? PixelBox{} : shown;
}

void convert_reference(const Image& image, const Rect& visible, std::span<const Affine> tensor_to_stored,
                       const Sampling& sampling, const Tensor& tensor, std::span<const Rect> windows) {
  check_conversion(tensor_to_stored.size(), sampling, tensor.type());
  const Size size{static_cast<int>(tensor.shape()[2]), static_cast<int>(tensor.shape()[1])};
  const PixelBox box = pixels_under(visible, image.size);
  const auto picture = box.empty() ? std::nullopt : std::make_optional<Picture>(image, box);
  const Triple fill{sampling.fill_level, sampling.fill_level, sampling.fill_level};

  int64_t pixel = 0;
  for (size_t item = 0; item < tensor_to_stored.size(); ++item) {
    const Affine& map = tensor_to_stored[item];
    const auto part = shown_pixels(box, sampling.border, windows, item);
    const bool usable = picture && is_usable(map);
    const Point footprint = area_footprint(map, box, size);
    for (int row = 0; row < size.height; ++row) {
      for (int column = 0; column < size.width; ++column) {
        const double x = map.xx * (column + 0.5) + map.xy * (row + 0.5) + map.x0;
        const double y = map.yx * (column + 0.5) + map.yy * (row + 0.5) + map.y0;
        const bool shown =
            usable &&
            (!part || (x >= part->x.begin && x < part->x.end && y >= part->y.begin && y < part->y.end));
        Triple levels = fill;
        if (shown) {
          levels = picture->levels_at(x, y, sampling.filter, footprint);
          for (float& level : levels) level = brightened(level, sampling.gain);
        }
        store_pixel(tensor, pixel++, levels, sampling);
      }
    }
  }
}

}  // namespace sinew
