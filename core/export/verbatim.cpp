#include "core/export/verbatim.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/compile/fixed_batch.h"
#include "core/compile/passes.h"
#include "core/compile/prune.h"
#include "core/model/load.h"
#include "core/model/onnx/cut.h"

namespace sinew {
namespace {

/// Adds a node that makes `id`, and returns its new input.
ValueId feed(Graph& graph, ValueId id, const Shape& shape, Node node, size_t copies = 1) {
  const Value& fed = graph.values[id];
  const ValueId input = graph.add_value({concat(fed.name, "#", node.op), {fed.type.dtype, shape}});
  node.name = graph.values[input].name;
  node.inputs.assign(copies, input);
  node.outputs = {id};
  graph.nodes.insert(graph.nodes.begin(), std::move(node));
  return input;
}

/// A model that was exported for a batch gets copies of the one item, and gives the first of its results.
/// Returns whether this input is such a batch.
bool feed_one_item(Graph& graph, ValueId& id, const InputBinding& binding) {
  const int64_t batch = graph.values[id].type.shape[0];
  if (binding.shape.rank() == 0 || binding.shape[0] == batch) return false;
  Shape item = graph.values[id].type.shape;
  item[0] = 1;
  id = feed(graph, id, item, {.op = "Concat", .attributes = {{"axis", int64_t{0}}}}, batch);
  return true;
}

void keep_first_item(Graph& graph, ValueId& id) {
  const std::string name = graph.values[id].name + "#item";
  const ValueId first = graph.add_constant(name + "#index", Tensor::of<int64_t>({1}, {0}));
  const ValueId whole = std::exchange(id, graph.add_value({name}));
  graph.nodes.push_back({"Gather", name, {whole, first}, {id}});
}

/// The ends of the cut, with the nodes that stand between the caller's inputs and the model's.
Graph adapted_ends(const Graph& model, const PlanRequest& request) {
  Graph graph = verbatim_ends(model, request);
  const Graph pruned = prune(model, request.outputs);
  Graph bound{.values = pruned.values, .inputs = pruned.inputs};
  const FixedBatch fixed_batch(pruned, request.inputs);
  bind_inputs(bound, fixed_batch.bindings());
  bool is_one_item = false;
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    ValueId& id = graph.inputs[index];
    const Shape supplied =
        std::exchange(graph.values[id].type, bound.values[pruned.inputs[index]].type).shape;
    const auto binding = std::ranges::find(request.inputs, graph.values[id].name, &InputBinding::name);
    if (binding == request.inputs.end()) continue;
    is_one_item |= feed_one_item(graph, id, *binding);
    if (binding->moved_channels_last)
      id = feed(graph, id, supplied, {.op = "Transpose", .attributes = {{"perm", Ints{0, 3, 1, 2}}}});
  }
  for (ValueId& id : graph.outputs)
    if (is_one_item) keep_first_item(graph, id);
  return graph;
}

}  // namespace

Graph verbatim_ends(const Graph& model, const PlanRequest& request) {
  Graph pruned = prune(model, request.outputs);
  bind_inputs(pruned, FixedBatch(pruned, request.inputs).bindings());
  Graph ends{.path = model.path};
  for (const ValueId id : pruned.inputs) {
    Value input = pruned.values[id];
    const auto binding = std::ranges::find(request.inputs, input.name, &InputBinding::name);
    if (binding != request.inputs.end()) input.type.shape = binding->shape;
    ends.inputs.push_back(ends.add_value(std::move(input)));
  }
  for (const ValueId id : pruned.outputs) {
    const Value& output = pruned.values[id];
    ends.outputs.push_back(ends.add_value({output.name, {output.type.dtype, {kFreeSide}}}));
  }
  return ends;
}

std::optional<std::string> cut_verbatim(const Graph& model, const PlanRequest& request) {
  const std::optional<FileBytes> file = load_onnx_file(model.path);
  if (!file) return std::nullopt;
  return onnx::cut_model(*file, adapted_ends(model, request));
}

}  // namespace sinew
