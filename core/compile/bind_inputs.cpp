#include "core/base/limits.h"
#include "core/compile/passes.h"

namespace sinew {
namespace {

Shape default_shape(const Value& input) {
  Shape shape = input.type.shape;
  if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
  if (!shape.is_fixed()) {
    fail("input '", input.name, "' has free sides, ", input.type.shape, ": give its size (input-size)");
  }
  return shape;
}

/// In the model's own layout.
Shape bound_shape(const Value& input, const InputBinding& binding) {
  const Shape& declared = input.type.shape;
  Shape shape = binding.shape;
  if (binding.moved_channels_last) {
    if (shape.rank() != 4) fail("input '", input.name, "' cannot be moved channels-last as ", shape);
    shape = {shape[0], shape[3], shape[1], shape[2]};
  }
  // A file that leaves out an input's rank reads as one that declares a scalar.
  const auto fits = [](int64_t wanted, int64_t side) { return wanted < 0 || wanted == side; };
  const bool matches = std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(), fits);
  if (!shape.is_fixed() || (declared.rank() > 0 && !matches)) {
    fail("input '", input.name, "' takes ", declared, ", but was given ", shape);
  }
  return shape;
}

/// Returns the new input, which a Transpose turns into the old one.
ValueId add_channels_last_input(Graph& graph, ValueId old, const Shape& shape) {
  Value moved = graph.values[old];
  moved.type.shape = shape;
  const ValueId id = graph.add_value(moved);
  graph.nodes.insert(graph.nodes.begin(),
                     Node{"Transpose", moved.name, {id}, {old}, {{"perm", Ints{0, 3, 1, 2}}}});
  return id;
}

}  // namespace

void bind_inputs(Graph& graph, const std::vector<InputBinding>& bindings) {
  for (ValueId& id : graph.inputs) {
    Value& input = graph.values[id];
    const auto binding = std::find_if(bindings.begin(), bindings.end(),
                                      [&](const InputBinding& entry) { return entry.name == input.name; });
    input.type.shape = binding == bindings.end() ? default_shape(input) : bound_shape(input, *binding);
    if (input.type.bytes() > kMaxTensorBytes) {
      fail("input '", input.name, "', ", input.type, ", is over the limit of ", kMaxTensorBytes >> 30,
           " GiB");
    }
    if (binding != bindings.end() && binding->moved_channels_last) {
      id = add_channels_last_input(graph, id, binding->shape);
    }
  }
}

}  // namespace sinew
