#pragma once

#include "backends/gpu/backend.h"
#include "backends/gpu/lowered_plan.h"
#include "core/ops/traits.h"

namespace sinew::gpu {

/// The longest loop that a thread may run. Longer ones upset watchdogs, and lavapipe 22 cuts them short.
inline constexpr int64_t kMaxLoop = 30000;

/// Thrown by a rule that has no kernel for this use of its operator. The node then goes to the CPU.
struct Unsupported {};

inline void require(bool supported) {
  if (!supported) throw Unsupported{};
}

/// An expression in broadcast tensors, numbers and the functions of shaders/functions.inc.
struct Formula {
  // Implicit, so that a formula reads as its expression does: {"Div", {x, {"Sqrt", {y}}}}.
  Formula(const Operand& tensor) : tensor(tensor) {}
  Formula(float number) : number(number) {}
  Formula(std::string function, std::vector<Formula> arguments)
      : function(std::move(function)), arguments(std::move(arguments)) {}

  std::string function;
  std::vector<Formula> arguments;
  std::optional<Operand> tensor;
  float number = 0;
};

/// What a rule uses to turn a node into steps.
class Builder {
 public:
  Builder(const Graph& graph, Precision precision, const WideValues& wide);

  const Graph& graph() const { return graph_; }
  LoweredPlan& plan() { return plan_; }
  /// The node that makes a value, or null.
  const Node* producer(ValueId value) const { return producers_[value]; }
  /// The same, if only one node reads the value, so that the two can be one step.
  const Node* sole_producer(ValueId value) const {
    return readers_[value].size() == 1 ? producer(value) : nullptr;
  }
  /// Once for each use. Being an output of the graph is a use by null.
  const std::vector<const Node*>& readers(ValueId value) const { return readers_[value]; }

  bool has(ValueId value) const { return operands_[value].has_value(); }
  void define(ValueId value, const Operand& operand) { operands_[value] = operand; }
  /// Unsupported unless the value is on the GPU or is constant.
  Operand operand(ValueId value);
  Operand input(const Node& node, size_t index) { return operand(node.inputs.at(index)); }
  /// Unsupported unless that input is constant.
  Tensor constant(const Node& node, size_t index) const;
  Ints ints(const Node& node, size_t index, const Ints& if_absent = {}) const;

  /// How a value was computed, if by element. A reader may compute it again, and so save its step.
  const Formula* formula_of(ValueId value) const;
  void define_formula(ValueId value, Formula formula) { formulas_.emplace(value, std::move(formula)); }

  /// How the present node's activations and weights are stored.
  Element storage() const { return storage_for(step_value_); }
  Element storage_for(ValueId value) const;
  Element element_of(const Operand& operand) const { return plan_.blocks[operand.block].element; }
  /// In floats whatever `element` says, if the present node stays in floats.
  Operand result(const Shape& shape, Element element);
  BlockId table(std::vector<uint32_t> words);
  /// A constant, whose `fill` writes four floats for each slice.
  BlockId packed(const std::string& key, int64_t slices, Element element,
                 std::function<void(float* zeroed)> fill);

  /// Steps are named after this node until the next call.
  void begin(const Node& node);
  void emit(Step step);

 private:
  BlockId add(Block block);

  const Graph& graph_;
  Precision precision_;
  const WideValues& wide_;
  LoweredPlan plan_;
  std::string step_name_;
  ValueId step_value_ = kAbsent;
  std::map<ValueId, Formula> formulas_;
  std::vector<std::optional<Operand>> operands_;
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> readers_;
};

/// How one operator becomes steps. It gives the node's first output, and defines any others itself.
struct Rule {
  std::string_view op;
  Operand (*lower)(Builder& builder, const Node& node);
};

std::vector<Rule> convolution_rules();
std::vector<Rule> elementwise_rules();
std::vector<Rule> matmul_rules();
std::vector<Rule> movement_rules();
std::vector<Rule> reduction_rules();
std::vector<Rule> sampling_rules();

/// Removes each plain copy whose source can be written, or whose result can be read, in the other's block.
void elide_copies(LoweredPlan& plan);

/// Whether `compute` takes it: a kernel has only so many bindings and parameters.
bool fits_one_step(const Formula& formula);

// Steps that rules build on.
Operand compute(Builder& builder, const Formula& formula);
Operand reshape(Builder& builder, const Operand& x, const Shape& shape);
Operand expand(Builder& builder, const Operand& x, const Shape& shape);
/// For each axis, the position in x that each position of the result takes, or -1 for `fill`.
Operand pick(Builder& builder, const Operand& x, const std::vector<Ints>& positions, float fill = 0);

inline int wrap_axis(int64_t axis, int rank) { return static_cast<int>(axis < 0 ? axis + rank : axis); }
/// The product of the sides from `first` up to, but without, `last`.
int64_t product(const Shape& shape, int first, int last);
/// 0, 1, 2 and so on.
Ints counting(int64_t count);

}  // namespace sinew::gpu
