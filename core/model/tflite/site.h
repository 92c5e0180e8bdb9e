#pragma once

#include <span>
#include <string_view>

#include "core/model/tflite/tensors.h"

namespace sinew::tflite {

using schema::Builtin;

/// Appends nodes to a graph, all under one name.
class Builder {
 public:
  Builder(Graph& graph, std::string_view name) : graph_(graph), name_(shortened(name)) {}

  ValueId add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {});
  std::vector<ValueId> add_with_outputs(const std::string& op, std::vector<ValueId> inputs, size_t count,
                                        Attributes attributes = {});
  ValueId constant(const Tensor& tensor);
  ValueId ints(const Ints& numbers) { return constant(Tensor::of<int64_t>({std::ssize(numbers)}, numbers)); }
  ValueId scalar(float number, DType dtype = DType::Float32);
  ValueId cast(ValueId id, DType dtype);
  ValueId reshape(ValueId id, const Ints& sides) { return add("Reshape", {id, ints(sides)}); }
  ValueId transpose(ValueId id, const Ints& order) { return add("Transpose", {id}, {{"perm", order}}); }
  /// As a list of int64, which is how Sinew's operators take shapes and axes.
  ValueId as_list(ValueId id) { return cast(reshape(id, {-1}), DType::Int64); }
  /// `op` is QuantizeLinear or DequantizeLinear.
  ValueId convert(const std::string& op, ValueId id, const Quantization& grid);

  /// Applies a fused activation, and keeps the value within a grid's range.
  ValueId activate(ValueId id, schema::Fused activation, DType dtype,
                   const std::optional<Quantization>& grid);

 protected:
  Graph& graph_;

 private:
  std::string fresh_name() const;

  std::string name_;
};

/// One operator of the file, while it is being written in Sinew's operators.
class Site : public Builder {
 public:
  Site(Graph& graph, const schema::Subgraph& subgraph, const schema::Operator& op, Node untranslated)
      : Builder(graph, untranslated.name), subgraph_(subgraph), op_(op), node_(std::move(untranslated)) {}

  const schema::Operator& op() const { return op_; }
  /// Throws if the operator lacks its options.
  template <typename Options>
  static const Options& required(const Options* options) {
    if (!options) fail("its options are missing");
    return *options;
  }

  const std::vector<ValueId>& inputs() const { return node_.inputs; }
  bool has_input(size_t index) const { return node_.has_input(index); }
  /// Throws if it is left out.
  ValueId input(size_t index) const;
  ValueId optional_input(size_t index) const { return has_input(index) ? input(index) : kAbsent; }
  const Value& input_value(size_t index) const { return graph_.input_of(node_, index); }
  /// As the file declares it. Throws unless it has `rank` sides, if that is given.
  Shape input_shape(size_t index, int rank = -1) const;
  /// Throws unless the input is a constant, and short enough to be about axes.
  Ints input_numbers(size_t index) const;
  int64_t input_number(size_t index) const;

  size_t output_count() const { return length_of(op_.outputs()); }
  const schema::Tensor& output_tensor(size_t index = 0) const;

 private:
  const schema::Subgraph& subgraph_;
  const schema::Operator& op_;
  Node node_;
};

/// The values that stand for an operator's outputs.
struct Results {
  Results(ValueId id, schema::Fused fused = schema::Fused::NONE) : ids{id}, activation(fused) {}
  Results(std::vector<ValueId> several) : ids(std::move(several)) {}

  std::vector<ValueId> ids;
  schema::Fused activation = schema::Fused::NONE;
};

struct Translator {
  Builtin code;
  /// Throws an Error for a form of the operator that Sinew lacks.
  Results (*translate)(Site& site, const char* op);
  /// Sinew's operator, for a function that serves several. For a custom operator, its name.
  const char* op = nullptr;
};

std::span<const Translator> arithmetic_translators();
/// Their results stay within the range of their inputs.
std::span<const Translator> movement_translators();
std::span<const Translator> window_translators();

/// For operators that take the same inputs as Sinew's.
Results rename(Site& site, const char* op);

}  // namespace sinew::tflite
