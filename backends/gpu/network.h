#pragma once

#include "backends/gpu/task.h"

namespace sinew::gpu {

/// A lowered plan with its memory on a device. It makes the tasks of an inference.
class Network {
 public:
  Network(Context& context, const Plan& plan, Precision precision, const WideValues& wide);

  const LoweredPlan& lowered() const { return lowered_; }
  size_t arena_bytes() const { return activation_bytes_ + results_.bytes; }
  size_t weight_bytes() const { return weight_bytes_; }

  /// The steps between the imports and the exports.
  const std::vector<Task>& body() const { return body_; }
  /// Null if the network has no activations.
  const std::shared_ptr<Arena>& arena() const { return arena_; }
  size_t activation_bytes() const { return activation_bytes_; }
  /// Tasks that were made before still name the earlier arena.
  void move_to(std::shared_ptr<Arena> arena);
  /// Takes up what the tuner has found since the last call. True if the body has changed.
  bool retune();

  /// Whether anything in it is in halves.
  bool can_overflow() const { return overflows_ != nullptr; }
  /// The inputs and nodes whose numbers have neared the limit of halves in any inference so far, in order.
  std::vector<ValueId> overflowed() const;

  /// The bindings here need no alignment.
  Task import_task(size_t input, const Binding& from) const;
  /// Writes the exports from `first` to before `last`, one after another.
  Task export_task(size_t first, size_t last, const Binding& to) const;
  /// Where an export starts when all are written together, in bytes. One past the last is the total.
  size_t export_offset(size_t index) const { return export_starts_[index] * sizeof(float); }

 private:
  void check_sizes() const;
  void place_results();
  void place_activations();
  void place_constants();
  void place_overflows();
  /// The word that a step sets. Those of the imports come first.
  Binding overflow_word(size_t index) const;
  void make_body();
  Task body_task(size_t index, Tactic& tactic) const;
  Binding aligned(const Binding& range) const;

  Context& context_;
  LoweredPlan lowered_;
  std::vector<Value> inputs_;
  /// For each import, and then each step, the value that it makes.
  std::vector<ValueId> makes_;
  std::shared_ptr<Buffer> overflows_;
  /// One for each block that is used.
  std::vector<Binding> bindings_;
  std::shared_ptr<Arena> arena_;
  size_t activation_bytes_ = 0;
  /// The blocks that lie in it.
  std::vector<BlockId> activations_;
  /// The exported blocks share a buffer, so that one dispatch reads them all.
  Binding results_;
  BlockId export_table_ = -1;
  std::vector<int64_t> export_starts_{0};
  size_t weight_bytes_ = 0;

  std::vector<Task> body_;
  std::vector<Tactic> tactics_;
  uint64_t tuning_revision_ = 0;
};

}  // namespace sinew::gpu
