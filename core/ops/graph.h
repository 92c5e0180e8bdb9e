#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/tensor.h"

namespace sinew {

using ValueId = int;
/// An optional input or output that is left out.
inline constexpr ValueId kAbsent = -1;

/// A tensor known before any input is. It is computed each time it is asked for, so that widened or
/// transposed weights live only while a back end packs them.
struct Constant {
  /// Equal keys mean equal contents, throughout the process. Back ends share packed weights by it.
  std::string key;
  std::function<Tensor()> load;

  /// Holds the tensor itself, under a new key.
  static std::shared_ptr<const Constant> of(Tensor tensor);
  static std::string new_key();
};

/// The integer grid that a float value was stored on: real = scale * (stored - zero point).
/// Computing in float, within the grid's range, is always right. A back end may use the integers.
struct Quantization {
  DType stored = DType::Int8;
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  /// The axis that several scales run along.
  int axis = 0;
};

struct Value {
  std::string name;
  /// In a model, only inputs and constants are sure to have this, and outputs have what the file
  /// declares. In a plan, every value has it, with no free side.
  TensorType type;
  std::shared_ptr<const Constant> constant;
  std::optional<Quantization> quantization;
};

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;
using Attribute = std::variant<int64_t, float, std::string, Ints, Floats, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// One use of an operator. core/ops/operator.h says what the operators mean.
struct Node {
  std::string op;
  std::string name;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes;

  bool has(std::string_view attribute) const { return attributes.contains(attribute); }
  bool has_input(size_t index) const { return index < inputs.size() && inputs[index] != kAbsent; }

  /// Each throws if the attribute holds another type.
  int64_t integer(std::string_view attribute, int64_t fallback) const;
  float real(std::string_view attribute, float fallback) const;
  std::string text(std::string_view attribute, const std::string& fallback = {}) const;
  Ints integers(std::string_view attribute, const Ints& fallback = {}) const;
  Floats reals(std::string_view attribute, const Floats& fallback = {}) const;
};

/// A network, whatever file it came from. A node comes after those that make its inputs.
struct Graph {
  /// The file, for messages.
  std::string path;
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The file's own key-value metadata.
  std::map<std::string, std::string> metadata;

  ValueId add_value(Value value);
  ValueId add_constant(const std::string& name, Tensor tensor);
  /// kAbsent if no value has that name.
  ValueId find(std::string_view name) const;
  /// Throws if the node lacks that input.
  const Value& input_of(const Node& node, size_t index) const;
  const Value& output_of(const Node& node, size_t index = 0) const;
};

}  // namespace sinew
