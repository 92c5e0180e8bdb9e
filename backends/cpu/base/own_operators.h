#pragma once

#include <string_view>
#include <vector>

#include "core/ops/window.h"

// Operators that only the CPU back end has. `rewrite_for_cpu` brings them into a graph.

namespace sinew::cpu {

/// A Resize of height and width alone. Like Conv, it has an epilogue and may have a residual.
inline constexpr std::string_view kResizeImage = "ResizeImage";

/// `axis` is 'y' or 'x'.
inline std::vector<ResizeTap> taps_of(const Node& resize_image, char axis) {
  const Ints sources = resize_image.integers(concat(axis, "_sources"));
  std::vector<ResizeTap> taps;
  for (const float weight : resize_image.reals(concat(axis, "_weights"))) {
    const size_t at = 2 * taps.size();
    taps.push_back({static_cast<int>(sources[at]), static_cast<int>(sources[at + 1]), weight});
  }
  return taps;
}

/// The second half of a convolution that keeps the image's size. Its input has each pixel's product with each
/// tap, as [tap y][tap x][channel]. Like Conv, it has an epilogue and may have a residual.
inline constexpr std::string_view kSumTaps = "SumTaps";

inline Window window_of_tap_sum(const Graph& graph, const Node& node) {
  const auto along = [&](int axis) {
    const int side = graph.output_of(node).type.shape[1 + axis];
    const int taps = node.integers("taps")[axis], before = node.integers("before")[axis];
    return WindowAxis{
        .input = side, .output = side, .taps = taps, .pad_before = before, .pad_after = taps - 1 - before};
  };
  return {along(0), along(1)};
}

/// The two halves of a GatherND whose data comes from pointwise convolutions. GatherPixels(image, indices)
/// takes the pixels that the indices point into, the convolutions run on those alone, and
/// PickChannels(pixels, indices) takes the wanted channels of each.
inline constexpr std::string_view kGatherPixels = "GatherPixels";
inline constexpr std::string_view kPickChannels = "PickChannels";

}  // namespace sinew::cpu
