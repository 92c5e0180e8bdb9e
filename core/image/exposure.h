#pragma once

#include <algorithm>

#include "core/base/tensor.h"

// Models are trained on well-exposed pictures, so dim ones are brightened on their way into a tensor.
// shaders/frame_exposure.kernel measures in the same way.

namespace sinew {

/// Darker pixels are bars and masks, which say nothing about the light.
inline constexpr int kDarkestLit = 4;
/// A picture's white is the highest level that one in this many of its lit pixels reaches.
inline constexpr int kLitPerWhite = 50;
/// A picture with at least this white is left as it is.
inline constexpr int kWellExposed = 128;

/// Above this line gain has no effect, so that whatever is lit in a dark scene keeps some contrast.
inline constexpr float kShoulderSlope = 0.25f;
inline constexpr float kShoulderStart = 255 * (1 - kShoulderSlope);

/// A gain of 1 changes no level.
inline float brightened(float level, float gain) {
  return std::min(level * gain, kShoulderStart + kShoulderSlope * level);
}

/// It rises smoothly from 1, so that video does not flicker as the light fades.
float gain_for_white(int white);
/// The gain that levels a picture, from a thumbnail of it: RGB bytes on the host.
float exposure_gain(const Tensor& thumbnail);

}  // namespace sinew
