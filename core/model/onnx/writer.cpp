#include "core/model/onnx/writer.h"

#include <array>
#include <protozero/pbf_writer.hpp>
#include <variant>

#include "core/base/limits.h"
#include "core/ops/element_type.h"

namespace sinew::onnx {
namespace {

using protozero::pbf_writer;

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

/// The oldest version of the file format that came with this opset.
int64_t ir_version_for(int64_t opset) {
  // The first opset of each version, from version 8 on.
  constexpr std::array kFirstOpsets{15, 19, 21, 23, 24, 25};
  return 7 + std::ranges::count_if(kFirstOpsets, [&](int first) { return opset >= first; });
}

void add_graph(pbf_writer& model, const Graph& graph) {
  pbf_writer message(model, 7);
  for (const Node& node : graph.nodes) message.add_message(1, encode_node(graph, node));
  message.add_string(2, "main");
  for (const Value& value : graph.values)
    if (value.constant) message.add_message(5, encode_tensor(value.name, value.constant->load()));
  for (const ValueId id : graph.inputs) message.add_message(11, encode_value_info(graph.values[id]));
  for (const ValueId id : graph.outputs) message.add_message(12, encode_value_info(graph.values[id]));
}

}  // namespace

std::string encode_tensor(const std::string& name, const Tensor& tensor) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const int64_t side : tensor.shape()) message.add_int64(1, side);
  message.add_int64(2, onnx_element_type(tensor.dtype()));
  message.add_string(8, name);
  message.add_bytes(9, tensor.data<char>(), tensor.bytes());
  return bytes;
}

std::string encode_value_info(const Value& value) {
  // protozero drops a nested message that stays empty, which a free side and a scalar's shape both are.
  std::string shape;
  for (const int64_t side : value.type.shape) {
    std::string dimension;
    if (side != kFreeSide) pbf_writer(dimension).add_int64(1, side);
    pbf_writer(shape).add_message(1, dimension);
  }
  std::string bytes;
  {
    pbf_writer info(bytes);
    info.add_string(1, value.name);
    pbf_writer type(info, 2);
    pbf_writer tensor(type, 1);
    tensor.add_int64(1, onnx_element_type(value.type.dtype));
    tensor.add_message(2, shape);
  }
  return bytes;
}

std::string encode_node(const Graph& graph, const Node& node) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const ValueId id : node.inputs) message.add_string(1, id == kAbsent ? "" : graph.values[id].name);
  for (const ValueId id : node.outputs) message.add_string(2, id == kAbsent ? "" : graph.values[id].name);
  message.add_string(3, node.name);
  const size_t dot = node.op.rfind('.');
  message.add_string(4, node.op.substr(dot + 1));
  for (const auto& [name, value] : node.attributes) add_attribute(message, name, value);
  if (dot != std::string::npos) message.add_string(7, node.op.substr(0, dot));
  return bytes;
}

std::string encode_producer() {
  std::string bytes;
  pbf_writer model(bytes);
  model.add_string(2, std::string(kProducer));
  model.add_string(3, SINEW_VERSION);
  return bytes;
}

void require_encodable(size_t bytes) {
  if (bytes >= kMaxModelBytes) {
    fail(ErrorKind::Model, "as ONNX it takes ", bytes, " bytes, over the limit of ", kMaxModelBytes >> 30,
         " GiB for a model file");
  }
}

std::string encode_model(const Graph& graph, int64_t opset) {
  size_t weight_bytes = 0;
  for (const Value& value : graph.values) weight_bytes += value.constant ? value.type.bytes() : 0;
  require_encodable(weight_bytes);

  std::string bytes = encode_producer();
  pbf_writer model(bytes);
  model.add_int64(1, ir_version_for(opset));
  add_graph(model, graph);
  pbf_writer(model, 8).add_int64(2, opset);
  for (const auto& [key, value] : graph.metadata) {
    pbf_writer entry(model, 14);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  require_encodable(bytes.size());
  return bytes;
}

}  // namespace sinew::onnx
