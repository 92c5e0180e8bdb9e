#pragma once

#include <atomic>
#include <mutex>

#include "backends/gpu/disk_cache.h"
#include "backends/gpu/tactic.h"

namespace sinew::gpu {

/// The tactics that the tuner chose on one device, by Problem::key. Any thread may call it.
class TuningTable {
 public:
  struct Entry {
    Tactic tactic;
    /// False if the search ran out of time.
    bool is_complete = false;
  };
  using Entries = std::map<std::string, Entry>;

  TuningTable(DiskCache cache, const Target& target);

  std::optional<Entry> find(const std::string& key) const;
  /// Also saves them, beside what other processes have saved meanwhile.
  void add(const Entries& entries);
  /// Grows with each `add`.
  uint64_t revision() const { return revision_; }

 private:
  Entries load() const;

  DiskCache cache_;
  std::string file_;
  mutable std::mutex mutex_;
  Entries entries_;
  std::atomic<uint64_t> revision_ = 0;
};

}  // namespace sinew::gpu
