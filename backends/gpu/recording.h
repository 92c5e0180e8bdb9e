#pragma once

#include "backends/gpu/task.h"

namespace sinew::gpu {

/// Where a tensor lies: on the device, or with no buffer on the host.
struct Place {
  const Buffer* buffer = nullptr;
  size_t offset = 0;

  bool operator==(const Place&) const = default;
};

/// Tasks as command lists, one for each slice.
struct Recording {
  Recording(Context& context, std::vector<Task> tasks, ListUse use, std::span<const double> costs = {},
            double budget = 1);

  /// Adds the times of a slice that has just run to those of its tasks. Without timestamps, they share the
  /// slice's time by their work.
  void add_times(size_t slice, const Scheduler::Times& times, Clock::time_point start,
                 std::vector<StepTime>& steps) const;

  std::vector<Task> tasks;
  ListUse use;
  std::vector<Slice> slices;
  std::vector<std::unique_ptr<CommandList>> lists;
};

/// Recordings by the places of the tensors that they name. Tensors come from pools, so the same few return.
class RecordingCache {
 public:
  /// Allocates nothing.
  Recording* find(std::span<const Place> key);
  /// The recording is dropped some time after a storage of those tensors is gone.
  Recording& add(std::span<const Place> key, std::span<const Tensor> tensors, Recording recording);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::vector<Place> key;
    std::vector<std::weak_ptr<Storage>> storages;
    std::unique_ptr<Recording> recording;
  };

  std::vector<Entry> entries_;
};

}  // namespace sinew::gpu
