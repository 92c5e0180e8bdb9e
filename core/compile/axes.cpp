#include "core/compile/axes.h"

#include <numeric>

#include "core/compile/operator_kinds.h"

namespace sinew {
namespace {

int rank_of(const Graph& graph, const Node& node) { return graph.input_of(node, 0).type.shape.rank(); }

std::optional<Ints> stated_axes(const Graph& graph, const Node& node) {
  if (node.op == "Concat") return Ints{node.integer("axis", 1)};
  if (is_one_of(node.op, {"Split", "Gather", "ArgMax", "ArgMin"})) {
    return Ints{node.integer("axis", 0)};
  }
  if (is_one_of(node.op, {"Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "TopK"})) {
    return Ints{node.integer("axis", -1)};
  }
  if (!has_constant_parameters(graph, node)) return std::nullopt;
  if (node.op == "Slice") {
    return node.has_input(3) ? constant_ints(graph, node, 3)
                             : first_axes(graph.input_of(node, 1).type.shape.count());
  }
  if (!is_reduction(node.op)) return std::nullopt;
  const Ints axes = node.has_input(1) ? constant_ints(graph, node, 1) : node.integers("axes");
  return axes.empty() && !node.integer("noop_with_empty_axes", 0) ? first_axes(rank_of(graph, node)) : axes;
}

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

std::optional<Ints> working_axes(const Graph& graph, const Node& node) {
  std::optional<Ints> axes = stated_axes(graph, node);
  if (!axes) return axes;
  for (int64_t& axis : *axes) axis = positive_axis(axis, rank_of(graph, node));
  return axes;
}

bool works_by_element(const Graph& graph, const Node& node) {
  if (is_elementwise(node.op)) return true;
  const auto is_single = [&](size_t index) {
    return !node.has_input(index) || graph.input_of(node, index).type.shape.count() == 1;
  };
  return is_one_of(node.op, {"QuantizeLinear", "DequantizeLinear"}) && is_single(1) && is_single(2);
}

}  // namespace sinew
