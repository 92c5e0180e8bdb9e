#include <unordered_map>

#include "core/ops/operator.h"

namespace sinew {
namespace {

/// Computes values on demand. Each becomes a constant, so that shape inference can read it.
class Evaluation {
 public:
  Evaluation(const Graph& graph, const Cost& limit)
      : scope_{.values = graph.values},
        makers_(graph.values.size()),
        uses_(graph.values.size()),
        limit_(limit) {
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.inputs)
        if (id != kAbsent) ++uses_[id];
      for (const ValueId id : node.outputs)
        if (id != kAbsent) makers_[id] = &node;
    }
  }

  void keep(ValueId id) { ++uses_[id]; }

  void set(ValueId id, const Tensor& tensor) {
    scope_.values[id].type = tensor.type();
    scope_.values[id].constant = Constant::of(tensor);
  }

  Tensor get(ValueId wanted) {
    std::vector<ValueId> pending{wanted};
    while (!pending.empty()) {
      const size_t waiting = pending.size();
      if (known(pending.back())) {
        pending.pop_back();
        continue;
      }
      const Node& node = maker_of(pending.back());
      for (const ValueId id : taken_inputs(scope_, node)) {
        if (known(id)) continue;
        if (makers_[id] && makers_[id] >= &node)
          fail("tensor '", scope_.values[id].name, "' is used before it is made");
        pending.push_back(id);
      }
      if (pending.size() == waiting) run(node);
    }
    return scope_.values[wanted].constant->load();
  }

 private:
  bool known(ValueId id) const { return id == kAbsent || scope_.values[id].constant; }

  const Node& maker_of(ValueId id) const {
    const Node* node = makers_[id];
    if (!node) fail("input '", scope_.values[id].name, "' is needed but was not given");
    if (!find_operator(node->op)) fail("unsupported operator ", node->op, " (node '", node->name, "')");
    return *node;
  }

  void run(const Node& node) {
    try {
      compute(*find_operator(node.op), node);
    } catch (const Error& error) {
      fail(ErrorKind::Model, node.op, " (node '", node.name, "'): ", error.what());
    }
    for (const ValueId id : node.inputs)
      if (id != kAbsent && --uses_[id] == 0) release(id);
  }

  void release(ValueId id) {
    Value& value = scope_.values[id];
    if (makers_[id] && value.constant) spent_.bytes -= static_cast<double>(value.type.bytes());
    value.constant.reset();
  }

  void pay_for(const Node& node, const Survey& survey) {
    spent_.operations += survey.cost.operations;
    for (size_t i = 0; i < node.outputs.size(); ++i)
      if (node.outputs[i] != kAbsent) spent_.bytes += static_cast<double>(survey.outputs[i].bytes());
    require_within({spent_.operations, spent_.bytes + survey.cost.bytes}, limit_);
  }

  void compute(const Operator& op, const Node& node) {
    const Survey survey = op.survey(scope_, node);
    pay_for(node, survey);
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    for (const ValueId id : node.inputs)
      inputs.push_back(id != kAbsent && known(id) ? scope_.values[id].constant->load() : Tensor());
    for (const ValueId id : node.outputs) {
      outputs.push_back(id == kAbsent ? Tensor() : Tensor(survey.outputs[outputs.size()]));
      if (id != kAbsent) set(id, outputs.back());
    }
    op.bind(scope_, node)(inputs, outputs);
  }

  Graph scope_;
  std::vector<const Node*> makers_;
  std::vector<int> uses_;
  Cost limit_;
  Cost spent_;
};

}  // namespace

std::span<const ValueId> taken_inputs(const Graph& graph, const Node& node) {
  const std::span<const ValueId> all = node.inputs;
  const size_t count = node.outputs.size();
  if (!traits_of(node).branches || all.size() != 1 + 2 * count || all[0] == kAbsent) return all;
  const Value& condition = graph.values[all[0]];
  if (!condition.constant || condition.type.shape.count() != 1) return all.first(1);
  return all.subspan(condition.constant->load().number(0) != 0 ? 1 : 1 + count, count);
}

std::vector<Tensor> evaluate(const Graph& graph, const std::map<std::string, Tensor>& inputs,
                             const std::vector<std::string>& outputs, const Cost& limit) {
  std::unordered_map<std::string_view, ValueId> ids(graph.values.size());
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) ids.emplace(graph.values[id].name, id);
  const auto id_of = [&](const std::string& name) {
    const auto found = ids.find(name);
    if (found == ids.end()) fail("no tensor is named '", name, "'");
    return found->second;
  };
  std::vector<ValueId> wanted = outputs.empty() ? graph.outputs : std::vector<ValueId>();
  for (const std::string& name : outputs) wanted.push_back(id_of(name));

  Evaluation evaluation(graph, limit);
  for (const auto& [name, tensor] : inputs) evaluation.set(id_of(name), tensor);
  for (const ValueId id : wanted) evaluation.keep(id);
  std::vector<Tensor> results;
  for (const ValueId id : wanted) results.push_back(evaluation.get(id));
  return results;
}

}  // namespace sinew
