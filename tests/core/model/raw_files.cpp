#include "tests/core/model/raw_files.h"

#include <zlib.h>

#include <protozero/pbf_writer.hpp>

namespace sinew::test {
namespace {

using namespace std::string_literals;

std::string little_endian(size_t number, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i, number >>= 8) bytes += static_cast<char>(number);
  return bytes;
}

std::string deflated(const std::string& content) {
  uLongf size = compressBound(content.size());
  std::string packed(size, 0);
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(content.data()),
           content.size());
  // Without zlib's own header and checksum.
  return packed.substr(2, size - 6);
}

std::string wide_end(size_t entries, size_t directory_size, size_t directory_offset) {
  return "PK\6\6" + little_endian(44, 8) + little_endian(45 * 0x10001, 12) + little_endian(entries, 8) +
         little_endian(entries, 8) + little_endian(directory_size, 8) + little_endian(directory_offset, 8) +
         "PK\6\7\0\0\0\0"s + little_endian(directory_offset + directory_size, 8) + little_endian(1, 4);
}

}  // namespace

std::string field(int number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes);
  return message;
}

std::string field(int number, int64_t integer) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, integer);
  return message;
}

std::string onnx_node(const std::string& op, const std::vector<std::string>& inputs,
                      const std::string& output, const std::string& more) {
  std::string node;
  for (const std::string& input : inputs) node += field(1, input);
  return field(1, node + field(2, output) + field(4, op) + more);
}

std::string onnx_weights(const std::string& name, int element_type, const std::vector<int64_t>& sides,
                         const std::string& data) {
  std::string tensor;
  for (const int64_t side : sides) tensor += field(1, side);
  return field(5, tensor + field(2, element_type) + field(8, name) + data);
}

std::string onnx_input(const std::string& name, int element_type, const std::vector<int64_t>& sides) {
  std::string shape;
  for (const int64_t side : sides) shape += field(1, field(1, side));
  return field(11, field(1, name) + field(2, field(1, field(1, element_type) + field(2, shape))));
}

std::string onnx_output(const std::string& name) { return field(12, field(1, name)); }

std::string onnx_external_data(const std::string& location, size_t offset) {
  return field(13, field(1, "location") + field(2, location)) +
         field(13, field(1, "offset") + field(2, std::to_string(offset))) + field(14, 1);
}

std::string onnx_branches(const std::string& then_graph, const std::string& else_graph) {
  return field(5, field(1, "then_branch") + field(6, then_graph)) +
         field(5, field(1, "else_branch") + field(6, else_graph));
}

std::string onnx_model(const std::string& graph, int opset) {
  return field(1, 8) + field(7, graph) + field(8, field(2, opset));
}

std::string nested_onnx_model(int depth) {
  const std::string plain = onnx_node("Identity", {"x"}, "y") + onnx_output("y");
  std::string graph = plain;
  for (int level = 1; level < depth; ++level)
    graph = onnx_node("If", {"yes"}, "y", onnx_branches(graph, plain)) + onnx_output("y");
  return onnx_model(onnx_input("x", 1, {1}) + onnx_weights("yes", 9, {}, field(5, 1)) + graph);
}

std::string zip_archive(const std::vector<ZipMember>& members, bool is_wide) {
  std::string body;
  std::string directory;
  for (const auto& [name, content, is_deflated, stated_size] : members) {
    const std::string data = is_deflated ? deflated(content) : content;
    const size_t size = stated_size.value_or(content.size());
    const uLong checksum = crc32(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    const std::string extra =
        is_wide ? "\1\0\x10\0"s + little_endian(size, 8) + little_endian(data.size(), 8) : "";
    const std::string fields =
        little_endian(20, 4) + little_endian(is_deflated ? 8 : 0, 6) + little_endian(checksum, 4) +
        little_endian(is_wide ? SIZE_MAX : data.size(), 4) + little_endian(is_wide ? SIZE_MAX : size, 4) +
        little_endian(name.size(), 2) + little_endian(extra.size(), 2);
    directory += "PK\1\2\0\0"s + fields + std::string(10, 0) + little_endian(body.size(), 4) + name + extra;
    body += "PK\3\4" + fields + name + extra + data;
  }
  return body + directory + (is_wide ? wide_end(members.size(), directory.size(), body.size()) : "") +
         "PK\5\6\0\0\0\0"s + little_endian(members.size() * 0x10001, 4) + little_endian(directory.size(), 4) +
         little_endian(body.size(), 6);
}

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     bool is_column_major, int version) {
  const std::string header = "{'descr': '" + type +
                             "', 'fortran_order': " + (is_column_major ? "True" : "False") +
                             (shape.empty() ? "" : ", 'shape': " + shape) + ", }\n";
  return "\x93NUMPY" + little_endian(version, 2) + little_endian(header.size(), version == 1 ? 2 : 4) +
         header + data;
}

}  // namespace sinew::test
