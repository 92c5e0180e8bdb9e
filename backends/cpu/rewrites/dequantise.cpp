#include <cstdint>
#include <string>

#include "backends/cpu/base/step.h"
#include "backends/cpu/rewrites/rules.h"

namespace sinew::cpu {
namespace {

/// The one number in a constant, or `absent`.
std::optional<float> number_of(const Graph& graph, const Node& node, size_t input, float absent) {
  if (!node.has_input(input)) return absent;
  const Value& value = graph.input_of(node, input);
  if (!value.constant || value.type.shape.count() != 1) return std::nullopt;
  return value.constant->load().number(0);
}

/// Adds nodes of floats, each on the result of the one before and on some numbers.
class Formula {
 public:
  Formula(Graph& graph, const Node& node, ValueId input) : graph_(graph), node_(node), last_(input) {}

  void then(const std::string& op, std::initializer_list<float> numbers = {}, Attributes attributes = {}) {
    Node next{op, node_.name, {last_}, {}, std::move(attributes)};
    for (const float number : numbers)
      next.inputs.push_back(graph_.add_constant(node_.name, Tensor::of<float>({}, {number})));
    last_ = graph_.add_value({node_.name, graph_.output_of(node_).type});
    next.outputs = {last_};
    nodes_.push_back(std::move(next));
  }

  /// The last gives the node's output.
  std::vector<Node> finish() {
    nodes_.back().outputs = node_.outputs;
    return std::move(nodes_);
  }

 private:
  Graph& graph_;
  const Node& node_;
  ValueId last_;
  std::vector<Node> nodes_;
};

}  // namespace

void dequantise_by_arithmetic(Editor& editor, const Node& node) {
  Graph& graph = editor.graph;
  if (node.op != "DequantizeLinear" || !holds_floats(graph.output_of(node))) return;
  const DType stored = graph.input_of(node, 0).type.dtype;
  const auto scale = number_of(graph, node, 1, 1), zero = number_of(graph, node, 2, 0);
  if ((stored != DType::Int8 && stored != DType::UInt8) || !scale || !zero) return;

  const Node* quantise = editor.private_maker(node.inputs[0]);
  const bool is_pair =
      quantise && quantise->op == "QuantizeLinear" && holds_floats(graph.input_of(*quantise, 0)) &&
      number_of(graph, *quantise, 1, 1) == scale && number_of(graph, *quantise, 2, 0) == zero;
  Formula formula(graph, node, (is_pair ? *quantise : node).inputs[0]);
  if (is_pair) {
    const float lowest = (stored == DType::Int8 ? INT8_MIN : 0) - *zero;
    formula.then("Div", {*scale});
    formula.then("Round");
    formula.then("Clip", {lowest, lowest + UINT8_MAX});
    editor.replace(*quantise, {});
  } else {
    formula.then("Cast", {}, {{"to", int64_t{1}}});
    formula.then("Sub", {*zero});
  }
  formula.then("Mul", {*scale});
  editor.replace(node, formula.finish());
}

}  // namespace sinew::cpu
