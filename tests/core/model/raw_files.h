#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Files put together field by field, so that a test can write what no exporter would.

namespace sinew::test {

/// One field of a protobuf message. Fields that are joined make a message.
std::string field(int number, const std::string& bytes);
std::string field(int number, int64_t integer);

/// Each of these is a field of an ONNX graph.
std::string onnx_node(const std::string& op, const std::vector<std::string>& inputs,
                      const std::string& output, const std::string& more = "");
std::string onnx_weights(const std::string& name, int element_type, const std::vector<int64_t>& sides,
                         const std::string& data);
std::string onnx_input(const std::string& name, int element_type, const std::vector<int64_t>& sides);
std::string onnx_output(const std::string& name);

/// For the `data` of weights.
std::string onnx_external_data(const std::string& location, size_t offset = 0);
/// For the `more` of an If.
std::string onnx_branches(const std::string& then_graph, const std::string& else_graph);
std::string onnx_model(const std::string& graph, int opset = 15);
/// A model of `depth` graphs, each but the first a branch of an If. Its output is its input.
std::string nested_onnx_model(int depth);

struct ZipMember {
  std::string name;
  std::string content;
  bool is_deflated = false;
  /// By default, the true one.
  std::optional<size_t> stated_size;
};

/// A wide archive has ZIP64's records, as PyTorch's do.
std::string zip_archive(const std::vector<ZipMember>& members, bool is_wide = false);

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     bool is_column_major = false, int version = 1);

}  // namespace sinew::test
