#pragma once

#include <array>
#include <memory>
#include <span>

#include "core/base/tensor.h"
#include "core/image/image.h"

namespace sinew {

/// Area is the mean over a tensor pixel's footprint, and equals Bilinear where the picture is enlarged.
enum class Filter { Bilinear, Area, Nearest };
/// What a tensor pixel shows when its centre is outside the picture. Inside, filters stop at the edge.
enum class Border { Fill, Replicate };
enum class ChannelOrder { Rgb, Bgr };

/// How pixels become numbers: (level - mean) / std, with levels from 0 to 255 and the channels in the
/// tensor's order. Integer tensors are rounded and clamped.
struct Sampling {
  Filter filter = Filter::Bilinear;
  Border border = Border::Fill;
  /// The grey level of Border::Fill, before normalisation.
  float fill_level = 0;
  ChannelOrder order = ChannelOrder::Rgb;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};
  /// Brightens the picture, but not the fill, before normalisation. See core/image/exposure.h.
  float gain = 1;
};

/// A thumbnail is this many pixels wide and high, whatever the shape of what it shows.
inline constexpr int kThumbnailSide = 32;

/// RGB levels, as the default Sampling gives them.
inline TensorType thumbnails_type(size_t count) {
  return {DType::UInt8, {static_cast<int64_t>(count), kThumbnailSide, kThumbnailSide, 3}};
}

/// Turns frames into tensors in one pass: colour, crop, rotation, resize and normalisation. It keeps its
/// tables between calls, so it allocates nothing in a steady stream.
class Converter {
 public:
  Converter();
  ~Converter();

  /// Writes item i of `tensor`, which is [N, H, W, 3 or 1] on the host, from the part of the image that
  /// `tensor_to_stored[i]` maps it to. Nothing outside `visible` shows in it. Items without a map are
  /// left as they are. The tensor is float32, float16, uint8, int8 or int32. An item that has a
  /// window, in stored pixels, shows the fill level wherever a pixel's centre is outside it.
  void convert(const Image& image, const Rect& visible, std::span<const Affine> tensor_to_stored,
               const Sampling& sampling, const Tensor& tensor, std::span<const Rect> windows = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sinew
