#include "core/ops/graph.h"

#include <atomic>

namespace sinew {
namespace {

template <typename T>
T attribute_or(const Node& node, std::string_view name, const T& fallback, const char* expected) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) return fallback;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  fail("attribute '", name, "' of ", node.op, " must be ", expected);
}

}  // namespace

std::string Constant::new_key() {
  // The address tells apart the copies of this counter in the plugin and in the back-end modules.
  static std::atomic<uint64_t> count;
  return concat(&count, ":", ++count);
}

std::shared_ptr<const Constant> Constant::of(Tensor tensor) {
  return std::make_shared<Constant>(Constant{new_key(), [tensor = std::move(tensor)] { return tensor; }});
}

int64_t Node::integer(std::string_view attribute, int64_t fallback) const {
  return attribute_or(*this, attribute, fallback, "an integer");
}

float Node::real(std::string_view attribute, float fallback) const {
  return attribute_or(*this, attribute, fallback, "a float");
}

std::string Node::text(std::string_view attribute, const std::string& fallback) const {
  return attribute_or(*this, attribute, fallback, "a string");
}

Ints Node::integers(std::string_view attribute, const Ints& fallback) const {
  return attribute_or(*this, attribute, fallback, "a list of integers");
}

Floats Node::reals(std::string_view attribute, const Floats& fallback) const {
  return attribute_or(*this, attribute, fallback, "a list of floats");
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::add_constant(const std::string& name, Tensor tensor) {
  const TensorType type = tensor.type();
  return add_value({.name = name, .type = type, .constant = Constant::of(std::move(tensor))});
}

ValueId Graph::find(std::string_view name) const {
  const auto found =
      std::find_if(values.begin(), values.end(), [&](const Value& v) { return v.name == name; });
  return found == values.end() ? kAbsent : static_cast<ValueId>(found - values.begin());
}

const Value& Graph::input_of(const Node& node, size_t index) const {
  if (!node.has_input(index)) fail(node.op, " lacks its input ", index);
  return values[node.inputs[index]];
}

const Value& Graph::output_of(const Node& node, size_t index) const {
  if (index >= node.outputs.size() || node.outputs[index] == kAbsent)
    fail(node.op, " lacks its output ", index);
  return values[node.outputs[index]];
}

}  // namespace sinew
