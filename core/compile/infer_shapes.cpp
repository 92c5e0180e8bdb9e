#include <exception>

#include "core/compile/fold.h"
#include "core/compile/passes.h"
#include "core/compile/prune.h"
#include "core/ops/element_type.h"
#include "core/ops/operator.h"

namespace sinew {
namespace {

std::string describe_inputs(const Graph& graph, const Node& node) {
  constexpr size_t kMostListed = 8;
  std::vector<TensorType> types;
  for (const ValueId id : node.inputs) {
    if (id == kAbsent) continue;
    if (types.size() == kMostListed) return join(types, "; ") + "; and more";
    types.push_back(graph.values[id].type);
  }
  return join(types, "; ");
}

std::string at_node(const Graph& graph, const Node& node, const Error& error) {
  return concat(node.op, " (node '", node.name, "', given ", describe_inputs(graph, node),
                "): ", error.what());
}

const char* way_out(const Graph& graph) {
  return graph.path.ends_with(".tflite") ? "" : ". An ONNX file may run with backend=onnxruntime";
}

std::string refusal(const Graph& graph, const Node& node) {
  std::vector<std::string> cuts;
  for (const ValueId id : node.inputs) {
    if (id != kAbsent && !graph.values[id].constant) cuts.push_back(graph.values[id].name);
  }
  return concat("unsupported operator ", node.op, " (node '", node.name, "')", way_out(graph),
                cuts.empty() ? "" : ". To cut the model before it, ask for outputs=" + join(cuts, ","));
}

/// The nodes that have to wait for data, and the values that they need from the rest.
class Tail {
 public:
  explicit Tail(const Graph& whole)
      : whole_(whole), tail_{.path = whole.path, .outputs = whole.outputs}, sides_(whole.values.size()) {}

  bool empty() const { return tail_.nodes.empty(); }
  bool makes(ValueId id) const { return sides_[id] == Side::Tail; }

  void take(const Node& node) {
    hand_over(node.inputs);
    for (const ValueId id : node.outputs) {
      if (id != kAbsent) sides_[id] = Side::Tail;
    }
    tail_.nodes.push_back(node);
  }

  const std::vector<ValueId>& boundary() {
    hand_over(tail_.outputs);
    return tail_.inputs;
  }

  std::shared_ptr<const Graph> finish() {
    tail_.values = whole_.values;
    remove_unused_values(tail_);
    return std::make_shared<Graph>(std::move(tail_));
  }

 private:
  enum class Side : uint8_t { Head, Boundary, Tail };

  void hand_over(const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id == kAbsent || sides_[id] != Side::Head || whole_.values[id].constant) continue;
      sides_[id] = Side::Boundary;
      tail_.inputs.push_back(id);
    }
  }

  const Graph& whole_;
  Graph tail_;
  std::vector<Side> sides_;
};

class ShapeInference {
 public:
  ShapeInference(Graph& graph, Rewriter& rewriter)
      : graph_(graph), rewriter_(rewriter), tail_(graph), faults_(graph.values.size()) {}

  std::shared_ptr<const Graph> run() {
    rewriter_.apply([&](Rewriter&, Node& node) {
      const bool stays = visit(node);
      // The rewriter drops what the outputs do not need as soon as it has seen the last node.
      if (&node == &graph_.nodes.back()) finish();
      return !stays;
    });
    return tail_.empty() ? nullptr : tail_.finish();
  }

 private:
  /// A fault counts only if it reaches an output: the branch that an If does not take may be invalid.
  using Fault = std::exception_ptr;

  /// True if the node stays as a step.
  bool visit(Node& node) {
    const bool branches = traits_of(node).branches;
    const bool is_undecided = branches && node.has_input(0) && !rewriter_.is_constant(node.inputs[0]);
    const std::span<const ValueId> needed =
        is_undecided ? std::span(node.inputs) : taken_inputs(graph_, node);
    Fault fault;
    bool waits = is_undecided;
    for (const ValueId id : needed) {
      if (id == kAbsent) continue;
      if (!fault) fault = faults_[id];
      waits |= tail_.makes(id);
    }
    if (!fault && !find_operator(node.op))
      fault = std::make_exception_ptr(Unsupported(refusal(graph_, node)));
    try {
      if (!fault) return settle(node, waits, branches && !is_undecided);
    } catch (const Unsupported& error) {
      fault = std::make_exception_ptr(Unsupported(at_node(graph_, node, error) + way_out(graph_)));
    } catch (const Error& error) {
      fault = std::make_exception_ptr(Error(at_node(graph_, node, error)));
    }
    spoil(node, fault);
    return false;
  }

  bool settle(Node& node, bool waits, bool is_decided_if) try {
    if (is_decided_if) {
      add_taken_branch(node);
    } else if (waits) {
      tail_.take(node);
    } else if (traits_of(node).reads_only_shape) {
      add_measure(node);
    } else if (node.op == "CastLike") {
      const int64_t to = onnx_element_type(find_operator(node.op)->infer(graph_, node).front().dtype);
      rewriter_.add({"Cast", node.name, {node.inputs[0]}, node.outputs, {{"to", to}}});
    } else {
      return !rewriter_.infer_and_fold(node);
    }
    return false;
  } catch (const DataDependentShape&) {
    tail_.take(node);
    return false;
  }

  void add_taken_branch(const Node& node) {
    if (graph_.input_of(node, 0).type.shape.count() != 1) fail("its condition must be one number");
    if (node.inputs.size() != 1 + 2 * node.outputs.size()) fail("its branches do not match its outputs");
    const std::span<const ValueId> results = taken_inputs(graph_, node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == kAbsent) continue;
      Node copy{"Identity", node.name, {results[i]}, {node.outputs[i]}};
      if (visit(copy)) rewriter_.add(std::move(copy));
    }
  }

  void add_measure(const Node& node) {
    const Operator& op = *find_operator(node.op);
    const Tensor result(op.infer(graph_, node).front());
    Value& output = graph_.values[node.outputs[0]];
    output.type = result.type();
    op.bind(graph_, node)(std::vector<Tensor>(node.inputs.size()), {&result, 1});
    output.constant = constant_by_content(result);
  }

  void spoil(const Node& node, const Fault& fault) {
    for (const ValueId id : node.outputs) {
      if (id != kAbsent) faults_[id] = fault;
    }
  }

  void finish() {
    for (const ValueId id : graph_.outputs) {
      if (faults_[id]) std::rethrow_exception(faults_[id]);
    }
    if (!tail_.empty()) graph_.outputs = tail_.boundary();
  }

  Graph& graph_;
  Rewriter& rewriter_;
  Tail tail_;
  std::vector<Fault> faults_;
};

}  // namespace

std::shared_ptr<const Graph> infer_shapes(Graph& graph, Rewriter& rewriter) {
  return ShapeInference(graph, rewriter).run();
}

}  // namespace sinew
