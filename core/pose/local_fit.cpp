#include "core/pose/local_fit.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace sinew {
namespace {

using Vector = std::array<float, 3>;

struct LocalFit {
  /// Seconds to either side.
  float span;
  /// A parabola, or else a line.
  bool is_curved = true;
};
/// Each smooths more than the one before.
constexpr std::array<LocalFit, 5> kLocalFits{{{kSmoothingReach / 8},
                                              {kSmoothingReach / 4},
                                              {kSmoothingReach / 2},
                                              {kSmoothingReach},
                                              {kSmoothingReach, false}}};

/// The first fit may differ from the sample by this many times the noise. A smoother estimate has less noise
/// left, so each further fit may differ from the one before by less.
constexpr float kFitMargin = 4;
constexpr float kShrink = 0.7f;
/// A share of the body's size. At a low frame rate, motion would otherwise pass for noise.
constexpr float kMaxFitNoise = 0.005f;

/// A share of the body's size. Nothing smaller is a spike.
constexpr float kLeastSpike = 0.06f;
/// Body sizes a second squared, which is some 30 g. A point that needs more to get there and back is a
/// mistake.
constexpr float kMaxAcceleration = 200;

float separation(const Vector& a, const Vector& b) {
  return std::sqrt((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
                   (a[2] - b[2]) * (a[2] - b[2]));
}

Vector mix(const Vector& from, const Vector& to, float share) {
  return {from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]),
          from[2] + share * (to[2] - from[2])};
}

Vector between(const TimedPoint& before, const TimedPoint& after, float seconds) {
  const float gap = after.seconds - before.seconds;
  return mix(before.value, after.value, gap > 0 ? (seconds - before.seconds) / gap : 0);
}

/// A lone sample that is far off, between two that agree, is put on the line between them.
std::vector<TimedPoint> without_spikes(std::span<const TimedPoint> samples, float size) {
  std::vector<TimedPoint> sound(samples.begin(), samples.end());
  for (size_t i = 1; i + 1 < samples.size(); ++i) {
    const TimedPoint &before = sound[i - 1], &after = samples[i + 1];
    TimedPoint& sample = sound[i];
    const Vector expected = between(before, after, sample.seconds);
    const float reach =
        kMaxAcceleration / 2 * (sample.seconds - before.seconds) * (after.seconds - sample.seconds);
    if (separation(sample.value, expected) >
        std::max(std::max(reach, kLeastSpike) * size, separation(before.value, after.value)))
      sample.value = expected;
  }
  return sound;
}

/// The typical distance of a sample from the cubic through its four neighbours, which smooth motion follows.
float noise_of(std::span<const TimedPoint> samples) {
  std::vector<float> errors;
  for (size_t middle = 2; middle + 2 < samples.size(); ++middle) {
    const std::array neighbours{middle - 2, middle - 1, middle + 1, middle + 2};
    Vector error{};
    float variance = 1;
    for (const size_t i : neighbours) {
      float share = 1;
      for (const size_t j : neighbours) {
        if (j != i)
          share *= (samples[middle].seconds - samples[j].seconds) / (samples[i].seconds - samples[j].seconds);
      }
      for (size_t axis = 0; axis < 3; ++axis)
        error[axis] += share * (samples[i].value[axis] - samples[middle].value[axis]);
      variance += share * share;
    }
    if (std::isfinite(variance)) errors.push_back(separation(error, {}) / std::sqrt(variance));
  }
  if (errors.empty()) return 0;
  const auto median = errors.begin() + std::ssize(errors) / 2;
  std::ranges::nth_element(errors, median);
  return *median;
}

/// The least-squares fit's value at second 0. Empty if the span has too few samples to smooth anything.
std::optional<Vector> fitted(std::span<const TimedPoint> samples, const LocalFit& fit) {
  // Weighted sums of the powers of time, and of those times the values.
  std::array<double, 5> moments{};
  std::array<std::array<double, 3>, 3> sums{};
  int count = 0;
  for (const TimedPoint& sample : samples) {
    const double time = sample.seconds / fit.span;
    if (std::abs(time) >= 1) continue;
    ++count;
    double term = sample.weight * (1 - time * time) * (1 - time * time);
    for (size_t power = 0; power < moments.size(); ++power, term *= time) {
      moments[power] += term;
      for (size_t axis = 0; power < 3 && axis < 3; ++axis) sums[power][axis] += term * sample.value[axis];
    }
  }
  // Cramer's rule, for the constant term alone.
  const auto [m0, m1, m2, m3, m4] = moments;
  const auto cofactors = fit.is_curved ? std::array{m2 * m4 - m3 * m3, m2 * m3 - m1 * m4, m1 * m3 - m2 * m2}
                                       : std::array{m2, -m1, 0.0};
  const double determinant = m0 * cofactors[0] + m1 * cofactors[1] + m2 * cofactors[2];
  if (count < 4 || !(determinant > 1e-9 * m0 * m2 * m4)) return std::nullopt;
  Vector value{};
  for (size_t axis = 0; axis < 3; ++axis) {
    value[axis] = static_cast<float>(
        (cofactors[0] * sums[0][axis] + cofactors[1] * sums[1][axis] + cofactors[2] * sums[2][axis]) /
        determinant);
  }
  return value;
}

}  // namespace

Vector smooth_without_lag(std::span<const TimedPoint> given, float size) {
  const std::vector<TimedPoint> samples = without_spikes(given, size);
  const auto next = std::ranges::lower_bound(samples, 0.0f, {}, &TimedPoint::seconds);
  if (next == samples.end()) return samples.back().value;
  Vector place = next == samples.begin() ? next->value : between(next[-1], *next, 0);

  float tolerance = kFitMargin * std::min(noise_of(samples), kMaxFitNoise * size);
  if (!(tolerance > 0)) return place;
  float trust = 1;
  for (const LocalFit& fit : kLocalFits) {
    const std::optional<Vector> smoother = fitted(samples, fit);
    if (!smoother) continue;
    // Trust fades and does not snap, or the change from one span to the next would itself be jitter.
    const float excess = separation(*smoother, place) / tolerance;
    trust /= 1 + excess * excess * excess * excess;
    place = mix(place, *smoother, trust);
    tolerance *= kShrink;
  }
  return place;
}

}  // namespace sinew
