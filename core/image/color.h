#pragma once

// A "level" is an R, G or B value from 0 to 255. A "sample" is a stored number, from 0 to 2^bits - 1.

#include <array>

#include "core/image/image.h"

namespace sinew {

using Triple = std::array<float, 3>;

/// Output i is rows[i][0] * a + rows[i][1] * b + rows[i][2] * c + rows[i][3].
struct ColorTransform {
  std::array<std::array<float, 4>, 3> rows{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

  Triple operator()(const Triple& input) const;
};

/// From Y, U and V samples to levels, which may need clamping.
ColorTransform yuv_to_rgb(const Colorimetry& colorimetry, int bits);
ColorTransform rgb_to_yuv(const Colorimetry& colorimetry, int bits);

/// The same for any colour model. Grey has a range as luma does; RGB and Bayer are always full range.
ColorTransform samples_to_rgb(const PixelFormat& format, const Colorimetry& colorimetry);
/// The samples that show an SDR colour. In HDR video its white is the reference white, not the peak.
Triple rgb_to_samples(const Triple& levels, const PixelFormat& format, const Colorimetry& colorimetry);

/// What one-channel tensors hold: BT.601 luma, as OpenCV and Pillow compute grey.
inline constexpr Triple kGreyWeights{0.299f, 0.587f, 0.114f};

/// The SDR level for an HLG or PQ level. Light up to half of reference white is kept, and the rest rolls off.
float tone_map(Transfer transfer, float level);

/// From BT.2020 to BT.709 primaries. Applied to levels instead of light, it is cheap, and exact near grey.
inline constexpr ColorTransform kWideToStandardGamut{
    {{{1.6605f, -0.5876f, -0.0729f, 0}, {-0.1246f, 1.1329f, -0.0083f, 0}, {-0.0182f, -0.1006f, 1.1188f, 0}}}};

/// Clamps levels. For HDR it then applies `tone_map` and kWideToStandardGamut, and clamps again.
Triple to_sdr(Transfer transfer, const Triple& levels);

}  // namespace sinew
