#pragma once

#include "core/compile/plan.h"
#include "core/ops/operator.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {

inline std::vector<std::string> steps_of(const Graph& graph) {
  std::vector<std::string> steps;
  for (const Node& node : graph.nodes) steps.push_back(node.op);
  return steps;
}

inline std::map<std::string, Tensor> random_inputs(const Graph& graph, unsigned seed = 1) {
  std::map<std::string, Tensor> inputs;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.values[id];
    inputs[input.name] = random_tensor(input.type.shape, seed + 100 * inputs.size()).as(input.type.dtype);
  }
  return inputs;
}

/// Compiles, and expects the plan to give what the model gives as written, in the types that it states.
inline Plan checked_plan(const Graph& model, const std::vector<std::string>& outputs = {}) {
  Plan plan = compile(model, {outputs});
  const std::vector<Tensor> expected = evaluate(model, random_inputs(model), outputs);
  std::map<std::string, Tensor> inputs = random_inputs(model);
  std::erase_if(inputs, [&](const auto& input) { return plan.graph.find(input.first) == kAbsent; });
  const std::vector<Tensor> actual = evaluate(plan.graph, inputs, {});
  EXPECT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
    EXPECT_EQ(plan.graph.values[plan.graph.outputs[i]].type, expected[i].type());
    EXPECT_LT(relative_error(actual[i], expected[i]), 1e-4) << "output " << i;
  }
  return plan;
}

/// Writes networks as the ONNX reader does: channels-first, with a Transpose on each side of a convolution.
class Network : public GraphBuilder {
 public:
  ValueId transpose(ValueId x, const Ints& order) { return node("Transpose", {x}, {{"perm", order}}); }
  ValueId reshape(ValueId x, const Ints& sides) { return node("Reshape", {x, ints(sides)}); }
  ValueId concat(std::vector<ValueId> parts, int64_t axis) {
    return node("Concat", std::move(parts), {{"axis", axis}});
  }

  ValueId windowed(const std::string& op, std::vector<ValueId> inputs, Attributes attributes) {
    inputs[0] = transpose(inputs[0], {0, 2, 3, 1});
    return transpose(node(op, std::move(inputs), std::move(attributes)), {0, 3, 1, 2});
  }

  ValueId conv(ValueId x, int64_t in, int64_t out, int64_t taps = 1) {
    return windowed("Conv", {x, transpose(weights({out, in, taps, taps}), {0, 2, 3, 1}), weights({out})},
                    {{"pads", Ints(4, taps / 2)}});
  }

  ValueId batch_norm(ValueId x, int64_t channels) {
    return node("BatchNormalization", {x, weights({channels}), weights({channels}), weights({channels}),
                                       constant(random_tensor({channels}, 1, 0.5f, 2))});
  }
};

}  // namespace sinew::test
