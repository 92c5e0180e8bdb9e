#pragma once

#include <string>
#include <vector>

#include "core/ops/graph.h"

namespace sinew {

/// The part of the model that makes these tensors, or with none its own outputs. Throws if it has too many
/// nodes, or a tensor that is not made exactly once before it is used.
Graph prune(const Graph& model, const std::vector<std::string>& outputs);

/// The inputs that `prune` would keep.
std::vector<ValueId> inputs_behind(const Graph& model, const std::vector<std::string>& outputs);

/// Drops the nodes that no output depends on.
void remove_unused_nodes(Graph& graph);

/// Drops the values that no node or list of the graph refers to, and gives the rest different names.
void remove_unused_values(Graph& graph);

}  // namespace sinew
