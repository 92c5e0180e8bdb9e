#include "core/model/onnx/proto.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <unordered_set>

#include "core/model/onnx/field.h"
#include "core/ops/element_type.h"

namespace sinew::onnx {
namespace {

std::pair<std::string_view, std::string_view> parse_entry(std::string_view bytes) {
  std::pair<std::string_view, std::string_view> entry;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) entry.first = field.bytes();
    if (field.number == 2) entry.second = field.bytes();
  });
  return entry;
}

/// A tensor's type as a file states it, which may have any number of sides.
struct StatedType {
  int64_t element_type = 0;
  Shape shape;
  size_t rank = 0;

  void add_side(int64_t side) {
    if (++rank <= Shape::kMaxRank) shape.push_back(side);
  }

  void declare(Declaration& declaration) const {
    if (const std::optional<DType> dtype = dtype_from_onnx(element_type); !dtype) {
      declaration.unsupported = onnx_element_name(element_type);
    } else if (rank > Shape::kMaxRank) {
      declaration.unsupported = concat(rank, "-dimensional");
    } else {
      declaration.type = {*dtype, shape};
    }
  }
};

/// float_data, raw_data and double_data
bool is_run(const Field& field) { return field.number == 4 || field.number == 9 || field.number == 10; }
/// int32_data, int64_data and uint64_data
bool is_numbers(const Field& field) { return field.number == 5 || field.number == 7 || field.number == 11; }

int64_t parse_side(std::string_view dimension) {
  int64_t side = kFreeSide;
  for_each_field(dimension, [&](const Field& field) {
    // Some exporters write 0 or -1 for a free side.
    if (field.number == 1 && field.integer() > 0) side = field.integer();
  });
  return side;
}

void parse_tensor_type(std::string_view bytes, Declaration& declaration) {
  StatedType type;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) type.element_type = field.integer();
    if (field.number != 2) return;
    for_each_field(field.bytes(), [&](const Field& dimension) {
      if (dimension.number == 1) type.add_side(parse_side(dimension.bytes()));
    });
  });
  type.declare(declaration);
}

Declaration parse_value_info(std::string_view bytes) {
  Declaration declaration;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) declaration.name = field.bytes();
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

void parse_attribute(std::string_view bytes, NodeProto& node, Quotas& quotas) {
  enum Type { Unstated = 0, Real = 1, Integer = 2, Text = 3, Reals = 6, Integers = 7 };
  std::string_view name;
  int64_t type = Unstated;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) name = field.bytes();
    if (field.number == 2 || field.number == 7)
      quotas.list_entries.take(field.bytes().size() / sizeof(float));
    if (field.number == 8) quotas.list_entries.take(field.integer_count());
    if (field.number == 20) type = field.integer();
  });
  std::optional<Attribute> value;
  std::optional<TensorProto> tensor;
  std::optional<std::string_view> graph;
  Floats single;
  Floats floats;
  Ints ints;
  // Writers may leave out a value that is zero or empty.
  if (type == Integer) value = int64_t{0};
  if (type == Text) value = std::string();
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 2) field.append_to(single);
    if (field.number == 3 && (type == Unstated || type == Integer)) value = field.integer();
    if (field.number == 4 && (type == Unstated || type == Text)) value = std::string(field.bytes());
    if (field.number == 5) tensor = parse_tensor(field.bytes());
    if (field.number == 6) graph = field.bytes();
    if (field.number == 7) field.append_to(floats);
    if (field.number == 8) field.for_each_integer([&](int64_t number) { ints.push_back(number); });
    if (field.number == 22) tensor = parse_sparse_tensor(field.bytes());
  });
  if (type == Real || (type == Unstated && !single.empty())) value = single.empty() ? 0 : single.back();
  if (type == Reals || !floats.empty()) value = std::move(floats);
  if (type == Integers || !ints.empty()) value = std::move(ints);
  if (value) node.attributes[std::string(name)] = std::move(*value);
  if (tensor) node.tensors[name] = std::move(*tensor);
  if (graph) node.graphs[name] = *graph;
}

NodeProto parse_node(std::string_view bytes, Quotas& quotas) {
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1 || field.number == 2 || field.number == 5) quotas.list_entries.take(1);
    if (field.number == 2) quotas.tensors.take(1);
  });
  NodeProto node;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) node.inputs.push_back(field.bytes());
    if (field.number == 2) node.outputs.push_back(field.bytes());
    if (field.number == 3) node.name = field.bytes();
    if (field.number == 4) node.op = field.bytes();
    if (field.number == 5) parse_attribute(field.bytes(), node, quotas);
    if (field.number == 7) node.domain = field.bytes();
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

std::vector<std::string_view> captured_within(const NodeProto& owner, Quotas& quotas, size_t depth) {
  std::vector<std::string_view> captured;
  for (const auto& [attribute, bytes] : owner.graphs) {
    if (depth == kMaxNesting) fail("its graphs are nested over the limit of ", kMaxNesting, " deep");
    const GraphProto body = parse_graph(bytes, quotas);
    std::unordered_set<std::string_view> own{""};
    std::vector<std::string_view> read;
    for (const TensorProto& tensor : body.initializers) own.insert(tensor.name);
    for (const Declaration& input : body.inputs) own.insert(input.name);
    for (const Declaration& output : body.outputs) read.push_back(output.name);
    for (const NodeProto& node : body.nodes) {
      own.insert(node.outputs.begin(), node.outputs.end());
      std::ranges::copy(node.inputs, std::back_inserter(read));
      std::ranges::copy(captured_within(node, quotas, depth + 1), std::back_inserter(read));
    }
    for (const std::string_view name : read)
      if (own.insert(name).second) captured.push_back(name);
  }
  return captured;
}

}  // namespace

std::vector<std::string_view> captured_names(const NodeProto& node, Quotas& quotas) {
  return captured_within(node, quotas, 1);
}

TensorProto parse_tensor(std::string_view bytes) {
  TensorProto tensor;
  tensor.message = bytes;
  StatedType type;
  ExternalData external;
  bool is_external = false;
  size_t data_fields = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 1) field.for_each_integer([&](int64_t side) { type.add_side(side); });
    if (field.number == 2) type.element_type = field.integer();
    if (field.number == 8) tensor.name = field.bytes();
    if (is_run(field)) tensor.only_run = field.bytes();
    if (is_run(field) || is_numbers(field)) ++data_fields;
    if (field.number != 13) return;
    const auto [key, value] = parse_entry(field.bytes());
    is_external |= key == "location";
    if (key == "location") external.location = value;
    if (key == "offset") external.offset = value;
    if (key == "length") external.length = value;
  });
  if (data_fields > 1) tensor.only_run.reset();
  if (is_external) tensor.external = external;
  type.declare(tensor);
  return tensor;
}

Tensor gather_elements(const TensorProto& proto) {
  size_t numbers = 0;
  size_t bytes = 0;
  for_each_field(proto.message, [&](const Field& field) {
    if (is_numbers(field)) numbers += field.integer_count();
    if (is_run(field)) bytes += field.bytes().size();
  });
  const size_t size = size_of(proto.type.dtype);
  if ((numbers > 0 ? numbers * size : bytes) != proto.type.bytes()) {
    fail("tensor '", shortened(proto.name), "' is ", proto.type, ", but has ", numbers > 0 ? numbers : bytes,
         numbers > 0 ? " numbers" : " bytes");
  }
  const bool is_bool = proto.type.dtype == DType::Bool;
  const Tensor tensor({is_bool ? DType::UInt8 : proto.type.dtype, proto.type.shape});
  char* next = tensor.data<char>();
  for_each_field(proto.message, [&](const Field& field) {
    if (is_run(field) && numbers == 0) next += field.bytes().copy(next, field.bytes().size());
    if (!is_numbers(field)) return;
    field.for_each_integer([&](int64_t number) {
      std::memcpy(next, &number, size);
      next += size;
    });
  });
  return tensor.as(proto.type.dtype);
}

GraphProto parse_graph(std::string_view bytes, Quotas& quotas) {
  enum Number { Node = 1, Initializer = 5, Input = 11, Output = 12, SparseInitializer = 15 };
  std::array<size_t, SparseInitializer + 1> counts{};
  for_each_field(bytes, [&](const Field& field) {
    if (field.number < counts.size()) ++counts[field.number];
  });
  quotas.nodes.take(counts[Node]);
  quotas.tensors.take(counts[Initializer] + counts[Input] + counts[Output] + counts[SparseInitializer]);

  GraphProto graph;
  graph.nodes.reserve(counts[Node]);
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == Node) graph.nodes.push_back(parse_node(field.bytes(), quotas));
    if (field.number == Initializer) graph.initializers.push_back(parse_tensor(field.bytes()));
    if (field.number == Input) graph.inputs.push_back(parse_value_info(field.bytes()));
    if (field.number == Output) graph.outputs.push_back(parse_value_info(field.bytes()));
    if (field.number == SparseInitializer) graph.initializers.push_back(parse_sparse_tensor(field.bytes()));
  });
  return graph;
}

ModelProto parse_model(std::string_view bytes, Quotas& quotas) {
  ModelProto model;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == 7) model.graph = field.bytes();
    if (field.number == 8) parse_opset(field.bytes(), model);
    if (field.number != 14) return;
    quotas.list_entries.take(1);
    const auto [key, value] = parse_entry(field.bytes());
    model.metadata[std::string(key)] = value;
  });
  return model;
}

}  // namespace sinew::onnx
