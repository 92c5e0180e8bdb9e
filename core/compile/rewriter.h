#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "core/compile/fold.h"

namespace sinew {

/// Rebuilds a graph node by node. A rule sees each node after those that make its inputs are final, looks
/// back at them, and may put other nodes in its place. So a pass is one linear walk.
class Rewriter {
 public:
  /// Returns true if it has stood something in for all of the node's outputs. Otherwise the node is kept,
  /// with any change that the rule made to it.
  using Rule = std::function<bool(Rewriter&, Node&)>;

  explicit Rewriter(Graph& graph) : graph_(graph), folder_(graph) {}

  /// Nodes that nothing needs any more are dropped at the end.
  void apply(const Rule& rule);

  const Graph& graph() const { return graph_; }
  /// The reference lasts until the next value is added.
  const Value& value(ValueId id) const { return graph_.values[id]; }
  Shape shape(ValueId id) const { return value(id).type.shape; }
  DType dtype(ValueId id) const { return value(id).type.dtype; }
  bool is_constant(ValueId id) const { return value(id).constant != nullptr; }
  /// The number in a Float32 constant of one element.
  std::optional<float> scalar_of(ValueId id) const;
  /// Never less than the number of nodes and graph outputs that read the value.
  int uses(ValueId id) const { return notes_[id].uses; }
  /// Null for an input or a constant, or if `op` is given and another operator makes the value.
  const Node* producer(ValueId id, std::string_view op = {}) const;
  /// Orders values by when they are made.
  int step_of(ValueId id) const { return notes_[id].producer; }

  ValueId constant(const Tensor& tensor);
  ValueId ints(const Ints& numbers) { return constant(Tensor::of<int64_t>({std::ssize(numbers)}, numbers)); }
  ValueId scalar(float number) { return constant(Tensor::of<float>({}, {number})); }

  /// Infers the types of the node's outputs, and makes them constants if it can. Returns true if it did.
  bool infer_and_fold(Node& node);
  /// As `infer_and_fold`, and appends a node that is left.
  void add(Node node);
  ValueId add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {});
  /// As `add`, with new values in place of the node's outputs.
  std::vector<ValueId> add_copy(Node node);
  /// These look through a node of their own kind, and add nothing where nothing would change.
  ValueId reshape(ValueId id, const Shape& shape);
  ValueId transpose(ValueId id, Ints permutation);

  /// Whether `reshape` would only make this node again.
  bool is_plain_reshape(const Node& node) const;

  /// Later readers of `old` read `with`. Returns true, for a rule to return.
  bool replace(ValueId old, ValueId with);
  bool replace(const Node& node, ValueId with) { return replace(node.outputs[0], with); }

 private:
  struct Note {
    int uses = 0;
    int producer = -1;
    ValueId replacement = kAbsent;
  };

  ValueId add_value(Value value);
  void count_uses(const std::vector<ValueId>& ids, int change);
  void follow_replacements(std::vector<ValueId>& ids) const;
  Cost infer_types(Node& node);
  bool may_take_grid(ValueId taker, ValueId lender);
  void append(Node& node);
  void take_rebuilt_nodes();

  Graph& graph_;
  Folder folder_;
  /// Nodes that are kept stay where they are until the end of a pass, so most passes move none.
  std::vector<Node*> rebuilt_;
  std::deque<Node> added_;
  std::vector<Note> notes_;
  /// New nodes and values are named after the node in hand.
  std::string name_;
  size_t scales_lent_ = 0;
};

}  // namespace sinew
