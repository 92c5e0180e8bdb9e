#include "core/pose/one_euro.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sinew {
namespace {

constexpr float kRestCutoffHz = 0.1f;
constexpr float kLagCutoffHz = 1;
/// Hertz of cutoff for each body size a second.
constexpr float kCutoffPerSpeed = 40;
/// A lag counts as motion beyond this many times what the noise alone would give.
constexpr float kNoiseMargin = 2.5f;
/// A share of the body's size. Anything larger is motion, or a mistake, rather than noise.
constexpr float kMaxNoise = 0.05f;
constexpr int kNoiseMemorySteps = 10;

using Vector = OneEuroFilter::Vector;

Vector minus(const Vector& a, const Vector& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
float dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

void approach(Vector& value, const Vector& target, float share) {
  for (size_t i = 0; i < value.size(); ++i) value[i] += share * (target[i] - value[i]);
}

float low_pass_share(float cutoff_hz, float elapsed) {
  const float turn = 2 * std::numbers::pi_v<float> * cutoff_hz * elapsed;
  return turn / (turn + 1);
}

}  // namespace

void OneEuroFilter::update(std::span<const Sample> samples, float elapsed, float size) {
  if (elapsed <= 0 || points_.size() != samples.size()) {
    points_.clear();
    for (const Sample& sample : samples) points_.push_back({.raw = sample.value, .smooth = sample.value});
    steps_ = 0;
    return;
  }
  measure_noise(samples, size);
  const float lag_share = low_pass_share(kLagCutoffHz, elapsed);
  const float noise_lag = kNoiseMargin * std::sqrt(noise_ * lag_share / (2 - lag_share));
  // Until it has some history the filter is a running mean, so that the first sample's noise does not linger.
  const float least_share = 1.0f / static_cast<float>(steps_ + 1);
  for (size_t i = 0; i < samples.size(); ++i) {
    PointState& point = points_[i];
    approach(point.lag, minus(samples[i].value, point.smooth), lag_share);
    const float excess = std::sqrt(dot(point.lag, point.lag)) - noise_lag;
    // The onset is gentle, or a rare large error would be followed at once and then held.
    const float speed = excess > 0 ? excess * excess / (excess + noise_lag) / (elapsed * size) : 0;
    const float share = low_pass_share(kRestCutoffHz + kCutoffPerSpeed * speed, elapsed);
    approach(point.smooth, samples[i].value, std::max(share, least_share));
  }
}

// Motion carries on from one step to the next, while noise takes back what it gave. So the mean product of
// successive steps is minus the noise's variance at rest, and positive in motion.
void OneEuroFilter::measure_noise(std::span<const Sample> samples, float size) {
  const float limit = kMaxNoise * size * kMaxNoise * size;
  float reversal = 0;
  float weights = 1e-6f;
  for (size_t i = 0; i < samples.size(); ++i) {
    PointState& point = points_[i];
    const Vector step = minus(samples[i].value, point.raw);
    reversal -= samples[i].weight * std::clamp(dot(step, point.step), -limit, limit);
    weights += samples[i].weight;
    point.raw = samples[i].value;
    point.step = step;
  }
  const float share = 1.0f / static_cast<float>(std::clamp(steps_, 1, kNoiseMemorySteps));
  noise_ = std::max(noise_ + share * (reversal / weights - noise_), 0.0f);
  steps_ = std::min(steps_ + 1, 1000);
}

}  // namespace sinew
