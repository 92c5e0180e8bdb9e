#include "core/model/tflite/site.h"

#include <cmath>

#include "core/ops/element_type.h"

namespace sinew::tflite {
namespace {

std::pair<float, float> range_of(schema::Fused activation) {
  switch (activation) {
    case schema::Fused::NONE:
    case schema::Fused::TANH:
      return {-INFINITY, INFINITY};
    case schema::Fused::RELU:
      return {0, INFINITY};
    case schema::Fused::RELU_N1_TO_1:
      return {-1, 1};
    case schema::Fused::RELU6:
      return {0, 6};
  }
  fail("unknown fused activation ", static_cast<int>(activation));
}

std::pair<float, float> range_of(const Quantization& grid) {
  const double steps = std::ldexp(1, 8 * size_of(grid.stored));
  const bool is_unsigned = grid.stored == DType::UInt8 || grid.stored == DType::UInt16;
  const double lowest = (is_unsigned ? 0 : -steps / 2) - grid.zero_points.front();
  return {lowest * grid.scales.front(), (lowest + steps - 1) * grid.scales.front()};
}

}  // namespace

ValueId Site::input(size_t index) const {
  if (!has_input(index)) fail("its input ", index, " is missing");
  return node_.inputs[index];
}

Shape Site::input_shape(size_t index, int rank) const {
  const Shape shape = graph_.values[input(index)].type.shape;
  if (rank >= 0 && shape.rank() != rank) fail("its input ", index, " is ", shape, ", not of rank ", rank);
  return shape;
}

Ints Site::input_numbers(size_t index) const {
  const Value& value = graph_.values[input(index)];
  if (!value.constant || is_float(value.type.dtype)) fail("its input ", index, " is not a constant integer");
  if (value.type.shape.count() > int64_t{kLongestAxisList})
    fail("its input ", index, " is ", value.type.shape, ", which is too long for a list of axes");
  return value.constant->load().to_ints();
}

int64_t Site::input_number(size_t index) const {
  const Ints numbers = input_numbers(index);
  if (numbers.size() != 1) fail("its input ", index, " is not one number");
  return numbers.front();
}

const schema::Tensor& Site::output_tensor(size_t index) const {
  if (index >= output_count()) fail("its output ", index, " is missing");
  return entry(subgraph_.tensors(), op_.outputs()->Get(index), "tensor");
}

ValueId Builder::add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes) {
  return add_with_outputs(op, std::move(inputs), 1, std::move(attributes)).front();
}

std::vector<ValueId> Builder::add_with_outputs(const std::string& op, std::vector<ValueId> inputs,
                                               size_t count, Attributes attributes) {
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  std::vector<ValueId> outputs(count);
  for (ValueId& output : outputs) output = graph_.add_value({.name = fresh_name()});
  append(graph_, {op, name_, std::move(inputs), outputs, std::move(attributes)});
  return outputs;
}

ValueId Builder::constant(const Tensor& tensor) { return graph_.add_constant(fresh_name(), tensor); }

ValueId Builder::scalar(float number, DType dtype) {
  return constant(Tensor::of<float>({}, {number}).as(dtype));
}

ValueId Builder::cast(ValueId id, DType dtype) {
  return add("Cast", {id}, {{"to", onnx_element_type(dtype)}});
}

ValueId Builder::convert(const std::string& op, ValueId id, const Quantization& grid) {
  const Tensor zero_point = Tensor::of<int32_t>({}, {grid.zero_points.front()}).as(grid.stored);
  return add(op, {id, scalar(grid.scales.front()), constant(zero_point)});
}

ValueId Builder::activate(ValueId id, schema::Fused activation, DType dtype,
                          const std::optional<Quantization>& grid) {
  if (activation == schema::Fused::TANH) id = add("Tanh", {id});
  auto [low, high] = range_of(activation);
  if (grid) {
    const auto [lowest, highest] = range_of(*grid);
    low = std::clamp(low, lowest, highest);
    high = std::clamp(high, lowest, highest);
  }
  if (high == INFINITY) return low == 0 ? add("Relu", {id}) : id;
  return add("Clip", {id, scalar(low, dtype), scalar(high, dtype)});
}

std::string Builder::fresh_name() const { return name_ + "#" + std::to_string(graph_.values.size()); }

Results rename(Site& site, const char* op) { return site.add(op, site.inputs()); }

}  // namespace sinew::tflite
