#include "backends/cpu/steps/steps.h"
#include "core/ops/operator.h"

namespace sinew::cpu {
namespace {

class ReferenceStep final : public Step {
 public:
  ReferenceStep(const Graph& graph, const Node& node, const Operator& op)
      : run_(op.bind(graph, node)), inputs_(node.inputs.size()), outputs_(node.outputs.size()) {
    kernel = "plain " + node.op;
    multiply_adds = sinew::multiply_adds(graph, node);
    reads = node.inputs;
    writes = node.outputs;
  }

  void run(Values values, Share, std::byte*) override {
    // A pooled tensor is reused only when no copy of it is left.
    struct Release {
      ReferenceStep& step;
      ~Release() {
        for (Tensor& tensor : step.inputs_) tensor = {};
        for (Tensor& tensor : step.outputs_) tensor = {};
      }
    } release{*this};
    look_up(values, reads, inputs_);
    look_up(values, writes, outputs_);
    run_(inputs_, outputs_);
  }

 private:
  static void look_up(Values values, const std::vector<ValueId>& ids, std::vector<Tensor>& tensors) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] != kAbsent) tensors[i] = values[ids[i]];
    }
  }

  Kernel run_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace

std::unique_ptr<Step> make_reference_step(const Target&, const Graph& graph, const Node& node) {
  const Operator* op = find_operator(node.op);
  if (!op)
    fail(ErrorKind::Model, graph.path, ": operator ", node.op, " (node '", node.name, "') is not supported");
  return std::make_unique<ReferenceStep>(graph, node, *op);
}

}  // namespace sinew::cpu
