#pragma once

#include "core/ops/graph.h"

// A batch gives each item a block of its own along the first axis of every computed tensor. These say whether
// a node can take a batch of another size.

namespace sinew {

/// Whether each item's block of the outputs comes from that item's block of the inputs alone, in the same way
/// for all. The caller must still check the types that the node gives at the new size.
bool keeps_items_apart(const Graph& graph, const Node& node);

/// The input that spells out the output's shape (`Traits::shape_input`), with a new first side. Empty if the
/// node has no such input, or it does not mention that side.
Ints shape_with_first_side(const Graph& graph, const Node& node, int64_t side);

/// Whether the node is valid with the inputs that it has, and gives outputs of these types.
bool gives_types(const Graph& graph, const Node& node, const std::vector<TensorType>& types);

}  // namespace sinew
