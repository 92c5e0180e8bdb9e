#include "core/compile/fixed_batch.h"

#include <unordered_map>
#include <utility>

#include "core/compile/items.h"
#include "core/compile/passes.h"
#include "core/compile/prune.h"

namespace sinew {
namespace {

/// Moves the Tile that copies an item towards the outputs, through every node that keeps items apart.
class CopySinker {
 public:
  CopySinker(Graph& graph, Rewriter& rewriter, int64_t copies)
      : graph_(graph), rewriter_(rewriter), copies_(copies) {}

  /// Puts an input of one item in the place of `id`.
  void shrink_input(ValueId& id) {
    Value single = graph_.values[id];
    single.type.shape[0] = 1;
    const ValueId whole = std::exchange(id, graph_.add_value(single));
    const Ints counts = repeats(single.type.shape);
    const ValueId list =
        graph_.add_constant(single.name + "/repeats", Tensor::of<int64_t>({std::ssize(counts)}, counts));
    graph_.nodes.insert(graph_.nodes.begin(), {"Tile", single.name, {id, list}, {whole}});
    singles_[whole] = id;
  }

  void run() {
    rewriter_.apply([&](Rewriter&, Node& node) { return sink(node); });
  }

  /// The value that `id` is copies of, or kAbsent.
  ValueId single_of(ValueId id) const {
    const auto found = singles_.find(id);
    return found == singles_.end() ? kAbsent : found->second;
  }

 private:
  Ints repeats(const Shape& shape) const {
    Ints counts(shape.rank(), 1);
    counts[0] = copies_;
    return counts;
  }

  bool sink(const Node& node) {
    const auto is_copies = [&](ValueId id) { return singles_.contains(id); };
    if (std::ranges::none_of(node.inputs, is_copies) || !keeps_items_apart(graph_, node)) return false;
    std::vector<TensorType> types;
    for (const ValueId id : node.outputs) {
      Shape& shape = types.emplace_back(graph_.values[id].type).shape;
      if (shape[0] % copies_ != 0) return false;
      shape[0] /= copies_;
    }
    Node single = node;
    for (ValueId& id : single.inputs) {
      if (id != kAbsent && (id = input_for_one_item(node, id)) == kAbsent) return false;
    }
    if (const Ints sides = shape_with_first_side(graph_, node, types[0].shape[0]); !sides.empty())
      single.inputs[traits_of(node).shape_input] = rewriter_.ints(sides);
    if (!gives_types(graph_, single, types)) return false;

    const std::vector<ValueId> results = rewriter_.add_copy(std::move(single));
    for (size_t index = 0; index < results.size(); ++index) {
      const ValueId whole =
          rewriter_.add("Tile", {results[index], rewriter_.ints(repeats(types[index].shape))});
      singles_[whole] = results[index];
      rewriter_.replace(node.outputs[index], whole);
    }
    return true;
  }

  /// kAbsent if the items may differ in this input.
  ValueId input_for_one_item(const Node& node, ValueId id) {
    if (!rewriter_.is_constant(id)) return single_of(id);
    // An exporter spreads a grid or a token over the batch, and folding has made a constant of that.
    const Shape shape = rewriter_.shape(id);
    const Shape result = rewriter_.shape(node.outputs[0]);
    const bool is_operand = traits_of(node).elementwise || traits_of(node).variadic;
    if (!is_operand || shape.rank() != result.rank() || shape[0] != result[0]) return id;
    const Tensor whole = rewriter_.value(id).constant->load();
    const Tensor first = whole.part(0, static_cast<int>(copies_));
    const bool are_equal =
        std::equal(whole.data() + first.bytes(), whole.data() + whole.bytes(), whole.data());
    return are_equal ? rewriter_.constant(first) : kAbsent;
  }

  Graph& graph_;
  Rewriter& rewriter_;
  int64_t copies_;
  std::unordered_map<ValueId, ValueId> singles_;
};

/// Whether a constant has no part for each item, like a table of anchors.
bool is_common_to_all(const Value& value, int64_t items) {
  return value.constant && (value.type.shape.rank() == 0 || value.type.shape[0] != items);
}

/// Adds a node that takes the first item of an output. It fails unless the first side is the batch, which in
/// a tail is known only when it runs.
ValueId first_item_of(Graph& graph, ValueId whole, int64_t items) {
  Value first{.name = graph.values[whole].name, .type = graph.values[whole].type};
  if (first.type.shape.rank() > 0) first.type.shape[0] = 1;
  graph.values[whole].name += "/batch";
  const ValueId sides = graph.add_constant(first.name + "/sides", Tensor::of<int64_t>({2}, {1, items - 1}));
  const ValueId id = graph.add_value(first);
  graph.nodes.push_back(
      {"Split", concat("one item of the fixed batch in ", first.name), {whole, sides}, {id, kAbsent}});
  return id;
}

}  // namespace

FixedBatch::FixedBatch(const Graph& model, std::vector<InputBinding> bindings)
    : bindings_(std::move(bindings)) {
  std::unordered_map<std::string_view, const Shape*> declared;
  for (const ValueId id : model.inputs) declared.emplace(model.values[id].name, &model.values[id].type.shape);
  // The batch that the model declares for an input that is given one item, or else 1.
  const auto batch_of = [&](const InputBinding& binding) -> int64_t {
    const auto found = declared.find(binding.name);
    const int rank = binding.shape.rank();
    const bool is_single =
        found != declared.end() && rank > 0 && found->second->rank() == rank && binding.shape[0] == 1;
    return is_single ? std::max<int64_t>((*found->second)[0], 1) : 1;
  };
  // Only an image's first side is sure to count items.
  for (const InputBinding& binding : bindings_) {
    if (binding.shape.rank() == 4) size_ = std::max(size_, batch_of(binding));
  }
  for (InputBinding& binding : bindings_) {
    if (size_ == 1 || batch_of(binding) != size_) continue;
    binding.shape[0] = size_;
    single_inputs_.insert(binding.name);
  }
}

void FixedBatch::reduce_to_one_item(Plan& plan, Rewriter& rewriter) const {
  if (size_ == 1) return;
  Graph& graph = plan.graph;
  // This spells out every reshape, so that no Squeeze takes a batch of one away.
  simplify(rewriter);
  CopySinker sinker(graph, rewriter, size_);
  for (ValueId& id : graph.inputs) {
    if (single_inputs_.contains(graph.values[id].name)) sinker.shrink_input(id);
  }
  sinker.run();

  if (plan.tail) {
    Graph tail = *plan.tail;
    for (ValueId& id : tail.outputs) {
      if (!is_common_to_all(tail.values[id], size_)) id = first_item_of(tail, id, size_);
    }
    plan.tail = std::make_shared<Graph>(std::move(tail));
    return;
  }
  for (ValueId& id : graph.outputs) {
    const Value& output = graph.values[id];
    if (const ValueId single = sinker.single_of(id); single != kAbsent) {
      id = single;
    } else if (output.type.shape.rank() > 0 && output.type.shape[0] == size_) {
      id = first_item_of(graph, id, size_);
    } else if (!is_common_to_all(output, size_)) {
      fail("the model takes a fixed batch of ", size_, ", but the first side of '", output.name, "', ",
           output.type.shape, ", does not count its items. Export it with a batch of 1");
    }
  }
  remove_unused_nodes(graph);
}

}  // namespace sinew
