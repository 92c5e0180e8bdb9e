#pragma once

#include <string>

#include "core/ops/graph.h"

namespace sinew::test {

/// A graph as the bytes of an ONNX model. Nodes are written as they are, so give them ONNX's meaning
/// for that opset: a Conv here is channels-first. An operator `DOMAIN.Name` goes in that domain. Inputs
/// may have free sides. An output is declared with its value's type, and without a shape if that has rank 0.
std::string encode_onnx(const Graph& graph, int opset = 13);
void write_onnx(const std::string& path, const Graph& graph, int opset = 13);

}  // namespace sinew::test
