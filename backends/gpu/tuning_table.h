#pragma once

#include <atomic>
#include <mutex>

#include "backends/gpu/disk_cache.h"
#include "backends/gpu/tactic.h"

namespace sinew::gpu {

/// The tactics that the tuner chose on one device, by Problem::key. Any thread may call it.
/// Each is an entry of its own in the cache, so that no process can undo what another has saved.
class TuningTable {
 public:
  struct Entry {
    Tactic tactic;
    /// False if the search ran out of time.
    bool is_complete = false;
  };

  TuningTable(const DiskCache& cache, const Target& target);

  /// The cache is asked once for each key, so the answer changes only by `add`.
  std::optional<Entry> find(const std::string& key) const;
  /// Also saves it.
  void add(const std::string& key, const Entry& entry);

  /// Has executables take up what was added, at their next inference.
  void announce() { ++revision_; }
  uint64_t revision() const { return revision_; }

 private:
  std::string name_of(const std::string& key, bool is_complete) const;
  std::optional<Entry> load(const std::string& key) const;

  const DiskCache& cache_;
  /// Stands for the kernels and the limits, since timings hold only for those that they were taken with.
  std::string conditions_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::optional<Entry>> entries_;
  std::atomic<uint64_t> revision_ = 0;
};

}  // namespace sinew::gpu
