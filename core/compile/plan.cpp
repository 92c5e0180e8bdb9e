#include "core/compile/plan.h"

#include "core/compile/fixed_batch.h"
#include "core/compile/passes.h"
#include "core/compile/plan_cost.h"
#include "core/compile/prune.h"

namespace sinew {
namespace {

std::vector<std::string> names_of(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> names;
  for (const ValueId id : ids) names.push_back(graph.values[id].name);
  return names;
}

void optimise(Graph&, Rewriter& rewriter) {
  for (const auto pass : {simplify, recognise_activations, lower_normalisations, sink_transposes, simplify,
                          lower_products, sink_reshapes, simplify, fold_into_convolutions, fuse_epilogues}) {
    pass(rewriter);
  }
}

Plan build_plan(const Graph& model, const PlanRequest& request, const Passes& passes) {
  Plan plan{prune(model, request.outputs)};
  Graph& graph = plan.graph;
  const FixedBatch fixed_batch(graph, request.inputs);
  bind_inputs(graph, fixed_batch.bindings());

  Rewriter rewriter(graph);
  plan.tail = infer_shapes(graph, rewriter);
  const std::vector<std::string> output_names = names_of(graph, graph.outputs);
  fixed_batch.reduce_to_one_item(plan, rewriter);
  passes(graph, rewriter);
  settle_outputs(graph, output_names);
  remove_unused_values(graph);
  require_within(cost_of(graph), kMostCost);
  for (const Node& node : graph.nodes) plan.multiply_adds += multiply_adds(graph, node);
  return plan;
}

template <typename Work>
auto naming_the_file(const Graph& model, const Work& work) {
  try {
    return failing_as(ErrorKind::Model, work);
  } catch (const Unsupported& error) {
    fail_as_unsupported(model.path, ": ", error.what());
  } catch (const Error& error) {
    fail(error.kind(), model.path, ": ", error.what());
  }
}

}  // namespace

void settle_outputs(Graph& graph, const std::vector<std::string>& names) {
  std::vector<bool> available(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      if (id != kAbsent) available[id] = true;
    }
  }
  for (size_t index = 0; index < names.size(); ++index) {
    const ValueId id = graph.outputs[index];
    if (!available[id]) {
      const Value& source = graph.values[id];
      graph.outputs[index] = graph.add_value({.type = source.type, .quantization = source.quantization});
      graph.nodes.push_back({"Identity", names[index], {id}, {graph.outputs[index]}});
    }
    available[id] = false;
    graph.values[graph.outputs[index]].name = names[index];
  }
}

Plan compile_with(const Graph& model, const PlanRequest& request, const Passes& passes) {
  return naming_the_file(model, [&] { return build_plan(model, request, passes); });
}

Plan compile(const Graph& model, const PlanRequest& request) {
  return compile_with(model, request, optimise);
}

std::vector<std::string> needed_inputs(const Graph& model, const std::vector<std::string>& outputs) {
  return naming_the_file(model, [&] { return names_of(model, inputs_behind(model, outputs)); });
}

}  // namespace sinew
