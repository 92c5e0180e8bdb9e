// Operators that work element by element. A multiplication, an addition and a clamp in a row are one step.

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

constexpr size_t kMaxInputs = 3;
constexpr size_t kMaxAxes = 4;

const Function* find_function(std::string_view op) {
  const auto found = std::ranges::find(kFunctions, op, &Function::op);
  return found == std::end(kFunctions) ? nullptr : found;
}

/// The side of a shape at an axis counted from the last, which is 0.
int64_t side_from_end(const Shape& shape, int axis) {
  return axis < shape.rank() ? shape[shape.rank() - 1 - axis] : 1;
}

Shape broadcast_shape(const std::vector<Operand>& inputs) {
  int rank = 0;
  for (const Operand& input : inputs) rank = std::max(rank, input.shape.rank());
  Shape shape;
  for (int axis = rank - 1; axis >= 0; --axis) {
    int64_t side = 1;
    for (const Operand& input : inputs) side = std::max(side, side_from_end(input.shape, axis));
    shape.push_back(side);
  }
  return shape;
}

struct Axis {
  int64_t side = 1;
  /// In slices, for each input.
  std::array<int64_t, kMaxInputs> steps{};
};

/// The axes before the last, innermost first. Neighbours that every input walks alike are merged.
std::vector<Axis> row_axes(const std::vector<Operand>& inputs, const Shape& shape) {
  std::vector<Axis> axes;
  std::array<int64_t, kMaxInputs> dense{};
  for (size_t i = 0; i < inputs.size(); ++i) dense[i] = inputs[i].slices();
  for (int index = 1; index < shape.rank(); ++index) {
    Axis axis{side_from_end(shape, index)};
    if (axis.side == 1) continue;
    bool merges = !axes.empty();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const int64_t side = side_from_end(inputs[i].shape, index);
      axis.steps[i] = side == 1 ? 0 : dense[i];
      dense[i] *= side;
      merges = merges && axis.steps[i] == axes.back().steps[i] * axes.back().side;
    }
    if (merges) {
      axes.back().side *= axis.side;
    } else {
      axes.push_back(axis);
    }
  }
  require(axes.size() <= kMaxAxes);
  axes.resize(kMaxAxes);
  return axes;
}

/// The node that makes a value on the GPU, if nothing else reads that value.
const Node* fusable(const Builder& builder, ValueId value) {
  return builder.has(value) ? builder.sole_producer(value) : nullptr;
}

Formula formula_of(Builder& builder, const Node& node) {
  for (size_t side = 0; node.op == "Add" && side < 2; ++side) {
    const Node* product = fusable(builder, node.inputs[side]);
    if (product && product->op == "Mul") {
      return {"MulAdd",
              {builder.input(*product, 0), builder.input(*product, 1), builder.input(node, 1 - side)}};
    }
  }
  const auto [op, alpha, beta] = *find_function(node.op);
  Formula formula{
      node.op, {}, node.real(alpha.attribute, alpha.fallback), node.real(beta.attribute, beta.fallback)};
  if (node.text("approximate") == "tanh") formula.function = "TanhGelu";
  for (const ValueId input : node.inputs) formula.inputs.push_back(builder.operand(input));
  return formula;
}

Operand function(Builder& builder, const Node& node) { return compute(builder, formula_of(builder, node)); }

Operand clamp(Builder& builder, const Node& node) {
  const Node* before = fusable(builder, node.inputs[0]);
  Formula formula = before && find_function(before->op) ? formula_of(builder, *before)
                                                        : Formula{"Identity", {builder.input(node, 0)}};
  const std::optional<Activation> bounds = activation_of(builder.graph(), node);
  if (!bounds) throw Unsupported{};
  formula.low = bounds->min;
  formula.high = bounds->max;
  return compute(builder, formula);
}

Operand parametric_relu(Builder& builder, const Node& node) {
  return compute(builder, {"LeakyRelu", {builder.input(node, 0), builder.input(node, 1)}});
}

/// Integers of 8 bits are exact even in halves.
Operand change_grid(Builder& builder, const Node& node) {
  Formula formula{node.op, {builder.input(node, 0)}};
  const int rank = formula.inputs[0].shape.rank();
  for (size_t index = 1; node.has_input(index); ++index) {
    const Operand numbers = builder.input(node, index);
    Shape along_axis{numbers.shape.count()};
    while (along_axis[0] > 1 && along_axis.rank() < rank - wrap_axis(node.integer("axis", 1), rank))
      along_axis.push_back(1);
    formula.inputs.push_back(reshape(builder, numbers, rank == 0 ? Shape{} : along_axis));
  }
  if (const DType result = builder.graph().output_of(node).type.dtype; !is_float(result)) {
    formula.low = result == DType::Int8 ? -128 : 0;
    formula.high = formula.low + 255;
  }
  return compute(builder, formula);
}

Operand fold_inputs(Builder& builder, const Node& node) {
  Operand total = builder.input(node, 0);
  for (size_t index = 1; index < node.inputs.size(); ++index) {
    total = compute(builder, {node.op == "Sum" ? "Add" : node.op, {total, builder.input(node, index)}});
  }
  return total;
}

}  // namespace

Operand compute(Builder& builder, const Formula& formula) {
  const std::vector<Operand>& inputs = formula.inputs;
  // What is computed from statistics alone stays as exact as they are.
  const bool is_wide = std::ranges::all_of(
      inputs, [&](const Operand& input) { return builder.element_of(input) == Element::Float4; });
  const Operand result =
      builder.result(broadcast_shape(inputs), is_wide ? Element::Float4 : builder.storage());
  const std::vector<Axis> axes = row_axes(inputs, result.shape);

  Step step{.file = "elementwise.kernel",
            .constants = {{"OPERATION", "fn_" + formula.function}, {"INPUTS", concat(inputs.size())}},
            .parameters =
                parameter_words(result.size(), result.slices(), result.channels(), axes[0].side, axes[1].side,
                                axes[2].side, formula.alpha, formula.beta, formula.low, formula.high),
            .threads = result.size()};
  for (size_t i = 0; i < kMaxInputs; ++i) {
    if (i < inputs.size()) step.uses.push_back({concat("ABC"[i], "_TYPE"), inputs[i].block});
    step.parameters.push_back(i < inputs.size() && inputs[i].channels() > 1);
    for (const Axis& axis : axes) step.parameters.push_back(axis.steps[i]);
  }
  step.uses.push_back({"RESULT_TYPE", result.block});
  builder.emit(std::move(step));
  return result;
}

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
