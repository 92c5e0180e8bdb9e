#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/graph.h"

// The parts of onnx.proto that Sinew reads. Every string_view points into the file.

namespace sinew::onnx {

/// What a tensor, input or output is declared to be.
struct Declaration {
  std::string name;
  TensorType type;
  /// If not empty, what it is that Sinew cannot hold, such as "bfloat16".
  std::string unsupported;
};

struct TensorProto : Declaration {
  /// The elements are in one of these: runs of bytes, a number each, or another file.
  std::vector<std::string_view> runs;
  Ints numbers;
  std::map<std::string, std::string> external;
};

struct NodeProto {
  std::string op;
  std::string domain;
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  std::map<std::string, TensorProto> tensors;
  /// Parsed only on demand, so that nesting costs no stack here.
  std::map<std::string, std::string_view> graphs;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
};

struct ModelProto {
  std::optional<std::string_view> graph;
  /// Of the standard operators. 0 if the model has none.
  int64_t opset = 0;
  std::map<std::string, std::string> metadata;
};

inline bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// Each throws an Error on bytes that are not such a message.
ModelProto parse_model(std::string_view bytes);
GraphProto parse_graph(std::string_view bytes);
TensorProto parse_tensor(std::string_view bytes);

}  // namespace sinew::onnx
