#include "core/runtime/prepared_program.h"

#include <glib.h>

#include "core/ops/operator.h"
#include "core/ops/walk.h"
#include "core/runtime/delegate.h"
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

/// A view of `count` items from `first`, each of this type.
Tensor items_of(const Tensor& joined, const TensorType& item, int first, int count = 1) {
  return {joined_type(item, count), joined.storage(), joined.offset() + first * item.bytes()};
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

/// Joins results along the first axis. Each is first padded with zeros to the longest on every axis, as
/// detectors pad their own batches, so that each item still has an equal share of the whole.
Tensor join_results(const std::vector<Tensor>& parts) {
  if (parts.size() == 1) return parts.front();
  TensorType item = parts.front().type();
  for (const Tensor& part : parts) {
    if (part.dtype() != item.dtype || part.shape().rank() != item.shape.rank()) {
      fail(ErrorKind::Model, "results of ", parts.front().type(), " and ", part.type(),
           " cannot be joined: run one item at a time");
    }
    for (int axis = 0; axis < item.shape.rank(); ++axis)
      item.shape[axis] = std::max(item.shape[axis], part.shape()[axis]);
  }
  const TensorType whole = joined_type(item, static_cast<int>(parts.size()));
  failing_as(ErrorKind::Model, [&] { require_within_tensor_limit(whole); });
  const Tensor joined(whole);
  std::byte* next = joined.data();
  for (const Tensor& part : parts) {
    using namespace operators;
    const Walk walk(part.shape(), {strides_of(item.shape), strides_of(part.shape())});
    copy_strided(walk, next, part.data(), size_of(item.dtype));
    next += item.bytes();
  }
  return joined;
}

/// Joins what `outputs_of` gives for each item.
std::vector<Tensor> joined_results(int items, const std::function<std::vector<Tensor>(int)>& outputs_of) {
  std::vector<std::vector<Tensor>> parts;
  for (int item = 0; item < items; ++item) {
    const std::vector<Tensor> outputs = outputs_of(item);
    parts.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) parts[i].push_back(outputs[i]);
  }
  std::vector<Tensor> results;
  for (const std::vector<Tensor>& of_one_output : parts) results.push_back(join_results(of_one_output));
  return results;
}

}  // namespace

PreparedProgram::PreparedProgram(Plan plan, std::shared_ptr<Backend> backend, const OutputPools* owner)
    : plan_(std::make_shared<Plan>(std::move(plan))),
      backend_(std::move(backend)),
      owner_(owner),
      executable_(backend_->prepare(plan_)),
      info_(executable_->info()),
      has_free_outputs_(has_free_outputs(*plan_)) {
  if (has_free_outputs_) return;
  for (const ValueId id : plan_->graph.outputs)
    result_bytes_ += static_cast<double>(plan_->graph.values[id].type.bytes());
}

void PreparedProgram::run(Job& job, OutputPools& pools) {
  failing_as(ErrorKind::Settings, [&] { check_inputs(job); });
  if (has_free_outputs_) return run_allocating(job);
  const Graph& graph = plan_->graph;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const bool stays = !plan_->tail && index < job.keep_on_device.size() && job.keep_on_device[index];
    const TensorType type = joined_type(graph.values[graph.outputs[index]].type, job.items);
    job.outputs.push_back((stays ? pools.device : pools.host).take(type));
  }
  for (int first = 0; first < job.items; first += kMaxBatchItems)
    run_items(job, first, std::min(job.items - first, kMaxBatchItems));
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

Executable* PreparedProgram::executable_for(int items, bool is_urgent) {
  if (items == 1) return executable_.get();
  if (!backend_->prefers_batches()) return nullptr;
  const auto [entry, is_new] = batches_.try_emplace(items);
  auto& prepared = entry->second;
  if (is_new)
    prepared = std::async(is_urgent ? std::launch::async : std::launch::deferred,
                          [this, items] { return prepare_batch(items); });
  if (is_urgent && prepared.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) return nullptr;
  return prepared.get().get();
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
    return job.items > 0 && job.items < kMaxBatchItems &&
           std::count(job.keep_on_device.begin(), job.keep_on_device.end(), true) == 0;
  };
  return backend_->prefers_batches() && next.program.get() == this && can_share(first) && can_share(next) &&
         items_in(jobs) + next.items <= kMaxBatchItems &&
         std::ranges::equal(first.inputs, next.inputs, {}, &Tensor::on_host, &Tensor::on_host);
}

bool PreparedProgram::run_together(std::span<Job* const> jobs, OutputPools& pools) {
  for (const Job* job : jobs) check_inputs(*job);
  const int items = items_in(jobs);
  Executable* executable = executable_for(items, std::ranges::any_of(jobs, &Job::is_urgent));
  if (!executable) return false;

  const Graph& graph = plan_->graph;
  const Release inputs{item_inputs_};
  const Release outputs{item_outputs_};
  for (size_t index = 0; index < graph.inputs.size(); ++index)
    item_inputs_.push_back(join_input(jobs, index, items));
  for (const ValueId output : graph.outputs) item_outputs_.push_back(batch_tensor(output, items, true));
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

Tensor PreparedProgram::batch_tensor(ValueId value, int items, bool on_host) {
  const TensorType& type = plan_->graph.values[value].type;
  std::shared_ptr<Storage>& storage =
      on_host ? batch_buffers_[value].on_host : batch_buffers_[value].on_device;
  const size_t bytes = kMaxBatchItems * type.bytes();
  if (!storage) storage = on_host ? allocate_host(bytes) : backend_->allocate(bytes);
  return {joined_type(type, items), storage};
}

Tensor PreparedProgram::join_input(std::span<Job* const> jobs, size_t index, int items) {
  const Release parts{parts_};
  for (const Job* job : jobs) parts_.push_back(job->inputs[index]);
  Tensor whole = batch_tensor(plan_->graph.inputs[index], items, parts_.front().on_host());
  if (whole.on_host()) {
    copy_in_turn(parts_, whole);
  } else {
    dynamic_cast<Joiner&>(*backend_).join(parts_, whole);
  }
  return whole;
}

void PreparedProgram::run_items(const Job& job, int first, int count) {
  if (Executable* executable = executable_for(count, job.is_urgent))
    return run_on(*executable, job, first, count);
  for (int item = first; item < first + count; ++item) run_on(*executable_, job, item, 1);
}

void PreparedProgram::run_on(Executable& executable, const Job& job, int first, int count) {
  const Graph& graph = plan_->graph;
  const Release inputs{item_inputs_};
  const Release outputs{item_outputs_};
  for (size_t i = 0; i < job.inputs.size(); ++i)
    item_inputs_.push_back(items_of(job.inputs[i], graph.values[graph.inputs[i]].type, first, count));
  for (size_t i = 0; i < job.outputs.size(); ++i)
    item_outputs_.push_back(items_of(job.outputs[i], graph.values[graph.outputs[i]].type, first, count));
  executable.run(item_inputs_, item_outputs_);
}

void PreparedProgram::run_allocating(Job& job) {
  const Graph& graph = plan_->graph;
  job.outputs = joined_results(job.items, [&](int item) {
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < job.inputs.size(); ++i)
      inputs.push_back(items_of(job.inputs[i], graph.values[graph.inputs[i]].type, item));
    return dynamic_cast<AllocatingExecutable&>(*executable_).run_allocating(inputs);
  });
}

void PreparedProgram::finish_tail(Job& job) const {
  const Graph& tail = *plan_->tail;
  job.outputs = joined_results(job.items, [&](int item) {
    std::map<std::string, Tensor> inputs;
    for (size_t i = 0; i < tail.inputs.size(); ++i) {
      const Value& input = tail.values[tail.inputs[i]];
      inputs[input.name] = items_of(job.outputs[i], input.type, item);
    }
    return evaluate(tail, inputs, {});
  });
}

}  // namespace sinew
