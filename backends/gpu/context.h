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

/// Memory for the activations of an inference. Nothing in it outlasts the inference, so the executables of a
/// back end, such as one for each size of batch, take turns in one.
struct Arena {
  explicit Arena(std::shared_ptr<Buffer> memory) : buffer(std::move(memory)) {}

  const std::shared_ptr<Buffer> buffer;
  std::mutex in_use;
};

/// What a back end shares with its executables. Any thread may call it.
class Context {
 public:
  Context(std::shared_ptr<Device> device, const BackendOptions& options, const std::optional<Limits>& limits);

  const Limits& limits() const { return target.traits.limits; }
  /// How messages about the device start.
  std::string label() const { return concat(target.traits.backend, " device ", target.traits.name); }

  std::shared_ptr<Program> program(const KernelSpec& spec);
  /// Builds programs on all cores, so that `program` finds them. It leaves any error for that call to report.
  void build_ahead(const std::set<KernelSpec>& specs);
  std::shared_ptr<Buffer> allocate(size_t bytes, Memory memory);
  /// The arena that executables share, if it is as large as `own`. Otherwise `own` becomes that one.
  std::shared_ptr<Arena> shared_arena(const std::shared_ptr<Arena>& own);
  /// The same, but a new one where it has fewer bytes.
  std::shared_ptr<Arena> shared_arena(size_t bytes);
  /// The one copy of each constant block. Those that are new share a few buffers, since a driver may allow
  /// only 4096. They hold their contents after `finish_uploads`.
  std::vector<Binding> constants(std::span<const Block> blocks);
  /// Waits for the pump, unless the calling thread is the one that pumps.
  void finish_uploads(bool may_submit = false);
  /// The tuned one, or else the default.
  Tactic tactic_for(const Problem& problem) const;
  Tactic default_tactic_for(const Problem& problem) const;
  bool allows(const Problem& problem, const Tactic& tactic) const {
    return fits(usable_target(), problem, tactic);
  }
  /// For a device whose matrices have failed their check. False if that was known.
  bool stop_using_matrices() { return uses_matrices_.exchange(false); }
  /// Throws unless one binding can cover that many bytes.
  void check_addressable(size_t bytes) const;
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
  /// Where a constant lies, as long as some network holds its buffer.
  struct Stored {
    std::weak_ptr<Buffer> buffer;
    size_t offset = 0;
  };

  const Target& usable_target() const { return uses_matrices_ ? target : target_without_matrices_; }
  std::shared_ptr<Buffer> store_together(std::span<const Block* const> blocks);
  std::shared_ptr<Program> build(const KernelSpec& spec);
  void check(const Binding& binding, bool is_copy) const;

  const Target target_without_matrices_;
  std::atomic<bool> uses_matrices_ = true;
  std::mutex programs_mutex_;
  std::map<KernelSpec, std::shared_ptr<Program>> programs_;
  std::mutex constants_mutex_;
  std::map<std::string, Stored> constants_;
  /// How many were left when the dead ones were last swept out.
  size_t constants_swept_ = 0;
  /// Those not known to be complete, and how many came before them.
  std::vector<Command> uploads_;
  size_t uploads_done_ = 0;
  std::mutex arena_mutex_;
  std::weak_ptr<Arena> arena_;
};

inline Binding whole(const std::shared_ptr<Buffer>& buffer) { return {buffer, 0, buffer->size()}; }

}  // namespace sinew::gpu
