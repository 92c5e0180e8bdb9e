#include "core/compile/axes.h"

#include <numeric>

namespace sinew {
namespace {

int rank_of(const Graph& graph, const Node& node) { return graph.input_of(node, 0).type.shape.rank(); }

}  // namespace

Ints first_axes(int64_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Ints constant_ints(const Graph& graph, const Node& node, size_t index) {
  return node.has_input(index) ? graph.input_of(node, index).constant->load().to_ints() : Ints{};
}

bool has_constant_parameters(const Graph& graph, const Node& node) {
  for (size_t index = 1; index < node.inputs.size(); ++index) {
    if (node.has_input(index) && !graph.input_of(node, index).constant) return false;
  }
  return true;
}

Ints permutation_of(const Graph& graph, const Node& transpose) {
  const int rank = rank_of(graph, transpose);
  Ints permutation = transpose.integers("perm");
  if (permutation.empty()) {
    permutation = first_axes(rank);
    std::reverse(permutation.begin(), permutation.end());
  }
  for (int64_t& axis : permutation) axis = positive_axis(axis, rank);
  return permutation;
}

bool keeps_element_order(const Shape& shape, const Ints& permutation) {
  Ints moved = permutation;
  std::erase_if(moved, [&](int64_t axis) { return shape[axis] == 1; });
  return std::is_sorted(moved.begin(), moved.end());
}

Ints pads_of(const Graph& graph, const Node& pad) {
  const int rank = rank_of(graph, pad);
  const Ints amounts = constant_ints(graph, pad, 1);
  const Ints axes = pad.has_input(3) ? constant_ints(graph, pad, 3) : first_axes(rank);
  Ints pads(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[positive_axis(axes[i], rank)] = amounts[i];
    pads[positive_axis(axes[i], rank) + rank] = amounts[i + axes.size()];
  }
  return pads;
}

}  // namespace sinew
