#include "core/compile/rewriter.h"

#include "core/compile/axes.h"
#include "core/compile/prune.h"

namespace sinew {
namespace {

// One node may become any number of them, each with a copy of its name and of its input's scales.
constexpr size_t kLongestLentName = 1024;
// More than any layer has channels. It bounds what a model with many nodes can make a plan hold.
constexpr int64_t kMostChannelScales = 1 << 13;
constexpr size_t kMostScalesLent = size_t{1} << 26;

/// The axis of `to` whose index is that of `axis` in `from`, when one shape is reshaped to the other.
std::optional<int> axis_after_reshape(const Shape& from, int axis, const Shape& to) {
  const auto outer = [](const Shape& shape, int end) { return Shape(std::span(shape.begin(), end)).count(); };
  for (int candidate = 0; candidate < to.rank(); ++candidate) {
    if (to[candidate] == from[axis] && outer(to, candidate) == outer(from, axis)) return candidate;
  }
  return std::nullopt;
}

/// The grid of a Reshape's or Transpose's output.
std::optional<Quantization> moved_grid(const Graph& graph, const Node& node) {
  const Value& input = graph.input_of(node, 0);
  std::optional<Quantization> grid = input.quantization;
  if (!grid || grid->scales.size() == 1) return grid;
  if (node.op == "Transpose") {
    const Ints permutation = permutation_of(graph, node);
    grid->axis = std::find(permutation.begin(), permutation.end(), grid->axis) - permutation.begin();
    return grid;
  }
  const auto axis = axis_after_reshape(input.type.shape, grid->axis, graph.output_of(node).type.shape);
  if (!axis) return std::nullopt;
  grid->axis = *axis;
  return grid;
}

/// The grid that a DequantizeLinear's results lie on, if it is one of bytes and known.
std::optional<Quantization> dequantised_grid(const Graph& graph, const Node& node) {
  const Value& input = graph.input_of(node, 0);
  const bool is_bytes = input.type.dtype == DType::Int8 || input.type.dtype == DType::UInt8;
  if (!is_bytes || node.integer("block_size", 0) > 0 || !has_constant_parameters(graph, node))
    return std::nullopt;
  const Tensor scales = graph.input_of(node, 1).constant->load().as(DType::Float32);
  Quantization grid{input.type.dtype, {scales.data<float>(), scales.data<float>() + scales.count()}};
  const Ints zero_points = constant_ints(graph, node, 2);
  if (zero_points.size() > 1 && zero_points.size() != grid.scales.size()) return std::nullopt;
  for (size_t i = 0; i < grid.scales.size(); ++i)
    grid.zero_points.push_back(
        zero_points.empty() ? 0 : static_cast<int32_t>(zero_points[i % zero_points.size()]));
  if (grid.scales.size() > 1) grid.axis = positive_axis(node.integer("axis", 1), input.type.shape.rank());
  return grid;
}

}  // namespace

void Rewriter::apply(const Rule& rule) {
  notes_.assign(graph_.values.size(), {});
  for (const Node& node : graph_.nodes) count_uses(node.inputs, 1);
  count_uses(graph_.outputs, 1);

  rebuilt_.clear();
  bool has_changed = false;
  std::vector<ValueId> inputs;
  for (Node& node : graph_.nodes) {
    follow_replacements(node.inputs);
    inputs = node.inputs;
    name_.assign(node.name, 0, kLongestLentName);
    const bool is_replaced = rule(*this, node);
    if (!is_replaced) append(node);
    has_changed |= is_replaced || node.inputs != inputs;
    count_uses(inputs, -1);
  }
  if (!has_changed && added_.empty()) return;
  follow_replacements(graph_.outputs);
  take_rebuilt_nodes();
  remove_unused_nodes(graph_);
}

std::optional<float> Rewriter::scalar_of(ValueId id) const {
  if (!is_constant(id) || dtype(id) != DType::Float32 || shape(id).count() != 1) return std::nullopt;
  return *value(id).constant->load().data<float>();
}

const Node* Rewriter::producer(ValueId id, std::string_view op) const {
  if (notes_[id].producer < 0) return nullptr;
  const Node& node = *rebuilt_[notes_[id].producer];
  return op.empty() || node.op == op ? &node : nullptr;
}

ValueId Rewriter::constant(const Tensor& tensor) {
  return add_value(
      {.name = name_ + "/constant", .type = tensor.type(), .constant = constant_by_content(tensor)});
}

bool Rewriter::infer_and_fold(Node& node) {
  folder_.pay_for_shapes(node);
  const Cost cost = infer_types(node);
  if ((node.op == "Reshape" || node.op == "Transpose") && may_take_grid(node.outputs[0], node.inputs[0])) {
    graph_.values[node.outputs[0]].quantization = moved_grid(graph_, node);
  }
  if (node.op == "DequantizeLinear" && node.outputs[0] != kAbsent && !value(node.outputs[0]).quantization &&
      shape(node.inputs[1]).count() <= kMostChannelScales) {
    graph_.values[node.outputs[0]].quantization = dequantised_grid(graph_, node);
  }
  return folder_.fold(node, cost);
}

void Rewriter::add(Node node) {
  if (!infer_and_fold(node)) append(added_.emplace_back(std::move(node)));
}

ValueId Rewriter::add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes) {
  const ValueId output = add_value({.name = name_ + "/" + op});
  add({op, name_, std::move(inputs), {output}, std::move(attributes)});
  return output;
}

std::vector<ValueId> Rewriter::add_copy(Node node) {
  for (ValueId& id : node.outputs) {
    if (id == kAbsent) continue;
    Value copy{.name = value(id).name, .quantization = value(id).quantization};
    if (copy.quantization && copy.quantization->scales.size() != 1) copy.quantization.reset();
    id = add_value(std::move(copy));
  }
  std::vector<ValueId> outputs = node.outputs;
  add(std::move(node));
  return outputs;
}

ValueId Rewriter::reshape(ValueId id, const Shape& wanted) {
  if (shape(id) == wanted) return id;
  if (const Node* earlier = producer(id, "Reshape")) id = earlier->inputs[0];
  if (shape(id) == wanted) return id;
  return add("Reshape", {id, ints(sides_of(wanted))}, {{"allowzero", int64_t{1}}});
}

ValueId Rewriter::transpose(ValueId id, Ints permutation) {
  if (const Node* earlier = producer(id, "Transpose")) {
    const Ints first = permutation_of(graph_, *earlier);
    for (int64_t& axis : permutation) axis = first[axis];
    id = earlier->inputs[0];
  }
  if (std::is_sorted(permutation.begin(), permutation.end())) return id;
  return add("Transpose", {id}, {{"perm", std::move(permutation)}});
}

bool Rewriter::is_plain_reshape(const Node& node) const {
  return node.op == "Reshape" && !producer(node.inputs[0], "Reshape") &&
         shape(node.inputs[0]) != shape(node.outputs[0]);
}

bool Rewriter::replace(ValueId old, ValueId with) {
  if (old == kAbsent) return true;
  notes_[old].replacement = with;
  notes_[with].uses += notes_[old].uses;
  if (may_take_grid(with, old)) graph_.values[with].quantization = value(old).quantization;
  return true;
}

ValueId Rewriter::add_value(Value value) {
  notes_.emplace_back();
  return graph_.add_value(std::move(value));
}

void Rewriter::count_uses(const std::vector<ValueId>& ids, int change) {
  for (const ValueId id : ids) {
    if (id != kAbsent) notes_[id].uses += change;
  }
}

void Rewriter::follow_replacements(std::vector<ValueId>& ids) const {
  for (ValueId& id : ids) {
    while (id != kAbsent && notes_[id].replacement != kAbsent) id = notes_[id].replacement;
  }
}

Cost Rewriter::infer_types(Node& node) {
  const Survey survey = find_operator(node.op)->survey(graph_, node);
  // Any further outputs are left out, so passes and back ends need not look for them.
  node.outputs.resize(std::min(node.outputs.size(), survey.outputs.size()));
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] != kAbsent) graph_.values[node.outputs[index]].type = survey.outputs[index];
  }
  return survey.cost;
}

/// A value without a grid is only slower, so lending may stop.
bool Rewriter::may_take_grid(ValueId taker, ValueId lender) {
  if (value(taker).quantization || !value(lender).quantization) return false;
  scales_lent_ += value(lender).quantization->scales.size();
  return scales_lent_ <= kMostScalesLent;
}

void Rewriter::append(Node& node) {
  count_uses(node.inputs, 1);
  for (const ValueId id : node.outputs) {
    if (id != kAbsent) notes_[id].producer = static_cast<int>(rebuilt_.size());
  }
  rebuilt_.push_back(&node);
}

void Rewriter::take_rebuilt_nodes() {
  std::vector<Node> nodes;
  nodes.reserve(rebuilt_.size());
  for (Node* node : rebuilt_) nodes.push_back(std::move(*node));
  graph_.nodes = std::move(nodes);
  added_.clear();
}

}  // namespace sinew
