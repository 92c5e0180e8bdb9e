#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ops/graph.h"

// Writes the messages of onnx.proto. Nodes are written as they are, so they must have ONNX's own meaning: a
// Conv here is channels-first.

namespace sinew::onnx {

/// The producer that Sinew's files name. It is within their first bytes, before any line break.
inline constexpr std::string_view kProducer = "sinew export";

std::string encode_tensor(const std::string& name, const Tensor& tensor);
/// A free side is left without a size.
std::string encode_value_info(const Value& value);
/// An operator `DOMAIN.Name` goes in that domain.
std::string encode_node(const Graph& graph, const Node& node);

/// The first fields of a model, which name its producer.
std::string encode_producer();
/// Throws if a model of this size is more than protobuf can hold.
void require_encodable(size_t bytes);

/// The graph's values must all have different names, and so must its nodes.
std::string encode_model(const Graph& graph, int64_t opset);

}  // namespace sinew::onnx
