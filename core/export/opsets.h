#pragma once

#include <cstdint>

#include "core/ops/graph.h"

namespace sinew {

/// Finds the oldest opset from `least` on that has all the graph's operators and attributes, and gives the
/// nodes the attributes of that opset. They come in the form of the newest.
int64_t fit_to_opset(Graph& graph, int64_t least);

}  // namespace sinew
