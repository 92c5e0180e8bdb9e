#include "backends/gpu/frames/launcher.h"

#include "backends/gpu/context.h"

namespace sinew::gpu {
namespace {

// Enough for a few people's skeletons, so that a table seldom has to grow.
constexpr size_t kSmallestTable = 256 << 10;
// Kernels count bytes in an int, and the last work-group's spare threads count on past the end.
constexpr size_t kMostCountedBytes = (size_t{1} << 31) - 4096;

}  // namespace

Launcher::~Launcher() {
  try {
    for (const Turn& turn : turns_) {
      if (turn.running) turn.running->wait();
    }
    if (has_handed_over_) drain_queue();
  } catch (const Error&) {
    // Nothing runs on a device that is lost.
  }
}

// Frames that are freed just after their work's fence crash lavapipe 25.0, and vulkanupload, which stops
// next, frees its own without waiting at all. Both are safe once later work is done.
void Launcher::drain_queue() {
  const std::shared_ptr<Fence> fence = backend_->device()->create_fence();
  backend_->device()->submit({.lane = Lane::Frames, .signal = fence.get()});
  fence->wait();
}

Table& Launcher::begin() {
  table_.clear();
  dispatches_.clear();
  return table_;
}

void Launcher::dispatch(const KernelSpec& spec, std::vector<Binding> bindings,
                        std::vector<uint32_t> parameters, int64_t groups) {
  const Traits& traits = backend_->device()->traits();
  const size_t most_bytes = std::min(traits.limits.binding_bytes, kMostCountedBytes);
  for (const Binding& binding : bindings) {
    if (binding.bytes > most_bytes)
      fail(ErrorKind::Frame, traits.name, ": a tensor takes ", binding.bytes,
           " bytes, and a kernel can address ", most_bytes);
  }
  parameters.insert(parameters.begin(), 0);
  Dispatch part{backend_->program(spec), std::move(bindings), std::move(parameters)};
  const int64_t most = traits.limits.group_count;
  for (int64_t first = 0; first < groups; first += most) {
    part.parameters[0] = static_cast<uint32_t>(first);
    part.groups[0] = static_cast<uint32_t>(std::min(most, groups - first));
    dispatches_.push_back(part);
  }
}

std::shared_ptr<Fence> Launcher::submit(Handover handover, std::shared_ptr<Fence> fence) {
  Turn& turn = next_turn();
  commands_.clear();
  if (table_.size() > 0) commands_.emplace_back(stage_table(turn));
  std::ranges::move(handover.before, std::back_inserter(commands_));
  for (Dispatch& dispatch : dispatches_) {
    for (Binding& binding : dispatch.bindings) {
      if (!binding.buffer && !binding.texture) binding = {device_table_, 0, table_.bytes().size()};
    }
    commands_.emplace_back(std::move(dispatch));
  }
  std::ranges::move(handover.after, std::back_inserter(commands_));
  turn.list->record(commands_);
  turn.held = std::move(handover.held);
  turn.running = fence ? std::move(fence) : turn.own_fence;

  const std::array lists{turn.list.get()};
  const Submission submission{.lane = Lane::Frames, .lists = lists, .signal = turn.running.get()};
  if (handover.submit) {
    has_handed_over_ = true;
    handover.submit(submission);
  } else {
    backend_->device()->submit(submission);
  }
  return turn.running;
}

Launcher::Turn& Launcher::next_turn() {
  Turn& turn = turns_[turns_taken_++ % turns_.size()];
  if (turn.running) turn.running->wait();
  if (!turn.own_fence) turn.own_fence = backend_->device()->create_fence();
  if (!turn.list) turn.list = backend_->device()->create_list(ListUse::Once);
  return turn;
}

// Every thread reads the table, so it must not stay in memory that the device may not cache.
Copy Launcher::stage_table(Turn& turn) {
  const std::span<const std::byte> bytes = table_.bytes();
  const Traits& traits = backend_->device()->traits();
  if (bytes.size() > traits.limits.binding_bytes) {
    fail(ErrorKind::Frame, traits.name, ": a frame's masks or tensor take ", bytes.size(),
         " bytes, and a kernel can address ", traits.limits.binding_bytes);
  }
  if (!device_table_ || device_table_->size() < bytes.size()) {
    const size_t size = std::bit_ceil(std::max(bytes.size(), kSmallestTable));
    for (Turn& each : turns_) each.staging = backend_->allocate_buffer(size, Memory::Pinned);
    device_table_ = backend_->allocate_buffer(size, Memory::Device);
  }
  with_mapped(*turn.staging, Access::Write, [&](std::byte* to) { std::ranges::copy(bytes, to); });
  return {{turn.staging, 0, bytes.size()}, {device_table_, 0, bytes.size()}};
}

}  // namespace sinew::gpu
