#pragma once

// A blurring tint cuts the box round its mask into blocks, and takes the mean of each. Its ink is the
// quadratic B-spline over those means. Nothing else of the picture is left in it, so no filter can bring a
// face back, and its cost does not grow with its strength.

#include <array>
#include <optional>
#include <vector>

#include "core/image/draw_list.h"
#include "core/image/grid.h"

namespace sinew {

struct Blur {
  /// A block's mean is taken over this many pixels across and down.
  static constexpr int kSamples = 12;

  /// The three blocks that count at one place, and how much.
  struct Spline {
    std::array<int, 3> blocks;
    std::array<float, 3> weights;
  };

  struct Side {
    Interval pixels;
    int blocks = 1;

    int sampled_pixel(int block, int index) const {
      return pixels.begin + (2 * (block * kSamples + index) + 1) * pixels.size() / (2 * kSamples * blocks);
    }
    Spline spline_at(float position) const;
  };

  /// Empty if the tint does not blur, or shows nowhere. Its pixels lie in the list's `painted_part`.
  static std::optional<Blur> of(const Tint& tint, Size frame);

  Side x;
  Side y;
};

/// A sample for each channel.
using BlockMean = std::array<float, 4>;

/// Row by row.
std::vector<BlockMean> block_means(const Blur& blur, const Grids& grids);

}  // namespace sinew
