#include "tests/support/onnx_writer.h"

#include <protozero/pbf_writer.hpp>

#include "core/base/file.h"
#include "core/model/onnx/writer.h"
#include "core/ops/element_type.h"

namespace sinew::test {
namespace {

using protozero::pbf_writer;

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

void add_graph(pbf_writer& model, const Graph& graph) {
  pbf_writer message(model, 7);
  for (const Node& node : graph.nodes) message.add_message(1, onnx::encode_node(graph, node));
  message.add_string(2, "test");
  for (const Value& value : graph.values)
    if (value.constant) message.add_message(5, onnx::encode_tensor(value.name, value.constant->load()));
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
