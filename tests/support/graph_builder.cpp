#include "tests/support/graph_builder.h"

#include <cmath>
#include <limits>
#include <random>

namespace sinew::test {

Tensor random_tensor(const Shape& shape, unsigned seed, float low, float high) {
  Tensor tensor({DType::Float32, shape});
  std::minstd_rand engine(seed * 7919 + 1);
  std::uniform_real_distribution<float> draw(low, high);
  for (float& value : tensor.values<float>()) value = draw(engine);
  return tensor;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (actual.shape() != expected.shape()) return kInfinite;
  double largest = 0;
  double error = 0;
  for (int64_t i = 0, count = expected.count(); i < count; ++i) {
    const double found = actual.number(i);
    const double wanted = expected.number(i);
    if (std::isnan(found) != std::isnan(wanted)) return kInfinite;
    if (std::isfinite(wanted)) largest = std::max(largest, std::abs(wanted));
    if (found != wanted && !std::isnan(wanted)) error = std::max(error, std::abs(found - wanted));
  }
  return largest > 0 ? error / largest : error;
}

ValueId GraphBuilder::input(const std::string& name, const Shape& shape, DType dtype) {
  return graph_.inputs.emplace_back(graph_.add_value({.name = name, .type = {dtype, shape}}));
}

ValueId GraphBuilder::constant(const Tensor& tensor) { return graph_.add_constant(fresh_name(), tensor); }

ValueId GraphBuilder::weights(const Shape& shape) {
  return constant(random_tensor(shape, graph_.values.size()));
}

ValueId GraphBuilder::ints(const std::vector<int64_t>& values) {
  return constant(Tensor::of<int64_t>({std::ssize(values)}, values));
}

ValueId GraphBuilder::scalar(float value) { return constant(Tensor::of<float>({}, {value})); }

ValueId GraphBuilder::node(const std::string& op, std::vector<ValueId> inputs, Attributes attributes) {
  return node_with_outputs(op, std::move(inputs), 1, std::move(attributes)).front();
}

std::vector<ValueId> GraphBuilder::node_with_outputs(const std::string& op, std::vector<ValueId> inputs,
                                                     int output_count, Attributes attributes) {
  std::vector<ValueId> outputs(output_count);
  for (ValueId& output : outputs) output = graph_.add_value({.name = fresh_name()});
  graph_.nodes.push_back({op, fresh_name(), std::move(inputs), outputs, std::move(attributes)});
  return outputs;
}

ValueId GraphBuilder::name(ValueId value, const std::string& name) {
  graph_.values[value].name = name;
  return value;
}

ValueId GraphBuilder::output(ValueId value, const std::string& name) {
  return graph_.outputs.emplace_back(this->name(value, name));
}

std::string GraphBuilder::fresh_name() const { return concat("t", graph_.values.size()); }

}  // namespace sinew::test
