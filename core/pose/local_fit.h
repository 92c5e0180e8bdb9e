#pragma once

#include <array>
#include <span>

namespace sinew {

/// Where a point was, some seconds before or after the moment in question.
struct TimedPoint {
  float seconds = 0;
  std::array<float, 3> value{};
  /// More than zero.
  float weight = 1;
};

/// How many seconds to either side `smooth_without_lag` looks.
inline constexpr float kSmoothingReach = 1;

/// Where the point was at second 0, going by the samples on both sides, which are in order and at least one.
///
/// It fits parabolas over ever longer spans, as a Savitzky-Golay filter does over one, and follows each only
/// as far as it agrees with the shorter ones to within the noise. So it smooths hard at rest, and keeps the
/// bottom of a squat and the strike of a heel. `size` is the body's, in the points' unit.
std::array<float, 3> smooth_without_lag(std::span<const TimedPoint> samples, float size);

}  // namespace sinew
