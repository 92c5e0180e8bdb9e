#pragma once

#include <array>
#include <cstdint>

#include "core/image/geometry.h"

namespace sinew {

enum class ColorMatrix { Bt601, Bt709, Bt2020, Smpte240m, Fcc };
enum class Transfer { Standard, Hlg, Pq };

struct Colorimetry {
  ColorMatrix matrix = ColorMatrix::Bt601;
  bool full_range = false;
  Transfer transfer = Transfer::Standard;
  /// Whether subsampled chroma lies on the first luma sample rather than between two.
  bool chroma_cosited_x = false;
  bool chroma_cosited_y = false;
};

/// Where the samples of one colour component lie. This covers planar, semi-planar and packed formats alike.
struct Component {
  int plane = 0;
  /// Bytes from the start of a row to its first sample, and from one sample to the next.
  int offset = 0;
  int step = 1;
  /// Subsampling, as a power of two.
  int shift_x = 0;
  int shift_y = 0;
};

enum class ColorModel { Rgb, Yuv, Gray, Bayer };
/// The colours of the top-left 2x2 pixels.
enum class BayerPattern { Bggr, Gbrg, Grbg, Rggb };

struct PixelFormat {
  ColorModel model = ColorModel::Rgb;
  /// R, G, B or Y, U, V. Grey and Bayer have only the first.
  std::array<Component, 3> components;
  /// Over 8 bits, a sample is a little-endian 16-bit word, shifted left by `bit_shift`.
  int bits = 8;
  int bit_shift = 0;
  BayerPattern bayer = BayerPattern::Bggr;
  /// The byte of a packed pixel that holds alpha, or -1.
  int alpha_offset = -1;
};

struct Plane {
  uint8_t* data = nullptr;
  int stride = 0;
};

/// A frame in host memory, which it does not own.
struct Image {
  PixelFormat format;
  Colorimetry colorimetry;
  Size size;
  std::array<Plane, 3> planes;
};

}  // namespace sinew
