#include "core/ops/definition.h"

#include <cmath>
#include <numeric>

#include "core/ops/element_type.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

// Handing a tensor to a kernel costs about as much as this many elements.
constexpr double kOperationsForEachTensor = 16;

/// The type of the tensor that a kernel gets in place of one that it wants in another type, or that is left
/// out.
std::optional<TensorType> stand_in_for(const TensorType& type, View view, bool left_out) {
  const DType seen = view ? view(type.dtype) : type.dtype;
  return seen != type.dtype || left_out ? std::optional(TensorType{seen, type.shape}) : std::nullopt;
}

bool leaves_out(const Node& node, size_t output) {
  return output >= node.outputs.size() || node.outputs[output] == kAbsent;
}

Cost cost_of(const Site& site, const Definition& definition) {
  Cost cost{definition.operations, site.held_bytes};
  const auto add = [&](const TensorType& type, bool left_out) {
    cost.operations += kOperationsForEachTensor + static_cast<double>(type.shape.count());
    if (const auto stand_in = stand_in_for(type, definition.view, left_out))
      cost.bytes += static_cast<double>(stand_in->bytes());
  };
  for (const ValueId id : taken_inputs(site.graph, site.node))
    if (id != kAbsent) add(site.graph.values[id].type, false);
  for (size_t i = 0; i < definition.outputs.size(); ++i) add(definition.outputs[i], leaves_out(site.node, i));
  return cost;
}

/// Runs a kernel with stand-ins.
class StagedKernel {
 public:
  StagedKernel(const Site& site, Definition definition) : kernel_(std::move(definition.kernel)) {
    const auto stand_in = [&](const TensorType& type, bool left_out) {
      const std::optional<TensorType> seen = stand_in_for(type, definition.view, left_out);
      return seen ? Tensor(*seen) : Tensor();
    };
    for (size_t i = 0; i < site.node.inputs.size(); ++i)
      stand_ins_.push_back(site.has(i) ? stand_in(site.type(i), false) : Tensor());
    for (size_t i = 0; i < definition.outputs.size(); ++i)
      stand_ins_.push_back(stand_in(definition.outputs[i], leaves_out(site.node, i)));
    arguments_.resize(stand_ins_.size());
  }

  Kernel simplified() && {
    for (const Tensor& tensor : stand_ins_)
      if (tensor) return std::move(*this);
    return std::move(kernel_);
  }

  void operator()(Tensors inputs, Tensors outputs) {
    const size_t first_output = inputs.size();
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!stand_ins_[i]) {
        arguments_[i] = i < first_output ? inputs[i] : outputs[i - first_output];
        continue;
      }
      arguments_[i] = stand_ins_[i];
      if (i < first_output) widen(inputs[i], stand_ins_[i]);
    }
    kernel_(Tensors(arguments_).first(first_output), Tensors(arguments_).subspan(first_output));
    for (size_t i = 0; i < outputs.size(); ++i)
      if (outputs[i] && stand_ins_[first_output + i]) convert(stand_ins_[first_output + i], outputs[i]);
    // A pooled tensor is reused only when nobody holds it.
    std::fill(arguments_.begin(), arguments_.end(), Tensor());
  }

 private:
  static void widen(const Tensor& from, const Tensor& to) {
    convert(from, to);
    if (from.dtype() != DType::UInt64 || to.dtype() != DType::Int64) return;
    for (const int64_t value : to.values<int64_t>())
      if (value < 0) fail("arithmetic on uint64 values from 2^63 up is not supported");
  }

  Kernel kernel_;
  std::vector<Tensor> stand_ins_;
  std::vector<Tensor> arguments_;
};

bool skips(const Site& site, size_t input) { return input > 0 && !site.has(input); }

}  // namespace

bool Site::flag(std::string_view attribute, bool fallback) const {
  return node.integer(attribute, fallback) != 0;
}

const TensorType& Site::type(size_t input) const { return graph.input_of(node, input).type; }

Tensor Site::constant(size_t input) const {
  const Value& value = graph.input_of(node, input);
  if (!value.constant)
    throw DataDependentShape(concat("the shape of the result depends on the numbers in '", value.name, "'"));
  return value.constant->load();
}

Ints Site::ints(size_t input, const Ints& if_absent) const {
  if (!has(input)) return if_absent;
  require_short(input);
  Tensor values({DType::Int64, shape(input)});
  convert(constant(input), values);
  return values.to_ints();
}

int64_t Site::integer(size_t input) const {
  if (shape(input).count() != 1) fail("input ", input, " must be one number, but is ", shape(input));
  return ints(input).front();
}

Ints Site::axes(size_t input, const Ints& if_absent) const {
  Ints listed = ints(input, if_absent);
  for (int64_t& entry : listed) entry = wrap_axis(entry, rank(0));
  return listed;
}

std::optional<float> Site::scalar(size_t input) const {
  const Value& value = graph.input_of(node, input);
  if (!value.constant || dtype(input) != DType::Float32 || shape(input).count() != 1) return std::nullopt;
  return *value.constant->load().data<float>();
}

int Site::axis(int64_t fallback) const { return wrap_axis(node.integer("axis", fallback), rank(0)); }

int Site::choice(std::string_view attribute, std::initializer_list<std::string_view> choices) const {
  const std::string text = node.text(attribute, std::string(*choices.begin()));
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found == choices.end())
    fail_as_unsupported(attribute, " '", text, "' is not supported, only ", join(choices));
  return static_cast<int>(found - choices.begin());
}

Tensor Site::scratch(DType dtype, int64_t count) const {
  held_bytes += static_cast<double>(TensorType{dtype, {count}}.bytes());
  return binding ? Tensor({dtype, {count}}) : Tensor();
}

void Site::require_float(size_t input) const {
  if (!skips(*this, input) && !is_float(dtype(input)))
    fail("input ", input, " must hold floats, but is ", type(input));
}

void Site::require_dtype(size_t input, DType wanted) const {
  if (!skips(*this, input) && dtype(input) != wanted)
    fail("input ", input, " must hold ", wanted, ", but is ", type(input));
}

void Site::require_count(size_t input, int64_t count) const {
  if (!skips(*this, input) && shape(input).count() != count)
    fail("input ", input, " must have ", count, " elements, but is ", shape(input));
}

void Site::require_short(size_t input) const {
  const int64_t most = std::max<int64_t>(2 * Shape::kMaxRank, std::ssize(node.outputs));
  if (!skips(*this, input) && shape(input).count() > most)
    fail("input ", input, " must be a list of at most ", most, " numbers, but is ", shape(input));
}

void Site::require_shape(size_t input, const Shape& wanted) const {
  if (!skips(*this, input) && shape(input) != wanted)
    fail("input ", input, " must be ", wanted, ", but is ", shape(input));
}

void Site::require_rank(size_t input, int least, int most) const {
  if (skips(*this, input) || (rank(input) >= least && rank(input) <= most)) return;
  fail_as_unsupported("shape ", shape(input), " is not supported for input ", input, ", which needs ", least,
                      least == most ? std::string() : concat(" to ", most), " dimensions");
}

DType as_numbers(DType dtype) {
  return dtype == DType::Float64 || dtype == DType::Bool ? dtype : as_float_or_int(dtype);
}

DType as_float_or_int(DType dtype) { return is_float(dtype) ? DType::Float32 : DType::Int64; }

DType as_float(DType) { return DType::Float32; }

double operations_of(std::initializer_list<int64_t> factors) {
  double product = 1;
  for (const int64_t factor : factors) product *= static_cast<double>(factor);
  return product;
}

double operations_of(const Shape& result, std::initializer_list<int64_t> factors_for_each_element) {
  double product = operations_of(factors_for_each_element);
  for (const int64_t side : result) product *= static_cast<double>(side);
  return product;
}

Definition known(const Tensor& result) {
  return {{result.type()}, [result](Tensors, Tensors out) { convert(result, out[0]); }};
}

Ints axes_of_an_item(const Site& site) { return axis_range(1, site.rank(0)); }

std::optional<Activation> clamp_between(const Site& site, size_t low, size_t high) {
  const auto bound = [&](size_t input, float none) {
    return input > 0 && site.has(input) ? site.scalar(input) : none;
  };
  const std::optional<float> min = bound(low, Activation{}.min);
  const std::optional<float> max = bound(high, Activation{}.max);
  if (!min || !max || std::isnan(*min) || std::isnan(*max)) return std::nullopt;
  // Where the bounds cross, the upper one wins.
  return Activation{.min = std::min(*min, *max), .max = *max};
}

DType supported_dtype(int64_t onnx_number) {
  const std::optional<DType> dtype = dtype_from_onnx(onnx_number);
  if (!dtype) fail_as_unsupported(onnx_element_name(onnx_number), " data is not supported");
  return *dtype;
}

int wrap_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis ", axis, " in ", rank, " dimensions");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Ints axis_range(int first, int last) {
  Ints axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::array<bool, Shape::kMaxRank> axis_set(const Ints& axes, int rank) {
  if (rank > Shape::kMaxRank) fail("a tensor has more than ", Shape::kMaxRank, " dimensions");
  std::array<bool, Shape::kMaxRank> listed{};
  for (const int64_t axis : axes) {
    bool& seen = listed[wrap_axis(axis, rank)];
    if (seen) fail("axis ", axis, " is listed twice");
    seen = true;
  }
  return listed;
}

int64_t product(const Shape& shape, int first, int last) { return sides_of(shape, first, last).count(); }

Shape sides_of(const Shape& shape, int first, int last, Shape start) {
  for (int axis = first; axis < last; ++axis) start.push_back(shape[axis]);
  return start;
}

}  // namespace sinew::operators

namespace sinew {

Survey Operator::survey(const Graph& graph, const Node& node) const {
  if (node.inputs.size() > most_inputs)
    fail_as_unsupported("there are ", node.inputs.size(), " inputs, but it takes at most ", most_inputs);
  for (const ValueId id : taken_inputs(graph, node))
    if (id != kAbsent) require_within_tensor_limit(graph.values[id].type);
  const operators::Site site{graph, node};
  operators::Definition definition = define(site);
  for (const TensorType& type : definition.outputs) require_within_tensor_limit(type);
  for (size_t i = definition.outputs.size(); i < node.outputs.size(); ++i)
    if (node.outputs[i] != kAbsent) fail_as_unsupported("output ", i, " is not supported");
  const Cost cost = operators::cost_of(site, definition);
  return {std::move(definition.outputs), cost};
}

std::vector<TensorType> Operator::infer(const Graph& graph, const Node& node) const {
  std::vector<TensorType> types = survey(graph, node).outputs;
  types.resize(node.outputs.size());
  return types;
}

Kernel Operator::bind(const Graph& graph, const Node& node) const {
  const operators::Site site{graph, node, true};
  operators::Definition definition = define(site);
  for (const TensorType& type : definition.outputs)
    if (type.shape.count() > 0) return operators::StagedKernel(site, std::move(definition)).simplified();
  return [](std::span<const Tensor>, std::span<const Tensor>) {};
}

}  // namespace sinew
