// A moving camera changes most pixels but keeps the histogram of their colours, and a change of light is one
// factor on all of them. A cut is what neither explains.

#include "core/pose/scene.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace sinew {
namespace {

// Shares of the picture. Between unrelated photos over 0.55 of the pixels change, and 0.45 of the histogram.
// A pan by a fifth of the picture changes under 0.4 of the histogram.
constexpr float kPixelsInCut = 0.55f;
constexpr float kHistogramInCut = 0.42f;
constexpr float kPixelsInJolt = 0.3f;
constexpr float kHistogramInJolt = 0.2f;
/// What a change of light may leave unexplained: lamps, windows and whoever moves.
constexpr float kPixelsInRelighting = 0.25f;

/// A pixel has changed if a channel moves by this share of the picture's mean level, plus the noise.
constexpr float kTolerance = 0.15f;
constexpr float kNoiseLevels = 4;

using Colour = std::array<float, 3>;
using Picture = std::vector<Colour>;

float level(const Colour& colour) { return (colour[0] + colour[1] + colour[2]) / 3; }

Picture picture_of(const Tensor& thumbnail, float gain = 1) {
  Picture picture(thumbnail.count() / 3);
  const uint8_t* levels = thumbnail.data<uint8_t>();
  for (Colour& colour : picture) {
    for (float& channel : colour) channel = std::min(gain * static_cast<float>(*levels++), 255.0f);
  }
  return picture;
}

float mean_level(const Picture& picture) {
  return std::transform_reduce(picture.begin(), picture.end(), 0.0f, std::plus(), level) /
         static_cast<float>(picture.size());
}

float changed_pixels(const Picture& a, const Picture& b) {
  const float tolerance = kTolerance * (mean_level(a) + mean_level(b)) / 2 + kNoiseLevels;
  float changed = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const auto moved = [&](size_t channel) { return std::abs(a[i][channel] - b[i][channel]) > tolerance; };
    if (moved(0) || moved(1) || moved(2)) ++changed;
  }
  return changed / static_cast<float>(a.size());
}

/// The median of the pixels' own gains.
float gain_between(const Picture& a, const Picture& b) {
  std::vector<float> gains;
  for (size_t i = 0; i < a.size(); ++i) gains.push_back((level(b[i]) + 1) / (level(a[i]) + 1));
  const auto middle = gains.begin() + std::ssize(gains) / 2;
  std::ranges::nth_element(gains, middle);
  return *middle;
}

constexpr size_t kBins = 9;
using Histogram = std::array<float, kBins * kBins * kBins>;

/// Over brightness and two colour differences. A pixel is shared among the eight bins round it, so that a
/// plain wall does not jump from one to the next.
void add_to(Histogram& histogram, const Colour& colour, float amount) {
  const Colour place{level(colour) / 32, (colour[0] - colour[1]) / 16 + 4, (colour[1] - colour[2]) / 16 + 4};
  for (unsigned corner = 0; corner < 8; ++corner) {
    size_t bin = 0;
    float share = amount;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const float at = std::clamp(place[axis], 0.0f, kBins - 1.001f);
      const auto below = static_cast<size_t>(at);
      const float beyond = at - static_cast<float>(below);
      const bool is_above = (corner >> axis & 1U) != 0;
      bin = bin * kBins + below + is_above;
      share *= is_above ? beyond : 1 - beyond;
    }
    histogram[bin] += share;
  }
}

/// The upper and the lower half of the picture each have their own histogram.
float changed_histogram(const Picture& a, const Picture& b) {
  std::array<Histogram, 2> halves{};
  for (size_t i = 0; i < a.size(); ++i) {
    add_to(halves[2 * i / a.size()], a[i], 1);
    add_to(halves[2 * i / a.size()], b[i], -1);
  }
  float gained = 0;
  for (const Histogram& half : halves) {
    for (const float bin : half) gained += std::max(bin, 0.0f);
  }
  return gained / static_cast<float>(a.size());
}

}  // namespace

SceneChange scene_change(const Tensor& before, const Tensor& after) {
  const Picture then = picture_of(before);
  const Picture now = picture_of(after);
  const float pixels = changed_pixels(then, now);
  if (pixels < kPixelsInJolt) return {};
  const float gain = gain_between(then, now);
  // The brighter picture has lost its highlights, so the darker one is brought up to it.
  const float unexplained = gain > 1 ? changed_pixels(picture_of(before, gain), now)
                                     : changed_pixels(then, picture_of(after, 1 / gain));
  if (unexplained < std::min(kPixelsInRelighting, pixels / 2)) return {.is_jolt = true, .gain = gain};
  const float histogram = changed_histogram(then, now);
  return {.is_cut = pixels > kPixelsInCut && histogram > kHistogramInCut,
          .is_jolt = histogram > kHistogramInJolt};
}

}  // namespace sinew
