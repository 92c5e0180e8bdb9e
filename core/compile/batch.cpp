#include "core/compile/axes.h"
#include "core/compile/fold.h"
#include "core/compile/operator_kinds.h"
#include "core/compile/plan.h"
#include "core/compile/plan_cost.h"
#include "core/compile/prune.h"
#include "core/ops/operator.h"

// Every computed value gets its first side multiplied by the number of items, so each item keeps a block
// of its own in every tensor. That is right as long as no step works along the first axis.

namespace sinew {
namespace {

bool broadcasts_within_items(const Graph& graph, const Node& node) {
  const Shape& result = graph.output_of(node).type.shape;
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
    if (id == kAbsent) return true;
    const Shape& shape = graph.values[id].type.shape;
    if (graph.values[id].constant) return shape.rank() < result.rank() || shape[0] == 1;
    return shape.rank() == result.rank() && shape[0] == result[0];
  });
}

bool has_sizes(const Graph& graph, const Node& resize) {
  return resize.has_input(3) && graph.input_of(resize, 3).type.bytes() > 0;
}

bool resizes_within_items(const Graph& graph, const Node& node) {
  const Shape& input = graph.input_of(node, 0).type.shape;
  if (input[0] != graph.output_of(node).type.shape[0] ||
      node.text("coordinate_transformation_mode") == "tf_crop_and_resize" ||
      node.text("keep_aspect_ratio_policy", "stretch") != "stretch") {
    return false;
  }
  if (has_sizes(graph, node)) return true;
  // A scale such as 1.2 keeps a short side, and yet samples between its rows.
  const Tensor scales = graph.input_of(node, 2).constant->load();
  const Ints axes = node.integers("axes", first_axes(input.rank()));
  for (size_t i = 0; i < axes.size(); ++i) {
    if (positive_axis(axes[i], input.rank()) == 0 && scales.number(i) != 1) return false;
  }
  return true;
}

bool keeps_items_apart(const Graph& graph, const Node& node) {
  for (const ValueId id : node.outputs) {
    if (id == kAbsent || graph.values[id].type.shape.rank() == 0) return false;
  }
  if (works_by_element(graph, node)) return broadcasts_within_items(graph, node);
  if (!node.has_input(0) || graph.input_of(node, 0).constant) return false;
  const int rank = graph.input_of(node, 0).type.shape.rank();
  if (is_convolution(node.op)) {
    return graph.input_of(node, 1).constant && (!node.has_input(2) || graph.input_of(node, 2).constant);
  }
  if (node.op == "MatMul")
    return rank > 2 && graph.input_of(node, 1).type.shape.rank() == rank &&
           broadcasts_within_items(graph, node);
  if (node.op != "Concat" && !has_constant_parameters(graph, node)) return false;
  if (const auto axes = working_axes(graph, node)) return std::count(axes->begin(), axes->end(), 0) == 0;
  if (node.op == "Transpose") return permutation_of(graph, node)[0] == 0;
  if (node.op == "Pad") return pads_of(graph, node)[0] == 0 && pads_of(graph, node)[rank] == 0;
  if (node.op == "LayerNormalization") return positive_axis(node.integer("axis", -1), rank) > 0;
  if (node.op == "Resize") return resizes_within_items(graph, node);
  return is_one_of(node.op, {"Reshape", "MaxPool", "AveragePool", "DepthToSpace", "SpaceToDepth", "LRN"}) &&
         node.outputs.size() == 1;
}

/// Rewrites the constant input that spells out the output's shape, where the node has one.
void restate_shape(Graph& graph, Node& node) {
  const bool resizes = node.op == "Resize" && has_sizes(graph, node);
  if (node.op != "Reshape" && !resizes) return;
  const Shape shape = graph.output_of(node).type.shape;
  const Tensor sides = Tensor::of<int64_t>({shape.rank()}, sides_of(shape));
  node.inputs[resizes ? 3 : 1] = graph.add_value(
      {.name = node.name + "/shape", .type = sides.type(), .constant = constant_by_content(sides)});
  if (resizes) {
    node.inputs[1] = kAbsent;
    node.attributes.erase("axes");
  } else {
    node.attributes["allowzero"] = int64_t{1};
  }
}

bool infers_its_types(const Graph& graph, const Node& node) {
  try {
    const std::vector<TensorType> types = find_operator(node.op)->infer(graph, node);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (types[index] != graph.output_of(node, index).type) return false;
    }
    return true;
  } catch (const Error&) {
    // As when a Concat joins a computed value to a constant, which has not grown, or a tensor is too large.
    return false;
  }
}

}  // namespace

std::optional<Plan> batch(const Plan& plan, int items) {
  if (plan.tail) return std::nullopt;
  for (const Node& node : plan.graph.nodes) {
    if (!keeps_items_apart(plan.graph, node)) return std::nullopt;
  }
  Plan batched{plan.graph};
  for (Value& value : batched.graph.values) {
    if (value.constant) continue;
    if (value.type.shape.rank() == 0) return std::nullopt;
    value.type.shape[0] *= items;
  }
  for (Node& node : batched.graph.nodes) {
    restate_shape(batched.graph, node);
    if (!infers_its_types(batched.graph, node)) return std::nullopt;
  }
  if (!cost_of(batched.graph).fits(kMostCost)) return std::nullopt;
  batched.multiply_adds = plan.multiply_adds * items;
  remove_unused_values(batched.graph);
  return batched;
}

}  // namespace sinew
