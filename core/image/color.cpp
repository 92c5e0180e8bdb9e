#include "core/image/color.h"

#include <algorithm>
#include <cmath>

namespace sinew {
namespace {

/// The shares of red, green and blue in luma.
Triple luma_weights(ColorMatrix matrix) {
  const auto with_green = [](float red, float blue) { return Triple{red, 1 - red - blue, blue}; };
  switch (matrix) {
    case ColorMatrix::Bt709:
      return with_green(0.2126f, 0.0722f);
    case ColorMatrix::Bt2020:
      return with_green(0.2627f, 0.0593f);
    case ColorMatrix::Smpte240m:
      return with_green(0.212f, 0.087f);
    case ColorMatrix::Fcc:
      return with_green(0.30f, 0.11f);
    case ColorMatrix::Bt601:
      break;
  }
  return with_green(0.299f, 0.114f);
}

/// Where black and neutral chroma lie, and how many steps of a sample make one level.
struct Range {
  float black;
  float neutral;
  float luma_gain;
  float chroma_gain;
};

Range range_of(bool full, int bits) {
  const float unit = std::ldexp(1.0f, bits - 8);
  if (!full) return {16 * unit, 128 * unit, 219 * unit / 255, 224 * unit / 255};
  const float gain = (256 * unit - 1) / 255;
  return {0, 128 * unit, gain, gain};
}

/// The signal, from 0 to 1, at which ITU-R BT.2408 puts diffuse white.
float reference_white(Transfer transfer) {
  if (transfer == Transfer::Standard) return 1;
  return transfer == Transfer::Hlg ? 0.75f : 0.58f;
}

/// The light that ITU-R BT.2100 gives for a signal from 0 to 1, on a 1000-nit display in the case of HLG.
float nits(Transfer transfer, float signal) {
  if (transfer == Transfer::Hlg) {
    const float scene = signal <= 0.5f ? signal * signal / 3
                                       : (std::exp((signal - 0.55991073f) / 0.17883277f) + 0.28466892f) / 12;
    return 1000 * std::pow(scene, 1.2f);
  }
  const float root = std::pow(signal, 1 / 78.84375f);
  const float ratio = std::max(root - 0.8359375f, 0.0f) / (18.8515625f - 18.6875f * root);
  return 10000 * std::pow(ratio, 1 / 0.1593017578125f);
}

Triple clamped(Triple levels) {
  for (float& level : levels) level = std::clamp(level, 0.0f, 255.0f);
  return levels;
}

}  // namespace

Triple ColorTransform::operator()(const Triple& input) const {
  Triple output{};
  for (int i = 0; i < 3; ++i) {
    output[i] = rows[i][0] * input[0] + rows[i][1] * input[1] + rows[i][2] * input[2] + rows[i][3];
  }
  return output;
}

ColorTransform yuv_to_rgb(const Colorimetry& colorimetry, int bits) {
  const auto [red, green, blue] = luma_weights(colorimetry.matrix);
  const Range range = range_of(colorimetry.full_range, bits);
  const auto row = [&](float u, float v) {
    const float offset = -range.black / range.luma_gain - (u + v) * range.neutral / range.chroma_gain;
    return std::array{1 / range.luma_gain, u / range.chroma_gain, v / range.chroma_gain, offset};
  };
  const float red_by_v = 2 * (1 - red);
  const float blue_by_u = 2 * (1 - blue);
  return {{row(0, red_by_v), row(-blue_by_u * blue / green, -red_by_v * red / green), row(blue_by_u, 0)}};
}

ColorTransform rgb_to_yuv(const Colorimetry& colorimetry, int bits) {
  const auto [red, green, blue] = luma_weights(colorimetry.matrix);
  const Range range = range_of(colorimetry.full_range, bits);
  const float y = range.luma_gain;
  const float u = range.chroma_gain / (2 * (1 - blue));
  const float v = range.chroma_gain / (2 * (1 - red));
  return {{{{y * red, y * green, y * blue, range.black},
            {-u * red, -u * green, u * (1 - blue), range.neutral},
            {v * (1 - red), -v * green, -v * blue, range.neutral}}}};
}

ColorTransform samples_to_rgb(const PixelFormat& format, const Colorimetry& colorimetry) {
  if (format.model == ColorModel::Yuv) return yuv_to_rgb(colorimetry, format.bits);
  const bool grey = format.model == ColorModel::Gray;
  const Range range = range_of(!grey || colorimetry.full_range, format.bits);
  ColorTransform transform;
  for (int i = 0; i < 3; ++i) {
    transform.rows[i] = {0, 0, 0, -range.black / range.luma_gain};
    transform.rows[i][grey ? 0 : i] = 1 / range.luma_gain;
  }
  return transform;
}

Triple rgb_to_samples(const Triple& levels, const PixelFormat& format, const Colorimetry& colorimetry) {
  Triple signal = levels;
  for (float& level : signal) level *= reference_white(colorimetry.transfer);
  if (format.model == ColorModel::Yuv || format.model == ColorModel::Gray) {
    return rgb_to_yuv(colorimetry, format.bits)(signal);
  }
  for (float& level : signal) level *= range_of(true, format.bits).luma_gain;
  return signal;
}

float tone_map(Transfer transfer, float level) {
  if (transfer == Transfer::Standard) return level;
  constexpr float kReferenceWhiteNits = 203;
  const float light = nits(transfer, level / 255) / kReferenceWhiteNits;
  return 255 * std::pow(light < 0.5f ? light : 1 - 0.25f / light, 1 / 2.4f);
}

Triple to_sdr(Transfer transfer, const Triple& levels) {
  Triple result = clamped(levels);
  if (transfer == Transfer::Standard) return result;
  for (float& level : result) level = tone_map(transfer, level);
  return clamped(kWideToStandardGamut(result));
}

}  // namespace sinew
