#include "core/runtime/prepared_program.h"

#include <glib.h>

#include "core/ops/operator.h"
#include "core/runtime/joiner.h"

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

int items_in(std::span<Job* const> jobs) {
  int items = 0;
  for (const Job* job : jobs) items += job->items;
  return items;
}

void copy_in_turn(const std::vector<Tensor>& parts, const Tensor& whole) {
  std::byte* next = whole.data();
  for (const Tensor& part : parts) next = std::copy_n(part.data(), part.bytes(), next);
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
  copy_in_turn(parts, joined);
  return joined;
}

}  // namespace

PreparedProgram::PreparedProgram(Plan plan, std::shared_ptr<Backend> backend, const OutputPools* owner)
    : plan_(std::make_shared<Plan>(std::move(plan))),
      backend_(std::move(backend)),
      owner_(owner),
      executable_(backend_->prepare(plan_)),
      info_(executable_->info()) {
  for (const ValueId id : plan_->graph.outputs)
    result_bytes_ += static_cast<double>(plan_->graph.values[id].type.bytes());
}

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
  require_within({.bytes = result_bytes_ * job.items}, kMostCost);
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
  if (items > kMaxSharedItems) {
    if (const auto* known = large_batches_.find(items)) return known->get();
    return large_batches_.insert(items, prepare_batch(items)).get();
  }
  const auto [entry, is_new] = small_batches_.try_emplace(items);
  if (is_new) entry->second = prepare_batch(items);
  return entry->second.get();
}

std::unique_ptr<Executable> PreparedProgram::prepare_batch(int items) const try {
  std::optional<Plan> batched = batch(*plan_, items);
  return batched ? backend_->prepare(std::make_shared<Plan>(std::move(*batched))) : nullptr;
} catch (const Error& error) {
  g_log("Sinew", G_LOG_LEVEL_INFO, "%s: the device refused a batch of %d, so its items run one by one: %s",
        plan_->graph.path.c_str(), items, error.what());
  return nullptr;
}

bool PreparedProgram::can_join(std::span<Job* const> jobs, const Job& next) const {
  const Job& first = *jobs.front();
  const auto can_share = [](const Job& job) {
    return job.items > 0 && job.items < kMaxSharedItems &&
           std::count(job.keep_on_device.begin(), job.keep_on_device.end(), true) == 0;
  };
  return backend_->prefers_batches() && next.program.get() == this && can_share(first) && can_share(next) &&
         items_in(jobs) + next.items <= kMaxSharedItems &&
         std::ranges::equal(first.inputs, next.inputs, {}, &Tensor::on_host, &Tensor::on_host);
}

bool PreparedProgram::run_together(std::span<Job* const> jobs, OutputPools& pools) {
  for (const Job* job : jobs) check_inputs(*job);
  const int items = items_in(jobs);
  Executable* executable = executable_for(items);
  if (!executable) return false;

  const Graph& graph = plan_->graph;
  const Release inputs{item_inputs_};
  const Release outputs{item_outputs_};
  for (size_t index = 0; index < graph.inputs.size(); ++index)
    item_inputs_.push_back(join_input(jobs, index, items));
  for (const ValueId output : graph.outputs) item_outputs_.push_back(room_for(output, items, true));
  executable->run(item_inputs_, item_outputs_);

  // Each job gets copies, so that a stream which holds on to its results holds nobody else's.
  for (Job* job : jobs) job->outputs.clear();
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const std::byte* next = item_outputs_[index].data();
    for (Job* job : jobs) {
      const TensorType type = joined_type(graph.values[graph.outputs[index]].type, job->items);
      const Tensor& share = job->outputs.emplace_back(pools.host.take(type));
      std::copy_n(next, share.bytes(), share.data());
      next += share.bytes();
    }
  }
  return true;
}

Tensor PreparedProgram::room_for(ValueId value, int items, bool on_host) {
  const TensorType& type = plan_->graph.values[value].type;
  std::shared_ptr<Storage>& storage = on_host ? rooms_[value].on_host : rooms_[value].on_device;
  const size_t bytes = kMaxSharedItems * type.bytes();
  if (!storage) storage = on_host ? allocate_host(bytes) : backend_->allocate(bytes);
  return {joined_type(type, items), storage};
}

Tensor PreparedProgram::join_input(std::span<Job* const> jobs, size_t index, int items) {
  const Release parts{parts_};
  for (const Job* job : jobs) parts_.push_back(job->inputs[index]);
  Tensor whole = room_for(plan_->graph.inputs[index], items, parts_.front().on_host());
  if (whole.on_host()) {
    copy_in_turn(parts_, whole);
  } else {
    dynamic_cast<Joiner&>(*backend_).join(parts_, whole);
  }
  return whole;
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
  std::vector<std::vector<Tensor>> results(tail.outputs.size());
  for (int item = 0; item < job.items; ++item) {
    std::map<std::string, Tensor> inputs;
    for (size_t i = 0; i < tail.inputs.size(); ++i) {
      const Value& input = tail.values[tail.inputs[i]];
      inputs[input.name] = item_of(job.outputs[i], item, job.items, input);
    }
    const std::vector<Tensor> outputs = evaluate(tail, inputs, {});
    for (size_t i = 0; i < outputs.size(); ++i) results[i].push_back(outputs[i]);
  }
  job.outputs.clear();
  for (const std::vector<Tensor>& parts : results) job.outputs.push_back(join_results(parts));
}

}  // namespace sinew
