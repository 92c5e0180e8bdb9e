#pragma once

#include "backends/gpu/backend.h"
#include "backends/gpu/scheduler.h"
#include "backends/gpu/tuning_table.h"

namespace sinew::gpu {

/// Calls `use(address)` while the buffer is mapped. False if the host cannot reach it.
template <typename Use>
bool with_mapped(Buffer& buffer, Access access, Use use) {
  const auto unmap = [&](std::byte*) { buffer.unmap(); };
  std::unique_ptr<std::byte, decltype(unmap)> address(buffer.map(access), unmap);
  if (!address) return false;
  use(address.get());
  // Not left to the destructor, where a lost device's error would end the process.
  unmap(address.release());
  return true;
}

/// What a back end shares with its executables. Any thread may call it.
class Context {
 public:
  Context(std::shared_ptr<Device> device, const BackendOptions& options, const std::optional<Limits>& limits);

  const Limits& limits() const { return target.traits.limits; }
  /// How messages about the device start.
  std::string label() const { return concat(target.traits.backend, " device ", target.traits.name); }

  std::shared_ptr<Program> program(const KernelSpec& spec);
  std::shared_ptr<Buffer> allocate(size_t bytes, Memory memory);
  /// The one copy of a constant block. It holds its contents after `finish_uploads`.
  std::shared_ptr<Buffer> constant(const Block& block);
  /// Waits for the pump, unless the calling thread is the one that pumps.
  void finish_uploads(bool may_submit = false);
  /// The tuned one, or else the default.
  Tactic tactic_for(const Problem& problem) const;
  /// Checks the commands against the limits first.
  std::unique_ptr<CommandList> record(std::span<const Command> commands, ListUse use);

  const std::shared_ptr<Device> device;
  const Target target;
  const Precision precision;
  const DiskCache cache;
  TuningTable tuning;
  Scheduler scheduler;
  std::atomic<std::chrono::microseconds> slice_budget;

  struct {
    std::atomic<uint64_t> allocations, uploads, readbacks, submissions;
    std::atomic<uint64_t> recordings, dispatches, compilations, trials, submit_nanoseconds;
  } counts;

 private:
  void check(const Binding& binding, bool is_copy) const;

  std::mutex programs_mutex_;
  std::map<KernelSpec, std::shared_ptr<Program>> programs_;
  std::mutex constants_mutex_;
  std::map<std::string, std::weak_ptr<Buffer>> constants_;
  /// Held until the uploads are complete, so that no other thread runs ahead of them.
  std::mutex uploading_mutex_;
  std::vector<Command> uploads_;
};

inline Binding whole(const std::shared_ptr<Buffer>& buffer) { return {buffer, 0, buffer->size()}; }

}  // namespace sinew::gpu
