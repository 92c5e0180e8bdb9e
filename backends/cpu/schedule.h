#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/base/step.h"

namespace sinew::cpu {

/// A reshape or a view of some channels, which costs nothing: the value lies in its source's memory.
struct Alias {
  ValueId value;
  ValueId source;
  size_t byte_offset = 0;
};

struct Schedule {
  std::vector<std::unique_ptr<Step>> steps;
  /// A source that is itself an alias comes earlier. No output of the graph is an alias.
  std::vector<Alias> aliases;
};

/// Chooses kernels for a graph from `rewrite_for_cpu`, and joins nodes into steps.
Schedule schedule(const Target& target, const Graph& graph);

}  // namespace sinew::cpu
