#include "core/compile/items.h"

#include "core/compile/axes.h"
#include "core/ops/operator.h"

namespace sinew {
namespace {

bool broadcasts_within_items(const Graph& graph, const Node& node) {
  const Shape& result = graph.output_of(node).type.shape;
  return std::ranges::all_of(node.inputs, [&](ValueId id) {
    if (id == kAbsent) return true;
    const Shape& shape = graph.values[id].type.shape;
    const bool is_shared = graph.values[id].constant && (shape.rank() < result.rank() || shape[0] == 1);
    return is_shared || (shape.rank() == result.rank() && shape[0] == result[0]);
  });
}

bool multiplies_stacks(const Graph& graph, const Node& node) {
  const auto rank = [&](size_t input) { return graph.input_of(node, input).type.shape.rank(); };
  return node.op == "MatMul" && rank(0) > 2 && rank(1) == rank(0);
}

}  // namespace

bool keeps_items_apart(const Graph& graph, const Node& node) {
  for (const ValueId id : node.outputs) {
    if (id == kAbsent || graph.values[id].type.shape.rank() == 0) return false;
  }
  if (works_by_element(graph, node) || multiplies_stacks(graph, node))
    return broadcasts_within_items(graph, node);
  const Traits& traits = traits_of(node);
  if (!traits.variadic) {
    const auto is_computed = [&](size_t index) {
      return node.has_input(index) && !graph.input_of(node, index).constant;
    };
    // A convolution's residual is the one later input that has a block for each item.
    const bool shares_parameters =
        traits.convolution ? !is_computed(1) && !is_computed(2) : has_constant_parameters(graph, node);
    if (!is_computed(0) || !shares_parameters) return false;
  }
  const std::optional<Ints> axes = working_axes(graph, node);
  return traits.view || (axes && std::ranges::count(*axes, 0) == 0);
}

Ints shape_with_first_side(const Graph& graph, const Node& node, int64_t side) {
  const Traits& traits = traits_of(node);
  if (traits.shape_input == 0) return {};
  Ints sides = constant_ints(graph, node, traits.shape_input);
  if (sides.empty()) return {};
  const int rank = graph.output_of(node).type.shape.rank();
  const bool lists_axes = traits.layout.axes_attribute && node.has("axes");
  const Ints axes = lists_axes ? node.integers("axes") : first_axes(rank);
  // A shorter list is for the last axes.
  if (axes.size() != sides.size()) return {};
  for (size_t i = 0; i < axes.size(); ++i) {
    if (positive_axis(axes[i], rank) == 0) sides[i] = side;
  }
  return sides;
}

bool gives_types(const Graph& graph, const Node& node, const std::vector<TensorType>& types) try {
  return find_operator(node.op)->infer(graph, node) == types;
} catch (const Error&) {
  // As when a Concat joins a computed value to a constant, which has not grown, or a tensor is too large.
  return false;
}

}  // namespace sinew
