#include "core/export/export.h"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/compile/passes.h"
#include "core/compile/prune.h"
#include "core/export/channels_first.h"
#include "core/export/qdq.h"
#include "core/export/standard_operators.h"
#include "core/export/verbatim.h"
#include "core/model/onnx/writer.h"

namespace sinew {
namespace {

/// The key of the metadata in which a plan's graph has its opset.
constexpr const char* kOpsetKey = "sinew.opset";
/// The operator of a verbatim plan's one node, and the attribute that holds the file.
constexpr const char* kVerbatim = "ONNX file";

std::vector<std::string> output_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const ValueId id : graph.outputs) names.push_back(graph.values[id].name);
  return names;
}

/// A tail's element types and ranks do not depend on data, so one run on zeros shows them. Of its sides, only
/// those that the model declares are known.
Graph with_ranks(Graph tail) try {
  std::map<std::string, Tensor> zeros;
  for (const ValueId id : tail.inputs) zeros[tail.values[id].name] = Tensor(tail.values[id].type);
  std::vector<ValueId> made;
  std::vector<std::string> names;
  for (const Node& node : tail.nodes) {
    for (const ValueId id : node.outputs)
      if (id != kAbsent) names.push_back(tail.values[made.emplace_back(id)].name);
  }
  const std::vector<Tensor> results = evaluate(tail, zeros, names);
  for (size_t index = 0; index < made.size(); ++index) {
    TensorType& type = tail.values[made[index]].type;
    const int rank = results[index].shape().rank();
    type = {results[index].dtype(), type.shape.rank() == rank ? type.shape : Shape(Ints(rank, kFreeSide))};
  }
  return tail;
} catch (const Error& error) {
  fail_as_unsupported("the nodes whose shapes depend on data cannot be exported: ", error.what());
}

/// The graph's outputs are the tail's inputs, and the tail's outputs become the graph's.
void append_tail(Graph& graph, Graph tail) {
  const std::vector<std::string> names = output_names(tail);
  std::vector<ValueId> joined(tail.values.size(), kAbsent);
  for (size_t index = 0; index < tail.inputs.size(); ++index)
    joined[tail.inputs[index]] = graph.outputs[index];
  const auto renumber = [&](std::vector<ValueId>& ids) {
    for (ValueId& id : ids) {
      if (id == kAbsent) continue;
      if (joined[id] == kAbsent) joined[id] = graph.add_value(tail.values[id]);
      id = joined[id];
    }
  };
  for (Node& node : tail.nodes) {
    renumber(node.inputs);
    renumber(node.outputs);
    graph.nodes.push_back(std::move(node));
  }
  renumber(graph.outputs = tail.outputs);
  settle_outputs(graph, names);
}

void name_nodes_apart(Graph& graph) {
  std::unordered_set<std::string> taken;
  for (Node& node : graph.nodes) {
    while (!taken.insert(node.name).second) node.name += concat("#", taken.size());
  }
}

Plan rewritten_plan(const Graph& model, const PlanRequest& request, TailPlace tail) {
  Plan plan = compile_with(model, request, [&](Graph& graph, Rewriter& rewriter) {
    note_folded_grids(model, graph, rewriter);
    for (const auto pass : {simplify, fold_into_convolutions}) pass(rewriter);
  });
  Graph& graph = plan.graph;
  const std::vector<std::string> names = output_names(graph);
  move_channels_first(graph);
  settle_outputs(graph, names);
  insert_qdq(graph);
  if (plan.tail && tail == TailPlace::Exported)
    append_tail(graph, with_ranks(*std::exchange(plan.tail, nullptr)));
  graph.metadata[kOpsetKey] = concat(use_standard_operators(graph));
  remove_unused_nodes(graph);
  remove_unused_values(graph);
  name_nodes_apart(graph);
  return plan;
}

/// Empty unless the model is an ONNX file.
std::optional<Plan> verbatim_plan(const Graph& model, const PlanRequest& request) {
  std::optional<std::string> file = cut_verbatim(model, request);
  if (!file) return std::nullopt;
  Plan plan{verbatim_ends(model, request)};
  Node& node =
      plan.graph.nodes.emplace_back(Node{kVerbatim, model.path, plan.graph.inputs, plan.graph.outputs});
  node.attributes[kVerbatim] = std::move(*file);
  return plan;
}

bool needs_unknown_operator(const Graph& model, const PlanRequest& request) {
  const Graph pruned = prune(model, request.outputs);
  return std::ranges::any_of(pruned.nodes, [](const Node& node) { return !find_operator(node.op); });
}

Plan any_plan(const Graph& model, const PlanRequest& request, TailPlace tail) {
  if (needs_unknown_operator(model, request)) {
    if (std::optional<Plan> plan = verbatim_plan(model, request)) return std::move(*plan);
  }
  try {
    return rewritten_plan(model, request, tail);
  } catch (const Unsupported&) {
    if (std::optional<Plan> plan = verbatim_plan(model, request)) return std::move(*plan);
    throw;
  }
}

}  // namespace

Plan compile_to_onnx(const Graph& model, const PlanRequest& request, TailPlace tail) try {
  return failing_as(ErrorKind::Model, [&] { return any_plan(model, request, tail); });
} catch (const Error& error) {
  const std::string lead = model.path + ": ";
  fail(error.kind(), std::string_view(error.what()).starts_with(lead) ? "" : lead, error.what());
}

bool is_verbatim(const Plan& plan) {
  return plan.graph.nodes.size() == 1 && plan.graph.nodes[0].op == kVerbatim;
}

std::string encode_onnx(const Plan& plan) {
  if (is_verbatim(plan)) return plan.graph.nodes[0].text(kVerbatim);
  Graph graph = plan.graph;
  const auto opset = graph.metadata.extract(kOpsetKey);
  if (!opset) fail(ErrorKind::Model, graph.path, ": this plan is for Sinew's own kernels, and is not ONNX");
  return onnx::encode_model(graph, std::stoll(opset.mapped()));
}

}  // namespace sinew
