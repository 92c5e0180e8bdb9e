#pragma once

#include "core/compile/rewriter.h"

// QDQ is ONNX's way to state quantisation: operators compute in float, between a DequantizeLinear of each
// input and a QuantizeLinear of each output. A compiler turns each such group into an integer operator.

namespace sinew {

/// Folding turns the quantised weights of an ONNX model into floats. This notes their grids again, in a graph
/// that was just pruned from `model` and folded.
void note_folded_grids(const Graph& model, Graph& graph, Rewriter& rewriter);

/// Stores each constant that has a grid as integers, and takes each computed value that has one through it.
void insert_qdq(Graph& graph);

}  // namespace sinew
