#pragma once

#include "core/model/graph.h"

namespace sinew {

/// Constants of up to this many elements are computed once and held. Larger ones stay recipes.
inline constexpr int64_t kMostEagerElements = 64;

/// Holds a small tensor under a key made from its contents.
std::shared_ptr<const Constant> constant_by_content(const Tensor& tensor);

/// What the node gives as output `index`, computed at each load. Its inputs must be constants and its
/// outputs must have their types. The key is made from the node and its inputs' keys.
std::shared_ptr<const Constant> constant_by_recipe(const Graph& graph, const Node& node, size_t index);

}  // namespace sinew
