// A formula as one call of elementwise.kernel.

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

constexpr size_t kMaxInputs = 3;
constexpr size_t kMaxNumbers = 5;
constexpr size_t kMaxAxes = 4;
// A formula repeats an argument that it uses twice, so its length could double with each operator.
constexpr int kMaxCalls = 16;

/// A formula in the kernel's words, with what those stand for.
struct Expression {
  explicit Expression(const Formula& formula) : text(write(formula)) {}

  std::vector<Operand> inputs;
  std::vector<uint32_t> numbers;
  int calls = 0;
  std::string text;

 private:
  template <typename Item>
  static size_t place_in(std::vector<Item>& items, const Item& item) {
    const size_t place = std::ranges::find(items, item) - items.begin();
    if (place == items.size()) items.push_back(item);
    return place;
  }

  std::string write(const Formula& formula) {
    if (formula.tensor) return {static_cast<char>('a' + place_in(inputs, *formula.tensor))};
    if (formula.function.empty()) return concat("p.n", place_in(numbers, parameter_word(formula.number)));
    ++calls;
    std::vector<std::string> arguments;
    for (const Formula& argument : formula.arguments) arguments.push_back(write(argument));
    arguments.resize(3, "0.0f");
    return concat("fn_", formula.function, "(", join(arguments), ")");
  }
};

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

struct RowAxis {
  int64_t side = 1;
  /// In rows, for each input.
  std::array<int64_t, kMaxInputs> steps{};
};

/// The axes before the last, innermost first. Neighbours that every input walks alike are merged.
std::vector<RowAxis> row_axes(const std::vector<Operand>& inputs) {
  const Shape shape = broadcast_shape(inputs);
  std::vector<RowAxis> axes;
  std::array<int64_t, kMaxInputs> dense{};
  dense.fill(1);
  for (int index = 1; index < shape.rank(); ++index) {
    RowAxis axis{side_from_end(shape, index)};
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
  return axes;
}

}  // namespace

bool fits_one_step(const Formula& formula) {
  const Expression expression(formula);
  return !expression.inputs.empty() && expression.inputs.size() <= kMaxInputs &&
         expression.numbers.size() <= kMaxNumbers && expression.calls <= kMaxCalls &&
         row_axes(expression.inputs).size() <= kMaxAxes;
}

Operand compute(Builder& builder, const Formula& formula) {
  require(fits_one_step(formula));
  Expression expression(formula);
  const std::vector<Operand>& inputs = expression.inputs;
  // What is computed from statistics alone stays as exact as they are.
  const bool is_wide = std::ranges::all_of(
      inputs, [&](const Operand& input) { return builder.element_of(input) == Element::Float4; });
  const Operand result =
      builder.result(broadcast_shape(inputs), is_wide ? Element::Float4 : builder.storage());
  std::vector<RowAxis> axes = row_axes(inputs);
  axes.resize(kMaxAxes);

  Step step{.file = "elementwise.kernel",
            .constants = {{"FORMULA", expression.text}, {"INPUTS", concat(inputs.size())}},
            .threads = result.size()};
  int repeats = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    step.uses.push_back(window_on(concat("ABC"[i], "_TYPE"), inputs[i]));
    if (inputs[i].channels() == 1) repeats |= 1 << i;
  }
  step.uses.push_back(window_on("RESULT_TYPE", result));
  step.parameters =
      parameter_words(result.size(), result.channels(), axes[0].side, axes[1].side, axes[2].side, repeats);
  expression.numbers.resize(kMaxNumbers);
  step.parameters.insert(step.parameters.end(), expression.numbers.begin(), expression.numbers.end());
  for (size_t i = 0; i < kMaxInputs; ++i) {
    for (const RowAxis& axis : axes) step.parameters.push_back(axis.steps[i]);
  }
  builder.emit(std::move(step));
  return result;
}

}  // namespace sinew::gpu
