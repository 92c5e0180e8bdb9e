#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/reading/quota.h"

// The parts of onnx.proto that Sinew reads. Every string_view points into the file.

namespace sinew::onnx {

/// What a tensor, input or output is declared to be.
struct Declaration {
  std::string_view name;
  TensorType type;
  /// If not empty, what it is that Sinew cannot hold, such as "bfloat16".
  std::string unsupported;
};

struct ExternalData {
  std::string_view location;
  /// In decimal.
  std::optional<std::string_view> offset;
  std::optional<std::string_view> length;
};

struct TensorProto : Declaration {
  /// The elements are in one of these: another file, one run of bytes, or fields for `gather_elements`.
  std::optional<ExternalData> external;
  std::optional<std::string_view> only_run;
  std::string_view message;
};

struct NodeProto {
  std::string_view op;
  std::string_view domain;
  std::string_view name;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  Attributes attributes;
  std::map<std::string_view, TensorProto> tensors;
  /// Parsed only on demand, so that nesting costs no stack here.
  std::map<std::string_view, std::string_view> graphs;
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
ModelProto parse_model(std::string_view bytes, Quotas& quotas);
GraphProto parse_graph(std::string_view bytes, Quotas& quotas);
TensorProto parse_tensor(std::string_view bytes);

/// The tensors of the graphs round a node that its subgraphs read, as the body of a Loop may. They are not
/// among its inputs.
std::vector<std::string_view> captured_names(const NodeProto& node, Quotas& quotas);

/// Joins the elements of a tensor that are listed as numbers, or in several runs of bytes. Throws unless
/// they are as many as its type needs.
Tensor gather_elements(const TensorProto& proto);

}  // namespace sinew::onnx
