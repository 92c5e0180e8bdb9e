#include "core/compile/rewriter.h"

#include "core/base/limits.h"
#include "core/compile/axes.h"
#include "core/compile/fold.h"
#include "core/compile/prune.h"
#include "core/runtime/operator.h"

namespace sinew {
namespace {

// Bounds the depth and the repeated work of loading a constant. Longer recipes run as steps instead.
constexpr int kMostRecipeSteps = 64;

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

}  // namespace

void Rewriter::apply(const Rule& rule) {
  notes_.resize(graph_.values.size());
  for (Note& note : notes_) note = {.recipe_steps = note.recipe_steps};
  for (const Node& node : graph_.nodes) count_uses(node.inputs, 1);
  count_uses(graph_.outputs, 1);

  std::vector<ValueId> inputs;
  for (Node& node : graph_.nodes) {
    follow_replacements(node.inputs);
    inputs = node.inputs;
    name_ = node.name;
    if (!rule(*this, node)) append(std::move(node));
    count_uses(inputs, -1);
  }
  follow_replacements(graph_.outputs);
  graph_.nodes.assign(std::make_move_iterator(rebuilt_.begin()), std::make_move_iterator(rebuilt_.end()));
  rebuilt_.clear();
  remove_unused_nodes(graph_);
}

std::optional<float> Rewriter::scalar_of(ValueId id) const {
  if (!is_constant(id) || dtype(id) != DType::Float32 || shape(id).count() != 1) return std::nullopt;
  return *value(id).constant->load().data<float>();
}

const Node* Rewriter::producer(ValueId id, std::string_view op) const {
  if (notes_[id].producer < 0) return nullptr;
  const Node& node = rebuilt_[notes_[id].producer];
  return op.empty() || node.op == op ? &node : nullptr;
}

ValueId Rewriter::constant(const Tensor& tensor) {
  return add_value(
      {.name = name_ + "/constant", .type = tensor.type(), .constant = constant_by_content(tensor)});
}

void Rewriter::add(Node node) {
  infer_types(node);
  if ((node.op == "Reshape" || node.op == "Transpose") && !graph_.output_of(node).quantization) {
    graph_.values[node.outputs[0]].quantization = moved_grid(graph_, node);
  }
  if (!fold(node)) append(std::move(node));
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

bool Rewriter::replace(ValueId old, ValueId with) {
  if (old == kAbsent) return true;
  notes_[old].replacement = with;
  notes_[with].uses += notes_[old].uses;
  if (!value(with).quantization) graph_.values[with].quantization = value(old).quantization;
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

void Rewriter::infer_types(const Node& node) {
  const std::vector<TensorType> types = find_operator(node.op)->infer(graph_, node);
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] == kAbsent) continue;
    if (index >= types.size()) fail(node.op, " has no output ", index);
    if (types[index].bytes() > kMaxTensorBytes) {
      fail("a tensor of ", types[index], " is over the limit of ", kMaxTensorBytes >> 30, " GiB");
    }
    graph_.values[node.outputs[index]].type = types[index];
  }
}

bool Rewriter::fold(const Node& node) {
  int steps = 1;
  for (const ValueId id : node.inputs) {
    if (id == kAbsent) continue;
    if (!is_constant(id) || steps > kMostRecipeSteps) return false;
    steps += notes_[id].recipe_steps;
  }
  if (steps > kMostRecipeSteps) return false;
  std::vector<std::shared_ptr<const Constant>> results(node.outputs.size());
  for (size_t index = 0; index < results.size(); ++index) {
    const ValueId id = node.outputs[index];
    if (id == kAbsent) continue;
    results[index] = constant_by_recipe(graph_, node, index);
    if (shape(id).count() <= kMostEagerElements) {
      results[index] = constant_by_content(results[index]->load());
    } else {
      notes_[id].recipe_steps = steps;
    }
  }
  for (size_t index = 0; index < results.size(); ++index) {
    if (results[index]) graph_.values[node.outputs[index]].constant = results[index];
  }
  return true;
}

void Rewriter::append(Node node) {
  count_uses(node.inputs, 1);
  for (const ValueId id : node.outputs) {
    if (id != kAbsent) notes_[id].producer = static_cast<int>(rebuilt_.size());
  }
  rebuilt_.push_back(std::move(node));
}

}  // namespace sinew
