#include "core/compile/fold.h"
#include "core/compile/items.h"
#include "core/compile/plan.h"
#include "core/compile/plan_cost.h"
#include "core/compile/prune.h"

// Every computed value gets its first side multiplied by the number of items, so each item keeps a block
// of its own in every tensor. That is right as long as no step works along the first axis.

namespace sinew {
namespace {

/// Fits the node to outputs that have grown. False if it cannot make them.
bool grow(Graph& graph, Node& node) {
  std::vector<TensorType> types;
  for (const ValueId id : node.outputs) types.push_back(graph.values[id].type);
  if (const Ints sides = shape_with_first_side(graph, node, types[0].shape[0]); !sides.empty()) {
    const Tensor shape = Tensor::of<int64_t>({std::ssize(sides)}, sides);
    node.inputs[traits_of(node).shape_input] = graph.add_value(
        {.name = node.name + "/shape", .type = shape.type(), .constant = constant_by_content(shape)});
  }
  return gives_types(graph, node, types);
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
    if (!grow(batched.graph, node)) return std::nullopt;
  }
  if (!cost_of(batched.graph).fits(kMostCost)) return std::nullopt;
  batched.multiply_adds = plan.multiply_adds * items;
  remove_unused_values(batched.graph);
  return batched;
}

}  // namespace sinew
