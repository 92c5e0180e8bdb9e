#pragma once

#include <algorithm>

#include "backends/cpu/layers/layer.h"
#include "core/ops/window.h"

// What the layers with a sliding window share.

namespace sinew::cpu {

inline Range rows_under_window(const WindowAxis& y, Range rows) {
  const int64_t first = rows.begin * y.stride - y.pad_before;
  const int64_t last = (rows.end - 1) * y.stride - y.pad_before + int64_t{y.taps - 1} * y.dilation;
  return {std::clamp<int64_t>(first, 0, y.input), std::clamp<int64_t>(last + 1, 0, y.input)};
}

/// Lists the input rows under the window of output row `row`, and returns which taps they are.
inline Range list_rows(const WindowAxis& y, int row, const Rows& in, const float** list) {
  Range taps;
  for (int tap = 0; tap < y.taps; ++tap) {
    const int64_t source = int64_t{row} * y.stride - y.pad_before + int64_t{tap} * y.dilation;
    if (source >= y.input) break;
    taps.end = tap + 1;
    if (source < 0) {
      taps.begin = taps.end;
    } else {
      *list++ = in[source];
    }
  }
  return taps;
}

inline bool has_constant_weights(const Graph& graph, const Node& node) {
  return graph.input_of(node, 1).constant && (!node.has_input(2) || graph.input_of(node, 2).constant);
}

/// Names a convolution's weights and bias.
inline std::string weights_key(const Graph& graph, const Node& node) {
  return concat(graph.input_of(node, 1).constant->key, "|",
                node.has_input(2) ? graph.input_of(node, 2).constant->key : "");
}

inline Tensor load_bias(const Graph& graph, const Node& node) {
  if (node.has_input(2)) return graph.input_of(node, 2).constant->load();
  return Tensor({DType::Float32, {graph.output_of(node).type.shape.back()}});
}

}  // namespace sinew::cpu
