#include "backends/cuda/command_list.h"

#include <algorithm>
#include <cmath>

#include "backends/cuda/program.h"

namespace sinew::cuda {

void CommandList::record(std::span<const gpu::Command> commands) {
  graph_.reset();
  managed_.clear();
  commands_.assign(commands.begin(), commands.end());
  for (const gpu::Command& command : commands_) {
    if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) {
      for (const gpu::Binding& binding : dispatch->bindings) note_managed(binding);
    } else if (const auto* copy = std::get_if<gpu::Copy>(&command)) {
      note_managed(copy->from);
      note_managed(copy->to);
    }
  }
  while (use_ == gpu::ListUse::Timed && stamps_.size() <= commands_.size()) {
    stamps_.push_back(make_event(context_, kEventBlockingSync));
  }
  if (suits_a_graph()) capture();
}

void CommandList::note_managed(const gpu::Binding& binding) {
  if (!binding.buffer) return;
  const Buffer* buffer = &as_cuda(*binding.buffer);
  if (buffer->is_managed && std::ranges::count(managed_, buffer) == 0) managed_.push_back(buffer);
}

bool CommandList::suits_a_graph() const {
  if (commands_.empty() || use_ == gpu::ListUse::Once) return false;
  // Timestamps go in the graph where they can, since otherwise they time the host's launches too.
  return use_ == gpu::ListUse::Replayed || api().cuEventRecordWithFlags;
}

/// On a stream of its own, so that other threads go on submitting to the lanes meanwhile.
void CommandList::capture() {
  const Current current(context_);
  const Stream stream = make_stream(context_, gpu::Lane::Inference);
  Owned<CUgraph_st*, &Api::cuGraphDestroy> graph(context_);
  context_->check(api().cuStreamBeginCapture_v2(stream.get(), kCaptureThreadLocal), "record a graph");
  try {
    issue(stream.get(), true);
  } catch (...) {
    api().cuStreamEndCapture(stream.get(), graph.receive());
    throw;
  }
  context_->check(api().cuStreamEndCapture(stream.get(), graph.receive()), "record a graph");
  context_->check(api().cuGraphInstantiate(graph_.receive(), graph.get(), nullptr, nullptr, 0),
                  "build a graph");
}

void CommandList::issue(CUstream_st* stream, bool is_captured) const {
  auto next_stamp = stamps_.begin();
  const auto stamp = [&] {
    if (use_ != gpu::ListUse::Timed) return;
    CUevent_st* event = (next_stamp++)->get();
    context_->check(is_captured ? api().cuEventRecordWithFlags(event, stream, kEventRecordExternal)
                                : api().cuEventRecord(event, stream),
                    "take a timestamp");
  };
  stamp();
  for (const gpu::Command& command : commands_) {
    if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) {
      static_cast<const Program&>(*dispatch->program).launch(*dispatch, stream);
    } else if (const auto* copy = std::get_if<gpu::Copy>(&command)) {
      const Address to = as_cuda(*copy->to.buffer).address + copy->to.offset;
      const Address from = as_cuda(*copy->from.buffer).address + copy->from.offset;
      if (copy->from.bytes > 0)
        context_->check(api().cuMemcpyAsync(to, from, copy->from.bytes, stream), "copy");
    } else {
      std::get<gpu::NativeCommand>(command)(stream);
    }
    stamp();
  }
}

void CommandList::borrow_managed(CUstream_st* stream) const {
  const Hardware& hardware = context_->hardware;
  for (const Buffer* buffer : managed_) {
    if (!hardware.shares_managed_memory) {
      context_->check(api().cuStreamAttachMemAsync(stream, buffer->address, 0, kAttachSingle),
                      "take managed memory from the host");
    } else if (hardware.memory_model == MemoryModel::Discrete) {
      context_->check(api().cuMemPrefetchAsync(buffer->address, buffer->size(), hardware.device, stream),
                      "prefetch managed memory");
    }
  }
}

void CommandList::return_managed(CUstream_st* stream) const {
  if (context_->hardware.shares_managed_memory) return;
  for (const Buffer* buffer : managed_) {
    context_->check(api().cuStreamAttachMemAsync(stream, buffer->address, 0, kAttachHost),
                    "give managed memory back to the host");
  }
}

void CommandList::enqueue(CUstream_st* stream) {
  const auto start = std::chrono::steady_clock::now();
  borrow_managed(stream);
  if (graph_.get()) {
    context_->check(api().cuGraphLaunch(graph_.get(), stream), "launch a graph");
  } else {
    issue(stream, false);
  }
  return_managed(stream);
  enqueue_time_ = std::chrono::steady_clock::now() - start;
}

void CommandList::play_into(void* native) {
  const Current current(context_);
  enqueue(static_cast<CUstream_st*>(native));
}

/// CUDA does not say when work reaches the GPU, so the first stamp stands at the end of `enqueue`.
std::vector<gpu::CommandTimes> CommandList::times() {
  const Current current(context_);
  const auto time_of = [&](size_t index) {
    float milliseconds = 0;
    context_->check(api().cuEventElapsedTime(&milliseconds, stamps_.at(0).get(), stamps_.at(index).get()),
                    "read timestamps");
    return enqueue_time_ + std::chrono::nanoseconds(std::llround(milliseconds * 1e6));
  };
  std::vector<gpu::CommandTimes> times;
  for (size_t index = 0; index < commands_.size(); ++index) {
    times.push_back({.submitted = enqueue_time_, .started = time_of(index), .ended = time_of(index + 1)});
  }
  return times;
}

}  // namespace sinew::cuda
