#include "tests/backends/gpu/networks.h"

#include <gtest/gtest.h>

#include "backends/gpu/backend.h"
#include "core/ops/operator.h"

namespace sinew::test {
namespace {

ValueId stem(Example& e) {
  return e.node("Relu", {e.node("Conv", {e.in({1, 17, 15, 3}), e.weights({10, 3, 3, 3}), e.weights({10})})});
}

ValueId head(Example& e, ValueId x, int64_t channels) {
  return e.node("Conv", {x, e.weights({channels, 1, 1, 10})});
}

ValueId permuted(Example& e, ValueId x, const Ints& order) {
  return e.node("Transpose", {x}, {{"perm", order}});
}

}  // namespace

SmallNetwork::SmallNetwork(const std::function<ValueId(Example&)>& build) {
  Example example = OperatorCase{"", build}.example();
  plan = std::make_shared<const Plan>(compile(example.graph(), {}));
  std::vector<std::string> names;
  for (const ValueId id : plan->graph.outputs) names.push_back(plan->graph.values[id].name);
  for (const ValueId id : plan->graph.inputs)
    inputs.push_back(example.inputs().at(plan->graph.values[id].name));
  expected = evaluate(example.graph(), example.inputs(), names);
}

std::vector<Tensor> SmallNetwork::host_outputs() const {
  std::vector<Tensor> outputs;
  for (const Tensor& tensor : expected) outputs.emplace_back(tensor.type());
  return outputs;
}

std::vector<Tensor> SmallNetwork::device_outputs(Backend& backend) const {
  // At an offset that no binding may start at, as the later items of a batch are.
  constexpr size_t kOffset = 24;
  std::vector<Tensor> outputs;
  for (const Tensor& tensor : expected)
    outputs.emplace_back(tensor.type(), backend.allocate(kOffset + tensor.bytes()), kOffset);
  return outputs;
}

void SmallNetwork::check(Backend& backend, const std::vector<Tensor>& outputs, double tolerance) const {
  for (size_t index = 0; index < expected.size(); ++index) {
    const Tensor actual = dynamic_cast<gpu::Backend&>(backend).download(outputs[index]);
    EXPECT_LE(relative_error(actual, expected[index]), tolerance) << "output " << index;
  }
}

void SmallNetwork::run_and_check(Backend& backend, Executable& executable, double tolerance) const {
  const std::vector<Tensor> outputs = host_outputs();
  executable.run(inputs, outputs);
  check(backend, outputs, tolerance);
}

ValueId two_heads(Example& e) {
  const ValueId x = stem(e);
  e.output(permuted(e, head(e, x, 5), {0, 3, 1, 2}), "planes");
  return head(e, x, 7);
}

ValueId head_and_tail(Example& e) {
  const ValueId scores = e.output(head(e, stem(e), 5), "scores");
  const ValueId best = e.node("ArgMax", {scores}, {{"axis", int64_t{3}}});
  return e.node("Add", {best, e.in(Tensor::of<int64_t>({1}, {100}))});
}

ValueId style_transfer(Example& e) {
  const auto conv = [&](ValueId x, int64_t from, int64_t to, int64_t side, int64_t stride = 1) {
    const int64_t pad = side / 2;
    x = e.node("Pad", {x, e.ints({0, 0, pad, pad, 0, 0, pad, pad})}, {{"mode", std::string("reflect")}});
    x = e.node("Conv", {permuted(e, x, {0, 2, 3, 1}), e.weights({to, side, side, from}), e.weights({to})},
               {{"strides", Ints{stride, stride}}});
    return permuted(e, x, {0, 3, 1, 2});
  };
  const auto norm = [&](ValueId x, int64_t channels) {
    return e.node("InstanceNormalization", {x, e.weights({channels}), e.weights({channels})});
  };
  const auto relu = [&](ValueId x) { return e.node("Relu", {x}); };

  // Levels up to 255 make squares that no half can hold.
  ValueId x = relu(norm(conv(e.in(random_tensor({1, 3, 24, 32}, 1, 0, 255)), 3, 8, 9), 8));
  x = relu(norm(conv(x, 8, 16, 3, 2), 16));
  x = e.node("Add", {x, norm(conv(relu(norm(conv(x, 16, 16, 3), 16)), 16, 16, 3), 16)});
  x = e.node("Resize", {x, kAbsent, e.constant(Tensor::of<float>({4}, {1, 1, 2, 2}))});
  return conv(relu(norm(conv(x, 16, 8, 3), 8)), 8, 3, 9);
}

}  // namespace sinew::test
