#pragma once

#include "core/model/reading/quota.h"

namespace sinew::onnx {

/// One ONNX node, and the means to write what replaces it.
struct Rewrite {
  Graph& graph;
  Node node;
  int64_t opset;

  /// kAbsent for an input that is left out.
  ValueId input(size_t index) const { return node.has_input(index) ? node.inputs[index] : kAbsent; }

  void set_input(size_t index, ValueId value) {
    node.inputs.resize(std::max(node.inputs.size(), index + 1), kAbsent);
    node.inputs[index] = value;
  }

  ValueId constant(const Tensor& tensor) { return graph.add_constant(new_name(), tensor); }
  ValueId ints(const Ints& values) { return constant(Tensor::of({std::ssize(values)}, values)); }
  template <typename T>
  ValueId scalar(T value) {
    return constant(Tensor::of<T>({}, {value}));
  }

  /// Adds a node with one new output.
  ValueId emit(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {}) {
    const ValueId output = graph.add_value({.name = new_name()});
    append(graph, {op, node.name, std::move(inputs), {output}, std::move(attributes)});
    return output;
  }

  /// Makes `result`, which the newest node made, the ONNX node's output.
  void finish(ValueId result) {
    graph.nodes.back().outputs = node.outputs;
    if (result + 1 == std::ssize(graph.values)) graph.values.pop_back();
  }

  /// Adds the node as it now is, which ends the rewrite.
  void keep() { append(graph, std::move(node)); }

  /// Gives the outputs from `first` on to an operator that does not exist, such as "MaxPool with indices".
  void refuse(const std::string& form, size_t first = 0) {
    if (first >= node.outputs.size()) return;
    append(
        graph,
        {node.op + " " + form, node.name, node.inputs, {node.outputs.begin() + first, node.outputs.end()}});
    node.outputs.resize(first);
  }

  std::string new_name() const { return node.name + "#" + std::to_string(graph.values.size()); }
};

}  // namespace sinew::onnx
