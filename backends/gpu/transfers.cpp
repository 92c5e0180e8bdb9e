#include "backends/gpu/transfers.h"

#include <cstring>

#include "backends/cpu/backend.h"

namespace sinew::gpu {
namespace {

Binding range_of(const Tensor& tensor) {
  return {device_storage(tensor)->buffer, tensor.offset(), tensor.bytes()};
}

bool is_on_device(const Tensor& tensor) { return !tensor.on_host() && tensor.count() > 0; }

Task copy_task(const Binding& from, const Binding& to) {
  return {
      .name = "tail", .kernel = "copy", .work = static_cast<double>(from.bytes), .command = Copy{from, to}};
}

void write(Buffer& buffer, const Tensor& tensor) {
  with_mapped(buffer, Access::Write, [&](std::byte* to) { std::memcpy(to, tensor.data(), tensor.bytes()); });
}

/// For each of the graph's values, its place among the exports.
std::vector<std::optional<size_t>> export_places(const Graph& graph, const LoweredPlan& lowered) {
  std::vector<std::optional<size_t>> places(graph.values.size());
  for (size_t index = 0; index < lowered.exports.size(); ++index)
    places[lowered.exports[index].value] = index;
  return places;
}

}  // namespace

Transfers::Transfers(Context& context, const Plan& plan, const Network& network)
    : context_(context),
      network_(network),
      staging_(plan.graph.inputs.size()),
      readback_bytes_(network.export_offset(network.lowered().exports.size())) {
  const auto exported = export_places(plan.graph, network.lowered());
  for (const ValueId output : plan.graph.outputs) outputs_.push_back({exported[output]});
  if (network.lowered().tail) prepare_tail(plan);
}

void Transfers::prepare_tail(const Plan& plan) {
  const std::shared_ptr<const Plan>& tail = network_.lowered().tail;
  tail_ = cpu::open_backend({.threads = 1, .precision = Precision::Fp32})->prepare(tail);
  const auto exported = export_places(plan.graph, network_.lowered());
  for (const ValueId value : tail->graph.inputs) {
    TailInput entry{.exported = exported[value], .copy = Tensor(plan.graph.values[value].type)};
    if (entry.exported) {
      entry.readback_offset = network_.export_offset(*entry.exported);
    } else {
      entry.input = std::ranges::find(plan.graph.inputs, value) - plan.graph.inputs.begin();
      entry.readback_offset = readback_bytes_;
      readback_bytes_ += round_up(entry.copy.bytes(), 4);
    }
    tail_inputs_.push_back(std::move(entry));
  }
}

Binding Transfers::readback(size_t offset, size_t bytes) {
  if (!readback_) readback_ = context_.allocate(readback_bytes_, Memory::Readback);
  return {readback_, offset, bytes};
}

std::vector<Task> Transfers::tasks_before(Tensors inputs) {
  std::vector<Task> tasks;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!network_.lowered().imports[index]) continue;
    const Tensor& input = inputs[index];
    if (input.on_host() && !staging_[index])
      staging_[index] = context_.allocate(round_up(input.bytes(), 4), Memory::Mapped);
    tasks.push_back(network_.import_task(
        index, input.on_host() ? Binding{staging_[index], 0, input.bytes()} : range_of(input)));
  }
  return tasks;
}

std::vector<Task> Transfers::tasks_after(Tensors inputs, Tensors outputs) {
  std::vector<Task> tasks;
  std::vector<bool> for_host(network_.lowered().exports.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs_[index].exported && outputs[index].on_host()) for_host[*outputs_[index].exported] = true;
  }
  for (const TailInput& entry : tail_inputs_) {
    if (entry.exported) {
      for_host[*entry.exported] = true;
    } else if (const Tensor& input = inputs[entry.input]; is_on_device(input)) {
      tasks.push_back(copy_task(range_of(input), readback(entry.readback_offset, input.bytes())));
    }
  }
  for (size_t first = 0, last = 1; first < for_host.size(); first = last++) {
    if (!for_host[first]) continue;
    while (last < for_host.size() && for_host[last]) ++last;
    const size_t offset = network_.export_offset(first);
    tasks.push_back(
        network_.export_task(first, last, readback(offset, network_.export_offset(last) - offset)));
  }
  return tasks;
}

Task Transfers::task_for(size_t index, const Tensor& tensor) {
  Output& output = outputs_[index];
  if (output.exported) return network_.export_task(*output.exported, *output.exported + 1, range_of(tensor));
  return copy_task({output.staging, 0, tensor.bytes()}, range_of(tensor));
}

void Transfers::stage(Tensors inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!network_.lowered().imports[index] || !inputs[index].on_host()) continue;
    write(*staging_[index], inputs[index]);
    ++context_.counts.uploads;
  }
}

void Transfers::finish(Tensors inputs, Tensors outputs, std::vector<StepTime>* times) {
  if (readback_) read_back(inputs, outputs);
  if (tail_) run_tail(inputs, outputs, times);
}

void Transfers::read_back(Tensors inputs, Tensors outputs) {
  bool was_read = false;
  with_mapped(*readback_, Access::Read, [&](const std::byte* from) {
    const auto take = [&](const Tensor& to, size_t offset) {
      std::memcpy(to.data(), from + offset, to.bytes());
      was_read = true;
    };
    for (size_t index = 0; index < outputs.size(); ++index) {
      const std::optional<size_t> exported = outputs_[index].exported;
      if (exported && outputs[index].on_host()) take(outputs[index], network_.export_offset(*exported));
    }
    for (const TailInput& entry : tail_inputs_) {
      if (entry.exported || is_on_device(inputs[entry.input])) take(entry.copy, entry.readback_offset);
    }
  });
  context_.counts.readbacks += was_read;
}

void Transfers::run_tail(Tensors inputs, Tensors outputs, std::vector<StepTime>* times) {
  // Holding the caller's tensors would keep them from their pools.
  struct Release {
    std::vector<Tensor>& tensors;
    ~Release() { tensors.clear(); }
  } const arguments{tail_arguments_}, results{tail_results_};
  for (const TailInput& entry : tail_inputs_) {
    tail_arguments_.push_back(!entry.exported && inputs[entry.input].on_host() ? inputs[entry.input]
                                                                               : entry.copy);
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!comes_from_tail(index)) continue;
    Tensor& scratch = outputs_[index].scratch;
    if (!outputs[index].on_host() && !scratch) scratch = Tensor(outputs[index].type());
    tail_results_.push_back(outputs[index].on_host() ? outputs[index] : scratch);
  }
  if (times) {
    *times = tail_->profile(tail_arguments_, tail_results_);
  } else {
    tail_->run(tail_arguments_, tail_results_);
  }

  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!comes_from_tail(index) || !is_on_device(outputs[index])) continue;
    Output& output = outputs_[index];
    if (!output.staging) output.staging = context_.allocate(output.scratch.bytes(), Memory::Pinned);
    write(*output.staging, output.scratch);
    ++context_.counts.uploads;
  }
}

}  // namespace sinew::gpu
