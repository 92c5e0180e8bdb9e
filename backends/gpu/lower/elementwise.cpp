// Operators that work element by element. As many in a row as fit in one formula are one step.

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

struct Coefficient {
  std::string_view attribute;
  float fallback = 0;
};

/// An operator that is the function of its name in shaders/functions.inc.
struct Function {
  std::string_view op;
  Coefficient alpha;
  Coefficient beta;
};

constexpr Function kFunctions[] = {
    {"Abs"},
    {"Add"},
    {"Ceil"},
    {"Cos"},
    {"Div"},
    {"Elu", {"alpha", 1}},
    {"Erf"},
    {"Exp"},
    {"Floor"},
    {"Gelu"},
    {"HardSigmoid", {"alpha", 0.2f}, {"beta", 0.5f}},
    {"HardSwish"},
    {"LeakyRelu", {"alpha", 0.01f}},
    {"Log"},
    {"Mish"},
    {"Mul"},
    {"Neg"},
    {"Pow"},
    {"Reciprocal"},
    {"Round"},
    {"Selu", {"alpha", 1.6732632f}, {"gamma", 1.050701f}},
    {"Sigmoid"},
    {"Sin"},
    {"Softplus"},
    {"Sqrt"},
    {"SquaredDifference"},
    {"Sub"},
    {"Swish", {"alpha", 1}},
    {"Tanh"},
};

const Function* find_function(std::string_view op) {
  const auto found = std::ranges::find(kFunctions, op, &Function::op);
  return found == std::end(kFunctions) ? nullptr : found;
}

using Arguments = std::vector<Formula>;

/// A constant of one element needs no binding.
Formula argument(Builder& builder, ValueId value) {
  const Value& input = builder.graph().values[value];
  if (!input.constant || input.type.shape.count() != 1) return builder.operand(value);
  return static_cast<float>(input.constant->load().number(0));
}

/// Computes what `make` makes of the node's inputs. Where it fits, that takes in the formula of each input
/// that nothing else reads.
Operand apply(Builder& builder, const Node& node, std::span<const ValueId> inputs,
              const std::function<Formula(Arguments)>& make) {
  Arguments arguments;
  for (const ValueId input : inputs) arguments.push_back(argument(builder, input));
  for (const ValueId input : inputs) {
    const Formula* inner = builder.formula_of(input);
    const std::vector<const Node*>& readers = builder.readers(input);
    if (!inner || std::ranges::count(readers, &node) < std::ssize(readers)) continue;
    Arguments fused = arguments;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index] == input) fused[index] = *inner;
    }
    if (fits_one_step(make(fused))) arguments = std::move(fused);
  }
  const Formula formula = make(std::move(arguments));
  const Operand result = compute(builder, formula);
  // A constant of one element may have added axes, which the formula does not show.
  const Shape& shape = builder.graph().output_of(node).type.shape;
  if (result.shape == shape) builder.define_formula(node.outputs[0], formula);
  return reshape(builder, result, shape);
}

std::span<const ValueId> first_input(const Node& node) { return {node.inputs.data(), 1}; }

Operand function(Builder& builder, const Node& node) {
  return apply(builder, node, node.inputs, [&](Arguments arguments) {
    const Function& entry = *find_function(node.op);
    for (const Coefficient& coefficient : {entry.alpha, entry.beta}) {
      if (!coefficient.attribute.empty())
        arguments.emplace_back(node.real(coefficient.attribute, coefficient.fallback));
    }
    return Formula(node.text("approximate") == "tanh" ? "TanhGelu" : node.op, arguments);
  });
}

Operand clamp(Builder& builder, const Node& node) {
  const std::optional<Activation> bounds = activation_of(builder.graph(), node);
  if (!bounds) throw Unsupported{};
  return apply(builder, node, first_input(node), [&](Arguments x) {
    return Formula("Clip", {x[0], bounds->min, bounds->max});
  });
}

Operand parametric_relu(Builder& builder, const Node& node) {
  return apply(builder, node, node.inputs,
               [](Arguments arguments) { return Formula("LeakyRelu", arguments); });
}

/// A scale or a zero point, shaped to broadcast along the node's axis.
Formula grid_argument(Builder& builder, const Node& node, size_t index) {
  const Formula numbers = argument(builder, node.inputs[index]);
  if (!numbers.tensor) return numbers;
  const int rank = builder.graph().input_of(node, 0).type.shape.rank();
  Shape along_axis{numbers.tensor->shape.count()};
  while (along_axis.rank() < rank - wrap_axis(node.integer("axis", 1), rank)) along_axis.push_back(1);
  return reshape(builder, *numbers.tensor, along_axis);
}

/// Integers of 8 bits are exact even in halves.
Operand change_grid(Builder& builder, const Node& node) {
  const Formula scale = grid_argument(builder, node, 1);
  const Formula zero_point = node.has_input(2) ? grid_argument(builder, node, 2) : Formula(0.0f);
  const DType result = builder.graph().output_of(node).type.dtype;
  const float lowest = result == DType::Int8 ? -128 : 0;
  return apply(builder, node, first_input(node), [&](Arguments x) {
    const Formula changed(node.op, {x[0], scale, zero_point});
    return is_float(result) ? changed : Formula("Clip", {changed, lowest, lowest + 255});
  });
}

Operand fold_inputs(Builder& builder, const Node& node) {
  const std::string function = node.op == "Sum" ? "Add" : node.op;
  if (node.inputs.size() == 2)
    return apply(builder, node, node.inputs, [&](Arguments pair) { return Formula(function, pair); });
  Operand total = builder.input(node, 0);
  for (size_t index = 1; index < node.inputs.size(); ++index)
    total = compute(builder, {function, {total, builder.input(node, index)}});
  return total;
}

}  // namespace

std::vector<Rule> elementwise_rules() {
  std::vector<Rule> rules{{"Clip", clamp},
                          {"DequantizeLinear", change_grid},
                          {"QuantizeLinear", change_grid},
                          {"Max", fold_inputs},
                          {"Min", fold_inputs},
                          {"PRelu", parametric_relu},
                          {"Relu", clamp},
                          {"Sum", fold_inputs}};
  for (const Function& entry : kFunctions) rules.push_back({entry.op, function});
  return rules;
}

}  // namespace sinew::gpu
