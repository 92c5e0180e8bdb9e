#pragma once

#include "backends/gpu/context.h"

namespace sinew::gpu {

/// A step that is ready to record.
struct Task {
  std::string name;
  std::string kernel;
  int64_t multiply_adds = 0;
  /// As Problem::work.
  double work = 0;
  /// A dispatch's groups are set as it is cut into slices.
  Command command;
  int64_t groups = 1;
};

Task make_task(Context& context, const Problem& problem, const Tactic& tactic, std::vector<Binding> bindings);

/// What one submission runs.
struct Slice {
  std::vector<Command> commands;
  /// The task that each command is, or is a part of.
  std::vector<size_t> tasks;
};

/// Fills each slice up to the budget, cutting up any task that alone is over it. The costs and the budget are
/// in any one unit. With no costs, there is one slice.
std::vector<Slice> cut_into_slices(std::span<const Task> tasks, const Limits& limits,
                                   std::span<const double> costs = {}, double budget = 1);

}  // namespace sinew::gpu
