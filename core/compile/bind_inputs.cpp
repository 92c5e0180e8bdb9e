#include <unordered_map>
#include <utility>

#include "core/compile/passes.h"

namespace sinew {
namespace {

Shape default_shape(const Value& input) {
  Shape shape = input.type.shape;
  if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
  if (!shape.is_fixed()) {
    fail(ErrorKind::Settings, "input '", input.name, "' has free sides, ", input.type.shape,
         ": give its size (input-size)");
  }
  return shape;
}

/// In the model's own layout.
Shape bound_shape(const Value& input, const InputBinding& binding) {
  const Shape& declared = input.type.shape;
  Shape shape = binding.shape;
  if (binding.moved_channels_last) {
    if (shape.rank() != 4)
      fail(ErrorKind::Settings, "input '", input.name, "' cannot be moved channels-last as ", shape);
    shape = {shape[0], shape[3], shape[1], shape[2]};
  }
  // A file that leaves out an input's rank reads as one that declares a scalar.
  const auto fits = [](int64_t wanted, int64_t side) { return wanted < 0 || wanted == side; };
  const bool matches = std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(), fits);
  if (!shape.is_fixed() || (declared.rank() > 0 && !matches)) {
    fail(ErrorKind::Settings, "input '", input.name, "' takes ", declared, ", but was given ", shape);
  }
  return shape;
}

void require_within_limit(const Value& input) try {
  require_within_tensor_limit(input.type);
} catch (const Error& error) {
  fail("input '", input.name, "': ", error.what());
}

/// Puts a new input in the place of `id`, and returns the node that turns it into the old one.
Node move_channels_last(Graph& graph, ValueId& id, const Shape& shape) {
  Value moved = graph.values[id];
  moved.type.shape = shape;
  const ValueId old = std::exchange(id, graph.add_value(moved));
  return {"Transpose", moved.name, {id}, {old}, {{"perm", Ints{0, 3, 1, 2}}}};
}

}  // namespace

void bind_inputs(Graph& graph, const std::vector<InputBinding>& bindings) {
  std::unordered_map<std::string_view, const InputBinding*> by_name;
  for (const InputBinding& binding : bindings) by_name.emplace(binding.name, &binding);
  std::vector<Node> transposes;
  for (ValueId& id : graph.inputs) {
    Value& input = graph.values[id];
    const auto found = by_name.find(input.name);
    const InputBinding* binding = found == by_name.end() ? nullptr : found->second;
    input.type.shape = binding ? bound_shape(input, *binding) : default_shape(input);
    require_within_limit(input);
    if (binding && binding->moved_channels_last)
      transposes.push_back(move_channels_last(graph, id, binding->shape));
  }
  graph.nodes.insert(graph.nodes.begin(), transposes.begin(), transposes.end());
}

}  // namespace sinew
