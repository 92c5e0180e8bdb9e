#include "core/compile/plan_cost.h"

#include <unordered_set>

#include "core/ops/operator.h"

namespace sinew {
namespace {

// Equal constants below this size are not worth looking for.
constexpr double kLeastSharedBytes = 1024;

double bytes_of(const Value& value) { return static_cast<double>(value.type.bytes()); }

/// Back ends hold equal constants once, but pack a convolution's weights anew for each bias.
double constant_bytes(const Graph& plan) {
  double total = 0;
  std::unordered_set<std::string> held;
  for (const Node& node : plan.nodes) {
    const bool has_bias = traits_of(node).convolution && node.has_input(2) && plan.input_of(node, 2).constant;
    const std::string_view bias = has_bias ? plan.input_of(node, 2).constant->key : std::string_view();
    for (const ValueId id : node.inputs) {
      if (id == kAbsent || !plan.values[id].constant) continue;
      const double bytes = bytes_of(plan.values[id]);
      if (bytes < kLeastSharedBytes || held.insert(plan.values[id].constant->key + std::string(bias)).second)
        total += bytes;
    }
  }
  return total;
}

double most_live_bytes(const Graph& plan) {
  // Walking back from the end, a tensor is alive from its last reader to its maker.
  std::vector<bool> alive(plan.values.size());
  double bytes = 0;
  const auto bring_to_life = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id == kAbsent || alive[id] || plan.values[id].constant) continue;
      alive[id] = true;
      bytes += bytes_of(plan.values[id]);
    }
  };
  // The caller holds the inputs and outputs throughout.
  bring_to_life(plan.inputs);
  bring_to_life(plan.outputs);
  const std::vector<bool> is_callers = alive;
  double most = bytes;
  for (auto node = plan.nodes.rbegin(); node != plan.nodes.rend(); ++node) {
    bring_to_life(node->inputs);
    bring_to_life(node->outputs);
    most = std::max(most, bytes);
    for (const ValueId id : node->outputs) {
      if (id != kAbsent && !is_callers[id]) bytes -= bytes_of(plan.values[id]);
    }
  }
  return most;
}

}  // namespace

Cost cost_of(const Graph& plan) {
  Cost total{.bytes = constant_bytes(plan) + most_live_bytes(plan)};
  for (const Node& node : plan.nodes) {
    const Cost cost = find_operator(node.op)->survey(plan, node).cost;
    total.operations += cost.operations;
    total.bytes += cost.bytes;
  }
  return total;
}

}  // namespace sinew
