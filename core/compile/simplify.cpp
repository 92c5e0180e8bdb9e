#include "core/compile/axes.h"
#include "core/compile/passes.h"

namespace sinew {
namespace {

bool holds_every_value(DType wide, DType narrow) {
  if (wide == narrow || narrow == DType::Bool) return true;
  if (size_of(wide) <= size_of(narrow)) return false;
  if (is_float(wide) || is_float(narrow)) return is_float(wide);
  return wide == DType::Int16 || wide == DType::Int32 || wide == DType::Int64;
}

/// Whether a cast straight from the first type to the last gives what one by way of the second does.
bool may_skip(DType from, DType by_way_of, DType to) {
  // An integer that does not fit wraps, where the same number as a float saturates.
  const bool saturates =
      !is_float(from) && is_float(by_way_of) && !is_float(to) && !holds_every_value(to, from);
  return holds_every_value(by_way_of, from) && !saturates;
}

bool simplify_cast(Rewriter& rewriter, Node& node) {
  ValueId& source = node.inputs[0];
  const Node* earlier = rewriter.producer(source, "Cast");
  if (earlier &&
      may_skip(rewriter.dtype(earlier->inputs[0]), rewriter.dtype(source), rewriter.dtype(node.outputs[0]))) {
    source = earlier->inputs[0];
  }
  return rewriter.dtype(source) == rewriter.dtype(node.outputs[0]) && rewriter.replace(node, source);
}

bool simplify_pad(Rewriter& rewriter, Node& node) {
  const Ints pads = pads_of(rewriter.graph(), node);
  if (pads == Ints(pads.size())) return rewriter.replace(node, node.inputs[0]);
  if (node.has_input(3)) {
    node.inputs.resize(node.has_input(2) ? 3 : 2);
    node.inputs[1] = rewriter.ints(pads);
  }
  return false;
}

/// TFLite lists every axis of a Slice. One that lists only those it cuts can run as a batch.
void list_only_cut_axes(Rewriter& rewriter, Node& slice) {
  const Graph& graph = rewriter.graph();
  const Ints axes = working_axes(graph, slice).value_or(Ints());
  const Ints steps = slice.has_input(4) ? constant_ints(graph, slice, 4) : Ints(axes.size(), 1);
  Ints cut = first_axes(std::ssize(axes));
  std::erase_if(cut, [&](int64_t i) {
    return steps[i] > 0 &&
           rewriter.shape(slice.inputs[0])[axes[i]] == rewriter.shape(slice.outputs[0])[axes[i]];
  });
  if (cut.empty() || cut.size() == axes.size()) return;
  const std::array lists{constant_ints(graph, slice, 1), constant_ints(graph, slice, 2), axes, steps};
  slice.inputs.resize(1);
  for (const Ints& list : lists) {
    Ints kept;
    for (const int64_t i : cut) kept.push_back(list[i]);
    slice.inputs.push_back(rewriter.ints(kept));
  }
}

bool simplify_sum(Rewriter& rewriter, const Node& node) {
  ValueId total = node.inputs[0];
  for (size_t index = 1; index < node.inputs.size(); ++index) {
    total = rewriter.add("Add", {total, node.inputs[index]});
  }
  return rewriter.replace(node, total);
}

bool uses_only_first_output(const Rewriter& rewriter, const Node& node) {
  return node.outputs[0] != kAbsent &&
         std::all_of(node.outputs.begin() + 1, node.outputs.end(),
                     [&](ValueId id) { return id == kAbsent || rewriter.uses(id) == 0; });
}

bool simplify_node(Rewriter& rewriter, Node& node) {
  if (!node.has_input(0) || !uses_only_first_output(rewriter, node)) return false;
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  if (rewriter.is_plain_reshape(node)) return false;
  const Traits& traits = traits_of(node);
  if (traits.view) return rewriter.replace(node, rewriter.reshape(input, rewriter.shape(output)));
  if (node.op == "Cast") return simplify_cast(rewriter, node);
  if (node.op == "Sum") return simplify_sum(rewriter, node);
  if (node.op == "Pad" && has_constant_parameters(rewriter.graph(), node))
    return simplify_pad(rewriter, node);
  if (node.op == "Slice") list_only_cut_axes(rewriter, node);
  if (traits.commutative && node.has_input(1) && rewriter.is_constant(input)) {
    std::swap(node.inputs[0], node.inputs[1]);
  }
  return copies_first_input(rewriter.graph(), node) && rewriter.replace(node, node.inputs[0]);
}

}  // namespace

void simplify(Rewriter& rewriter) { rewriter.apply(simplify_node); }

}  // namespace sinew
