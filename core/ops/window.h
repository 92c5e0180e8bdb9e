#pragma once

#include <vector>

#include "core/ops/graph.h"

namespace sinew {

/// How a convolution or a pool slides along one axis, with `auto_pad` and `ceil_mode` worked out.
/// Tap k of output o reads input o * stride + k * dilation - pad_before. In a ConvTranspose, tap k of
/// input o adds to that output.
struct WindowAxis {
  int input = 0;
  int output = 0;
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;
};

struct Window {
  WindowAxis y;
  WindowAxis x;
};

/// From the first tap to the last.
int64_t reach(const WindowAxis& axis);

/// For Conv, ConvTranspose, MaxPool and AveragePool. Needs only the types of the node's inputs.
Window window_of(const Graph& graph, const Node& node);

/// One output position of a nearest or linear Resize: first + weight * (second - first).
struct ResizeTap {
  int first = 0;
  int second = 0;
  float weight = 0;
};

/// A tap for each output position along `axis`. Empty if two taps cannot express this Resize.
std::vector<ResizeTap> resize_taps(const Graph& graph, const Node& node, int axis);

}  // namespace sinew
