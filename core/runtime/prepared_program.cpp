#include "core/runtime/prepared_program.h"

#include "core/runtime/operator.h"

namespace sinew {
namespace {

/// Lets go of tensors however the scope ends, and keeps the list's memory.
struct Release {
  std::vector<Tensor>& tensors;
  ~Release() { tensors.clear(); }
};

TensorType joined_type(TensorType type, int items) {
  if (items == 1) return type;
  if (type.shape.rank() == 0) type.shape = {1};
  type.shape[0] *= items;
  return type;
}

Tensor item_of(const Tensor& joined, int item, int items, const Value& value) {
  return joined.part(item, items).reshaped(value.type.shape);
}

/// Joins results along the first axis, whose length may differ from one to the next.
Tensor join_results(const std::vector<Tensor>& parts) {
  if (parts.size() == 1) return parts.front();
  TensorType type = parts.front().type();
  if (type.shape.rank() == 0) type.shape = {1};
  type.shape[0] = 0;
  for (const Tensor& part : parts) {
    const Shape& shape = part.shape();
    if (shape.rank() > 0 &&
        !std::equal(shape.begin() + 1, shape.end(), type.shape.begin() + 1, type.shape.end())) {
      fail("results of ", parts.front().shape(), " and ", shape, " cannot be joined: run one item at a time");
    }
    type.shape[0] += shape.rank() == 0 ? 1 : shape[0];
  }
  const Tensor joined(type);
  std::byte* next = joined.data();
  for (const Tensor& part : parts) next = std::copy_n(part.data(), part.bytes(), next);
  return joined;
}

}  // namespace

PreparedProgram::PreparedProgram(Plan plan, std::shared_ptr<Backend> backend, const OutputPools* owner)
    : plan_(std::make_shared<Plan>(std::move(plan))),
      backend_(std::move(backend)),
      owner_(owner),
      executable_(backend_->prepare(plan_)),
      info_(executable_->info()) {}

void PreparedProgram::run(Job& job, OutputPools& pools) {
  check_inputs(job);
  const Graph& graph = plan_->graph;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const bool stays = !plan_->tail && index < job.keep_on_device.size() && job.keep_on_device[index];
    const TensorType type = joined_type(graph.values[graph.outputs[index]].type, job.items);
    job.outputs.push_back((stays ? pools.device : pools.host).take(type));
  }
  if (Executable* executable = executable_for(job.items)) {
    executable->run(job.inputs, job.outputs);
  } else {
    run_item_by_item(job);
  }
  if (plan_->tail) finish_tail(job);
}

void PreparedProgram::check_inputs(const Job& job) const {
  const Graph& graph = plan_->graph;
  if (job.items < 1) fail("a job must have at least one item, not ", job.items);
  if (job.inputs.size() > graph.inputs.size()) {
    fail("the plan takes ", graph.inputs.size(), " inputs, but was given ", job.inputs.size());
  }
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    const Value& input = graph.values[graph.inputs[index]];
    if (index >= job.inputs.size() || !job.inputs[index]) fail("input '", input.name, "' is missing");
    const TensorType wanted = joined_type(input.type, job.items);
    if (job.inputs[index].type() != wanted) {
      fail("input '", input.name, "' takes ", wanted, ", but was given ", job.inputs[index].type());
    }
  }
}

Executable* PreparedProgram::executable_for(int items) {
  if (items == 1) return executable_.get();
  if (!backend_->prefers_batches()) return nullptr;
  if (const auto* known = batches_.find(items)) return known->get();
  std::optional<Plan> batched = batch(*plan_, items);
  return batches_
      .insert(items, batched ? backend_->prepare(std::make_shared<Plan>(std::move(*batched))) : nullptr)
      .get();
}

void PreparedProgram::run_item_by_item(const Job& job) {
  const Graph& graph = plan_->graph;
  for (int item = 0; item < job.items; ++item) {
    const Release inputs{item_inputs_};
    const Release outputs{item_outputs_};
    for (size_t i = 0; i < job.inputs.size(); ++i) {
      item_inputs_.push_back(item_of(job.inputs[i], item, job.items, graph.values[graph.inputs[i]]));
    }
    for (size_t i = 0; i < job.outputs.size(); ++i) {
      item_outputs_.push_back(item_of(job.outputs[i], item, job.items, graph.values[graph.outputs[i]]));
    }
    executable_->run(item_inputs_, item_outputs_);
  }
}

void PreparedProgram::finish_tail(Job& job) const {
  const Graph& tail = *plan_->tail;
  std::vector<std::string> names;
  for (const ValueId id : tail.outputs) names.push_back(tail.values[id].name);

  std::vector<std::vector<Tensor>> results(names.size());
  for (int item = 0; item < job.items; ++item) {
    std::map<std::string, Tensor> inputs;
    for (size_t i = 0; i < tail.inputs.size(); ++i) {
      const Value& input = tail.values[tail.inputs[i]];
      inputs[input.name] = item_of(job.outputs[i], item, job.items, input);
    }
    const std::vector<Tensor> outputs = evaluate(tail, inputs, names);
    for (size_t i = 0; i < outputs.size(); ++i) results[i].push_back(outputs[i]);
  }
  job.outputs.clear();
  for (const std::vector<Tensor>& parts : results) job.outputs.push_back(join_results(parts));
}

}  // namespace sinew
