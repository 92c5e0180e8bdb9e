#include "core/ops/traits.h"

#include "core/ops/definition.h"

namespace sinew {

const Traits& traits_of(const Node& node) {
  static const Traits kNone;
  const Operator* op = find_operator(node.op);
  return op ? op->traits : kNone;
}

bool works_by_element(const Graph& graph, const Node& node) {
  const auto is_single = [&](size_t index) {
    return !node.has_input(index) || graph.input_of(node, index).type.shape.count() == 1;
  };
  const Traits& traits = traits_of(node);
  return traits.elementwise || (traits.quantizes && is_single(1) && is_single(2));
}

std::optional<Activation> activation_of(const Graph& graph, const Node& node) {
  const auto query = traits_of(node).activation;
  return query ? query({graph, node}) : std::nullopt;
}

bool copies_first_input(const Graph& graph, const Node& node) {
  const operators::Site site{graph, node};
  if (site.type(0) != graph.output_of(node).type) return false;
  const Traits& traits = traits_of(node);
  if (traits.view || (traits.variadic && node.inputs.size() == 1)) return true;
  if (traits.neutral) return site.scalar(1) == traits.neutral;
  return traits.moves_in_order && traits.moves_in_order(site);
}

std::optional<Ints> working_axes(const Graph& graph, const Node& node) {
  const auto query = traits_of(node).axes;
  return query ? std::optional(query({graph, node})) : std::nullopt;
}

int64_t multiply_adds(const Graph& graph, const Node& node) {
  const auto query = traits_of(node).multiply_adds;
  return query ? query({graph, node}) : 0;
}

}  // namespace sinew
