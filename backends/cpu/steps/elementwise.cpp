#include <algorithm>
#include <map>
#include <optional>
#include <variant>

#include "backends/cpu/steps/operand.h"
#include "backends/cpu/steps/steps.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

/// Changes no number: a reshape, or a cast to float.
struct Unchanged {};
using Operation = std::variant<Unchanged, Arithmetic, Activation>;

bool is_two(const Value& value) {
  return value.constant && value.type.shape.count() == 1 && value.constant->load().number(0) == 2;
}

std::optional<Operation> operation_of(const Graph& graph, const Node& node) {
  using enum Arithmetic;
  // clang-format off
  static const std::map<std::string_view, Arithmetic> kByName{
      {"Abs", Abs}, {"Add", Add}, {"And", Min}, {"Div", Div}, {"Equal", Equal}, {"Exp", Exp}, {"Floor", Floor},
      {"Greater", Greater}, {"GreaterOrEqual", GreaterOrEqual}, {"Less", Less}, {"LessOrEqual", LessOrEqual},
      {"Max", Max}, {"Min", Min}, {"Mul", Mul}, {"Neg", Neg}, {"Not", Not}, {"Or", Max}, {"PRelu", PRelu},
      {"Reciprocal", Reciprocal}, {"Round", Round}, {"Sqrt", Sqrt}, {"SquaredDifference", SquaredDifference},
      {"Sub", Sub}, {"Sum", Add}, {"Where", Where}};
  // clang-format on
  if (const auto found = kByName.find(node.op); found != kByName.end()) return found->second;
  if (node.op == "Gelu") return node.text("approximate") == "tanh" ? GeluByTanh : Gelu;
  if (node.op == "Pow" && is_two(graph.input_of(node, 1))) return Square;
  if (traits_of(node).view) return Unchanged{};
  if (node.op == "Cast" && graph.output_of(node).type.dtype == DType::Float32) return Unchanged{};
  if (const auto activation = activation_of(graph, node)) return *activation;
  return std::nullopt;
}

std::span<const ValueId> operands_of(const Node& node, const Operation& operation) {
  const auto* arithmetic = std::get_if<Arithmetic>(&operation);
  return std::span(node.inputs)
      .first(arithmetic && *arithmetic != Arithmetic::Square ? node.inputs.size() : 1);
}

/// Interprets a short program, a block of elements at a time. Each instruction makes one block.
class ElementwiseStep final : public Step {
 public:
  ElementwiseStep(const Target& target, const Graph& graph, const std::vector<const Node*>& nodes)
      : kernels_(target.kernels), type_(graph.output_of(*nodes.back()).type) {
    std::map<ValueId, int> made;
    std::vector<std::string> operators;
    for (const Node* node : nodes) {
      made[node->outputs[0]] = translate(graph, *node, made);
      if (!traits_of(*node).view) operators.push_back(node->op);
    }
    // The last instruction writes the output, so it must be one that computes.
    const int result = made[nodes.back()->outputs[0]];
    if (std::holds_alternative<Operand>(program_[result].action)) emit({Activation{}, {result}});
    assign_buffers();
    kernel = "elementwise " + join(operators, " ");
    writes = nodes.back()->outputs;
    tasks = tasks_for(4 * type_.shape.count() * program_.size(), blocks(), target.threads);
  }

  void run(Values values, Share task, std::byte* scratch) override {
    auto* const results = reinterpret_cast<const float**>(scratch);
    const auto buffer = [=](const Instruction& it) { return reinterpret_cast<float*>(scratch + it.buffer); };
    for (const Instruction& it : program_) {
      if (const auto* operand = std::get_if<Operand>(&it.action))
        operand->prepare(values[operand->value()], buffer(it));
    }
    const Tensor& output = values[writes[0]];
    const bool stores_floats = type_.dtype == DType::Float32;
    const Range share = task.of(blocks());
    for (int64_t index = share.begin; index < share.end; ++index) {
      const Range block{index * kBlockFloats, std::min(output.count(), (index + 1) * kBlockFloats)};
      const size_t last = program_.size() - 1;
      for (size_t i = 0; i <= last; ++i) {
        float* out = i == last && stores_floats ? output.data<float>() + block.begin : buffer(program_[i]);
        results[i] = execute(program_[i], values, results, block, out);
      }
      if (!stores_floats) std::copy_n(results[last], block.size(), output.data<bool>() + block.begin);
    }
  }

 private:
  struct Instruction {
    std::variant<Operand, Arithmetic, Activation> action;
    /// Earlier instructions.
    std::vector<int> arguments;
    size_t buffer = 0;
  };

  int64_t blocks() const { return divide_up(type_.shape.count(), kBlockFloats); }

  int emit(Instruction instruction) {
    program_.push_back(std::move(instruction));
    return program_.size() - 1;
  }

  /// Returns the instruction that makes the node's output.
  int translate(const Graph& graph, const Node& node, const std::map<ValueId, int>& made) {
    const Operation operation = *operation_of(graph, node);
    std::vector<int> arguments;
    for (const ValueId value : operands_of(node, operation)) {
      if (made.contains(value)) {
        arguments.push_back(made.at(value));
        continue;
      }
      reads.push_back(value);
      const Value& shaped = traits_of(node).view ? graph.values[value] : graph.output_of(node);
      arguments.push_back(emit({Operand(kernels_, graph, value, shaped.type.shape)}));
    }
    if (const auto* activation = std::get_if<Activation>(&operation)) return emit({*activation, arguments});
    const auto* arithmetic = std::get_if<Arithmetic>(&operation);
    if (!arithmetic) return arguments[0];
    if (!traits_of(node).variadic) return emit({*arithmetic, arguments});
    int total = arguments[0];
    for (size_t i = 1; i < arguments.size(); ++i) total = emit({*arithmetic, {total, arguments[i]}});
    return total;
  }

  /// A buffer is used again once its block has been read for the last time.
  void assign_buffers() {
    std::vector<int> last_use(program_.size());
    for (size_t i = 0; i < program_.size(); ++i) {
      for (const int argument : program_[i].arguments) last_use[argument] = i;
    }
    scratch_bytes = round_up(program_.size() * sizeof(float*), kHostAlignment);
    std::map<size_t, int> busy_until;
    for (int i = 0; i < std::ssize(program_); ++i) {
      const auto* operand = std::get_if<Operand>(&program_[i].action);
      const bool is_kept = operand && operand->keeps_buffer();
      const auto free =
          std::find_if(busy_until.begin(), busy_until.end(), [&](auto entry) { return entry.second <= i; });
      const bool is_new = is_kept || free == busy_until.end();
      program_[i].buffer = is_new ? scratch_bytes : free->first;
      if (!is_kept) busy_until[program_[i].buffer] = last_use[i];
      const size_t floats = operand ? operand->buffer_floats() : kBlockFloats;
      if (is_new) scratch_bytes += round_up(floats * sizeof(float), kHostAlignment) + kHostAlignment;
    }
  }

  const float* execute(const Instruction& it, Values values, const float* const* results, Range block,
                       float* out) const {
    if (const auto* operand = std::get_if<Operand>(&it.action)) {
      return operand->read(values[operand->value()], block, out);
    }
    const float* arguments[3] = {};
    for (size_t i = 0; i < it.arguments.size(); ++i) arguments[i] = results[it.arguments[i]];
    if (const auto* activation = std::get_if<Activation>(&it.action)) {
      kernels_.activate(*activation,
                        {.in = arguments[0], .out = out, .columns = static_cast<size_t>(block.size())});
    } else {
      kernels_.compute(std::get<Arithmetic>(it.action), arguments, out, block.size());
    }
    return out;
  }

  const Kernels& kernels_;
  TensorType type_;
  std::vector<Instruction> program_;
};

}  // namespace

bool is_elementwise(const Graph& graph, const Node& node) {
  const std::optional<Operation> operation = operation_of(graph, node);
  if (!operation) return false;
  const TensorType& output = graph.output_of(node).type;
  const int64_t count = output.shape.count();
  if (count == 0 || (output.dtype != DType::Float32 && output.dtype != DType::Bool)) return false;
  const std::span<const ValueId> operands = operands_of(node, *operation);
  return std::all_of(operands.begin(), operands.end(), [&](ValueId id) {
    const TensorType& type = graph.values[id].type;
    const bool is_bytes = size_of(type.dtype) == 1;
    return type.dtype == DType::Float32 || (is_bytes && type.shape.count() == count);
  });
}

std::unique_ptr<Step> make_elementwise_step(const Target& target, const Graph& graph,
                                            const std::vector<const Node*>& nodes) {
  return std::make_unique<ElementwiseStep>(target, graph, nodes);
}

}  // namespace sinew::cpu
