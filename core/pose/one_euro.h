#pragma once

#include <array>
#include <span>
#include <vector>

namespace sinew {

/// A One-Euro filter for points that belong to one body: it smooths hard at rest and hardly at all in motion.
///
/// The plain filter takes noise for motion, the more so the noisier the model and the slower the frames. So
/// this one measures the noise, and counts only the speed that stands out from it.
class OneEuroFilter {
 public:
  using Vector = std::array<float, 3>;
  struct Sample {
    Vector value{};
    /// How much this point says about the noise.
    float weight = 1;
  };

  /// `size` is the body's, in the points' unit. The filter starts afresh unless `elapsed` seconds are
  /// positive.
  void update(std::span<const Sample> samples, float elapsed, float size);
  const Vector& operator[](size_t index) const { return points_[index].smooth; }

 private:
  void measure_noise(std::span<const Sample> samples, float size);

  struct PointState {
    Vector raw{};
    Vector step{};
    Vector smooth{};
    /// How far `smooth` has been trailing, low-passed.
    Vector lag{};
  };
  std::vector<PointState> points_;
  /// The mean squared length of a point's noise.
  float noise_ = 0;
  int steps_ = 0;
};

}  // namespace sinew
