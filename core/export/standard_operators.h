#pragma once

#include <cstdint>

#include "core/ops/graph.h"

namespace sinew {

/// Rewrites the nodes as ONNX defines them, in the oldest opset from 13 on that can state them all, and
/// returns that opset. Vendors' compilers lag years behind ONNX. The graph must be channels-first already,
/// and its values need their element types and ranks.
int64_t use_standard_operators(Graph& graph);

}  // namespace sinew
