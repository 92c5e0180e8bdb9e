#pragma once

#include "backends/gpu/task.h"

namespace sinew::gpu {

/// A lowered plan with its memory on a device. It makes the tasks of an inference.
class Network {
 public:
  Network(Context& context, const Plan& plan);

  const LoweredPlan& lowered() const { return lowered_; }
  size_t arena_bytes() const { return arena_bytes_; }
  size_t weight_bytes() const { return weight_bytes_; }

  /// The steps between the imports and the exports.
  const std::vector<Task>& body() const { return body_; }
  /// Takes up what the tuner has found since the last call. True if the body has changed.
  bool retune();

  /// The bindings here need no alignment.
  Task import_task(size_t input, const Binding& from) const;
  /// Writes the exports from `first` to before `last`, one after another.
  Task export_task(size_t first, size_t last, const Binding& to) const;
  /// Where an export starts when all are written together, in bytes. One past the last is the total.
  size_t export_offset(size_t index) const { return export_starts_[index] * sizeof(float); }

 private:
  void place_results();
  void place_activations();
  void place_constants();
  Binding aligned(const Binding& range) const;

  Context& context_;
  LoweredPlan lowered_;
  std::vector<Value> inputs_;
  /// One for each block that is used.
  std::vector<Binding> bindings_;
  /// The exported blocks share a buffer, so that one dispatch reads them all.
  Binding results_;
  Binding export_table_;
  std::vector<int64_t> export_starts_{0};
  size_t arena_bytes_ = 0;
  size_t weight_bytes_ = 0;

  std::vector<Task> body_;
  std::vector<Tactic> tactics_;
  std::optional<uint64_t> tuning_revision_;
};

}  // namespace sinew::gpu
