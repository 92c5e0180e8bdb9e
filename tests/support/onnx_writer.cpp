#include "tests/support/onnx_writer.h"

#include <protozero/pbf_writer.hpp>

#include "core/base/file.h"
#include "core/ops/element_type.h"

namespace sinew::test {
namespace {

using protozero::pbf_writer;

std::string encode_tensor(const std::string& name, const Tensor& tensor) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const int64_t side : tensor.shape()) message.add_int64(1, side);
  message.add_int64(2, onnx_element_type(tensor.dtype()));
  message.add_string(8, name);
  message.add_bytes(9, tensor.data<char>(), tensor.bytes());
  return bytes;
}

void add_value_info(pbf_writer& graph, int field, const Value& value, bool with_shape) {
  std::string sides;
  for (const int64_t side : value.type.shape) {
    pbf_writer shape(sides);
    pbf_writer dimension(shape, 1);
    side == kFreeSide ? dimension.add_string(2, "free") : dimension.add_int64(1, side);
  }
  pbf_writer info(graph, field);
  info.add_string(1, value.name);
  pbf_writer type(info, 2);
  pbf_writer tensor(type, 1);
  tensor.add_int64(1, onnx_element_type(value.type.dtype));
  if (with_shape) tensor.add_message(2, sides);
}

void add_attribute(pbf_writer& node, const std::string& name, const Attribute& value) {
  // ONNX's numbers for the alternatives of Attribute.
  constexpr std::array kTypes{2, 1, 3, 7, 6, 4};
  pbf_writer attribute(node, 5);
  attribute.add_string(1, name);
  if (const auto* real = std::get_if<float>(&value)) attribute.add_float(2, *real);
  if (const auto* integer = std::get_if<int64_t>(&value)) attribute.add_int64(3, *integer);
  if (const auto* text = std::get_if<std::string>(&value)) attribute.add_string(4, *text);
  if (const auto* tensor = std::get_if<Tensor>(&value)) attribute.add_message(5, encode_tensor("", *tensor));
  if (const auto* list = std::get_if<Floats>(&value))
    attribute.add_packed_float(7, list->begin(), list->end());
  if (const auto* list = std::get_if<Ints>(&value)) attribute.add_packed_int64(8, list->begin(), list->end());
  attribute.add_int32(20, kTypes[value.index()]);
}

void add_node(pbf_writer& message, const Graph& graph, const Node& node) {
  pbf_writer entry(message, 1);
  for (const ValueId id : node.inputs) entry.add_string(1, id == kAbsent ? "" : graph.values[id].name);
  for (const ValueId id : node.outputs) entry.add_string(2, id == kAbsent ? "" : graph.values[id].name);
  entry.add_string(3, node.name);
  const size_t dot = node.op.rfind('.');
  entry.add_string(4, node.op.substr(dot + 1));
  for (const auto& [name, value] : node.attributes) add_attribute(entry, name, value);
  if (dot != std::string::npos) entry.add_string(7, node.op.substr(0, dot));
}

void add_graph(pbf_writer& model, const Graph& graph) {
  pbf_writer message(model, 7);
  for (const Node& node : graph.nodes) add_node(message, graph, node);
  message.add_string(2, "test");
  for (const Value& value : graph.values)
    if (value.constant) message.add_message(5, encode_tensor(value.name, value.constant->load()));
  for (const ValueId id : graph.inputs) add_value_info(message, 11, graph.values[id], true);
  for (const ValueId id : graph.outputs)
    add_value_info(message, 12, graph.values[id], graph.values[id].type.shape.rank() > 0);
}

}  // namespace

std::string encode_onnx(const Graph& graph, int opset) {
  constexpr int kIrVersion = 8;
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(1, kIrVersion);
  add_graph(model, graph);
  pbf_writer(model, 8).add_int64(2, opset);
  for (const auto& [key, value] : graph.metadata) {
    pbf_writer entry(model, 14);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  return bytes;
}

void write_onnx(const std::string& path, const Graph& graph, int opset) {
  write_file_atomically(path, encode_onnx(graph, opset));
}

}  // namespace sinew::test
