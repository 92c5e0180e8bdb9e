#pragma once

#include "core/ops/graph.h"

namespace sinew::onnx {

/// Adds to the graph what computes an ONNX node of that opset in Sinew's operators.
void lower(Graph& graph, Node node, int64_t opset);

}  // namespace sinew::onnx
