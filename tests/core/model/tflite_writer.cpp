#include "tests/core/model/tflite_writer.h"

#include <flatbuffers/idl.h>

#include "core/base/file.h"
#include "core/model/read.h"

namespace sinew::test {

int TfliteWriter::tensor(const std::string& name, const Shape& shape, const std::string& type,
                         const std::string& fields) {
  tensors_.push_back(
      concat("{name: '", name, "', shape: [", join(shape), "], type: ", type, ", ", fields, "}"));
  return static_cast<int>(tensors_.size() - 1);
}

int TfliteWriter::input(const std::string& name, const Shape& shape, const std::string& type,
                        const std::string& fields) {
  return inputs_.emplace_back(tensor(name, shape, type, fields));
}

int TfliteWriter::output(const std::string& name, const Shape& shape, const std::string& type,
                         const std::string& fields) {
  return outputs_.emplace_back(tensor(name, shape, type, fields));
}

int TfliteWriter::constant(const Tensor& numbers, const Shape& shape, const std::string& fields,
                           std::string type) {
  const std::vector<int> bytes(numbers.data<uint8_t>(), numbers.data<uint8_t>() + numbers.bytes());
  buffers_.push_back(concat("{data: [", join(bytes), "]}"));
  if (type.empty()) type = concat(numbers.dtype());
  for (char& letter : type) letter = std::toupper(letter);
  return tensor("", shape, type, concat("buffer: ", buffers_.size() - 1, ", ", fields));
}

void TfliteWriter::op(const std::string& name, const std::vector<int>& inputs,
                      const std::vector<int>& outputs, const std::string& options_type,
                      const std::string& options) {
  const bool is_custom = std::islower(name.back());
  std::string fields = is_custom ? concat("custom_options: [", options, "]") : "";
  if (!options_type.empty()) fields = concat("options_type: ", options_type, ", options: {", options, "}");
  operators_.push_back(concat("{code: ", codes_.size(), ", inputs: [", join(inputs), "], outputs: [",
                              join(outputs), "], ", fields, "}"));
  codes_.push_back(is_custom ? concat("{builtin: CUSTOM, custom: '", name, "'}")
                             : concat("{builtin: ", name, "}"));
}

std::string TfliteWriter::bytes() const {
  const std::vector<std::byte> schema = read_file(SINEW_SOURCE_FOLDER "/core/model/tflite/schema.fbs");
  const std::string text =
      concat(std::string(reinterpret_cast<const char*>(schema.data()), schema.size()),
             "{version: 3, codes: [", join(codes_), "], buffers: [", join(buffers_),
             "], subgraphs: [{tensors: [", join(tensors_), "], inputs: [", join(inputs_), "], outputs: [",
             join(outputs_), "], operators: [", join(operators_), "]}]}");
  flatbuffers::Parser parser;
  if (!parser.Parse(text.c_str())) throw std::logic_error(parser.error_);
  return {reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()), parser.builder_.GetSize()};
}

std::shared_ptr<const Graph> TfliteWriter::load() const {
  return std::make_shared<Graph>(read_model(FileBytes::copy_of(bytes()), "model.tflite"));
}

}  // namespace sinew::test
