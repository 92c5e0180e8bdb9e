#include "core/model/onnx/proto.h"

#include <protozero/pbf_reader.hpp>

#include "core/model/onnx/element_type.h"

namespace sinew::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

/// One field of a message. protozero only asserts that a field has the wire type asked for, so this checks.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : number(reader.tag()), wire_(reader.wire_type()) {
    if (wire_ == Wire::varint) {
      integer_ = reader.get_int64();
    } else if (wire_ == Wire::length_delimited) {
      const protozero::data_view view = reader.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      const char* start = reader.data().data();
      reader.skip();
      bytes_ = {start, reader.data().data()};
    }
  }

  int64_t integer() const {
    require(wire_ == Wire::varint);
    return integer_;
  }

  /// A string, a message, or the bytes of floats, packed or single.
  std::string_view bytes() const {
    require(wire_ != Wire::varint);
    return bytes_;
  }

  std::string text() const { return std::string(bytes()); }

  void append_to(Ints& list) const {
    if (wire_ == Wire::varint) return list.push_back(integer_);
    const char* end = bytes_.data() + bytes_.size();
    for (const char* at = bytes_.data(); at < end;)
      list.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
  }

  void append_to(Floats& list) const {
    require(bytes().size() % sizeof(float) == 0);
    for (size_t at = 0; at < bytes_.size(); at += sizeof(float))
      std::memcpy(&list.emplace_back(), bytes_.data() + at, sizeof(float));
  }

  const uint32_t number;

 private:
  static void require(bool condition) {
    if (!condition) throw protozero::unknown_pbf_wire_type_exception();
  }

  Wire wire_;
  int64_t integer_ = 0;
  std::string_view bytes_;
};

void for_each_field(std::string_view message, const std::function<void(const Field&)>& visit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) visit(Field(reader));
  } catch (const protozero::end_of_buffer_exception&) {
    fail("the file is truncated, or is not an ONNX model");
  } catch (const protozero::exception&) {
    fail("the file is damaged, or is not an ONNX model");
  }
}

void add_entry(std::map<std::string, std::string>& map, std::string_view entry) {
  std::string key;
  std::string value;
  for_each_field(entry, [&](const Field& field) {
    if (field.number == 1) key = field.text();
    if (field.number == 2) value = field.text();
  });
  map[key] = value;
}

void declare(Declaration& declaration, int64_t element_type, const Ints& sides) {
  if (const std::optional<DType> dtype = dtype_from_onnx(element_type); !dtype) {
    declaration.unsupported = onnx_element_name(element_type);
  } else if (sides.size() > Shape::kMaxRank) {
    declaration.unsupported = concat(sides.size(), "-dimensional");
  } else {
    declaration.type = {*dtype, Shape(sides)};
  }
}

int64_t parse_side(std::string_view dimension) {
  int64_t side = kFreeSide;
  for_each_field(dimension, [&](const Field& field) {
    // Some exporters write 0 or -1 for a free side.
    if (field.number == 1 && field.integer() > 0) side = field.integer();
  });
  return side;
}

void parse_tensor_type(std::string_view bytes, Declaration& declaration) {
  int64_t element_type = 0;
  Ints sides;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) element_type = field.integer();
    if (field.number != 2) return;
    for_each_field(field.bytes(), [&](const Field& dimension) {
      if (dimension.number == 1) sides.push_back(parse_side(dimension.bytes()));
    });
  });
  declare(declaration, element_type, sides);
}

Declaration parse_value_info(std::string_view bytes) {
  Declaration declaration;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) declaration.name = field.text();
    if (field.number != 2) return;
    for_each_field(field.bytes(), [&](const Field& kind) {
      if (kind.number == 1) parse_tensor_type(kind.bytes(), declaration);
      if (kind.number == 4) declaration.unsupported = "sequence";
      if (kind.number == 5) declaration.unsupported = "map";
      if (kind.number == 8) declaration.unsupported = "sparse";
      if (kind.number == 9) declaration.unsupported = "optional";
    });
  });
  return declaration;
}

TensorProto parse_sparse_tensor(std::string_view bytes) {
  TensorProto tensor;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) tensor.name = parse_tensor(field.bytes()).name;
  });
  tensor.unsupported = "sparse";
  return tensor;
}

void parse_attribute(std::string_view bytes, NodeProto& node) {
  std::string name;
  int64_t type = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) name = field.text();
    if (field.number == 20) type = field.integer();
  });
  Floats single;
  Floats floats;
  Ints ints;
  // Writers may leave out a value that is zero or empty.
  if (type == 2) node.attributes[name] = int64_t{0};
  if (type == 3) node.attributes[name] = std::string();
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 2) field.append_to(single);
    if (field.number == 3 && (type == 0 || type == 2)) node.attributes[name] = field.integer();
    if (field.number == 4 && (type == 0 || type == 3)) node.attributes[name] = field.text();
    if (field.number == 5) node.tensors[name] = parse_tensor(field.bytes());
    if (field.number == 6) node.graphs[name] = field.bytes();
    if (field.number == 7) field.append_to(floats);
    if (field.number == 8) field.append_to(ints);
    if (field.number == 22) node.tensors[name] = parse_sparse_tensor(field.bytes());
  });
  if (type == 1 || (type == 0 && !single.empty())) node.attributes[name] = single.empty() ? 0 : single.back();
  if (type == 6 || !floats.empty()) node.attributes[name] = floats;
  if (type == 7 || !ints.empty()) node.attributes[name] = ints;
}

NodeProto parse_node(std::string_view bytes) {
  NodeProto node;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) node.inputs.push_back(field.text());
    if (field.number == 2) node.outputs.push_back(field.text());
    if (field.number == 3) node.name = field.text();
    if (field.number == 4) node.op = field.text();
    if (field.number == 5) parse_attribute(field.bytes(), node);
    if (field.number == 7) node.domain = field.text();
  });
  return node;
}

void parse_opset(std::string_view bytes, ModelProto& model) {
  std::string_view domain;
  int64_t version = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) domain = field.bytes();
    if (field.number == 2) version = field.integer();
  });
  if (is_standard_domain(domain)) model.opset = version;
}

}  // namespace

TensorProto parse_tensor(std::string_view bytes) {
  TensorProto tensor;
  int64_t element_type = 0;
  Ints sides;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) field.append_to(sides);
    if (field.number == 2) element_type = field.integer();
    // float_data, raw_data and double_data
    if (field.number == 4 || field.number == 9 || field.number == 10) tensor.runs.push_back(field.bytes());
    // int32_data, int64_data and uint64_data
    if (field.number == 5 || field.number == 7 || field.number == 11) field.append_to(tensor.numbers);
    if (field.number == 8) tensor.name = field.text();
    if (field.number == 13) add_entry(tensor.external, field.bytes());
  });
  declare(tensor, element_type, sides);
  return tensor;
}

GraphProto parse_graph(std::string_view bytes) {
  GraphProto graph;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) graph.nodes.push_back(parse_node(field.bytes()));
    if (field.number == 5) graph.initializers.push_back(parse_tensor(field.bytes()));
    if (field.number == 11) graph.inputs.push_back(parse_value_info(field.bytes()));
    if (field.number == 12) graph.outputs.push_back(parse_value_info(field.bytes()));
    if (field.number == 15) graph.initializers.push_back(parse_sparse_tensor(field.bytes()));
  });
  return graph;
}

ModelProto parse_model(std::string_view bytes) {
  ModelProto model;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 7) model.graph = field.bytes();
    if (field.number == 8) parse_opset(field.bytes(), model);
    if (field.number == 14) add_entry(model.metadata, field.bytes());
  });
  return model;
}

}  // namespace sinew::onnx
