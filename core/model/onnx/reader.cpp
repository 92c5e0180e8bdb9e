#include "core/model/onnx/reader.h"

#include <unordered_map>
#include <utility>

#include "core/model/onnx/lower.h"
#include "core/model/onnx/weights.h"
#include "core/ops/element_type.h"

namespace sinew {
namespace onnx {
namespace {

/// Files should list each node after those that make its inputs, but common tools append their Casts.
void sort_nodes(Graph& graph) {
  std::vector<int> makers(graph.values.size(), -1);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const ValueId id : graph.nodes[index].outputs)
      if (id != kAbsent) makers[id] = index;
  }
  enum class State { New, Open, Placed };
  std::vector<State> states(graph.nodes.size());
  std::vector<int> pending;
  for (size_t index = graph.nodes.size(); index-- > 0;) pending.push_back(static_cast<int>(index));
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  while (!pending.empty()) {
    const int index = pending.back();
    if (states[index] != State::New) {
      if (std::exchange(states[index], State::Placed) == State::Open)
        sorted.push_back(std::move(graph.nodes[index]));
      pending.pop_back();
      continue;
    }
    states[index] = State::Open;
    for (const ValueId id : graph.nodes[index].inputs) {
      if (id == kAbsent || makers[id] < 0) continue;
      if (states[makers[id]] == State::Open)
        fail("tensor '", shortened(graph.values[id].name), "' depends on itself");
      pending.push_back(makers[id]);
    }
  }
  graph.nodes = std::move(sorted);
}

std::string operator_name(const NodeProto& proto) {
  // ONNX Runtime's tools write these in its own domain, with the same meaning.
  const bool twin = proto.domain == "com.microsoft" &&
                    (proto.op == "QuantizeLinear" || proto.op == "DequantizeLinear" || proto.op == "Gelu");
  return (is_standard_domain(proto.domain) || twin ? "" : shortened(proto.domain) + ".") +
         shortened(proto.op);
}

/// The value of a Constant node that is not given as a tensor. Empty for strings.
Tensor literal_of(const Node& node) {
  if (node.has("value_int")) return Tensor::of<int64_t>({}, {node.integer("value_int", 0)});
  if (node.has("value_float")) return Tensor::of<float>({}, {node.real("value_float", 0)});
  if (const Ints ints = node.integers("value_ints"); node.has("value_ints"))
    return Tensor::of({std::ssize(ints)}, ints);
  const Floats floats = node.reals("value_floats");
  return node.has("value_floats") ? Tensor::of({std::ssize(floats)}, floats) : Tensor();
}

class Importer {
 public:
  Importer(const FileBytes& file, const std::string& path, int64_t opset, Quotas& quotas)
      : graph_{.path = path}, quotas_(quotas), weights_(file, path, quotas), opset_(opset) {}

  Graph import(std::string_view bytes) && {
    GraphProto proto = parse_graph(bytes, quotas_);
    add_body(proto, "");
    if (proto.outputs.empty()) fail("the model has no outputs");
    for (const Declaration& output : proto.outputs) add_output(output);
    sort_nodes(graph_);
    return std::move(graph_);
  }

 private:
  using Scope = std::unordered_map<std::string_view, ValueId>;

  /// Opens a scope, and leaves it open.
  void add_body(GraphProto& proto, const std::string& prefix) {
    if (scopes_.size() == kMaxNesting) fail("its graphs are nested over the limit of ", kMaxNesting, " deep");
    scopes_.emplace_back();
    for (const TensorProto& tensor : proto.initializers) set_constant(define(tensor.name, prefix), tensor);
    for (const Declaration& input : proto.inputs)
      if (scopes_.size() == 1 && !scopes_.back().contains(input.name)) add_input(input);
    for (const NodeProto& node : proto.nodes) {
      for (const std::string_view name : node.outputs)
        if (!name.empty()) define(name, prefix);
    }
    for (NodeProto& node : proto.nodes) add_node(node);
  }

  ValueId define(std::string_view name, const std::string& prefix) {
    quotas_.name_bytes.take(prefix.size() + name.size());
    const ValueId id = graph_.add_value({.name = prefix + std::string(name)});
    if (!scopes_.back().emplace(name, id).second) fail("two tensors are named '", shortened(name), "'");
    return id;
  }

  ValueId find(std::string_view name) const {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope)
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    fail("tensor '", shortened(name), "' is used, but nothing makes it");
  }

  std::vector<ValueId> find_all(const std::vector<std::string_view>& names) const {
    std::vector<ValueId> ids;
    for (const std::string_view name : names) ids.push_back(name.empty() ? kAbsent : find(name));
    return ids;
  }

  void refuse(ValueId id, const std::string& what) {
    append(graph_, {what, shortened(graph_.values[id].name), {}, {id}});
  }

  void set_constant(ValueId id, const TensorProto& proto) {
    if (!proto.unsupported.empty()) return refuse(id, "Constant of " + proto.unsupported + " data");
    Value constant = weights_.constant(proto);
    constant.name = std::move(graph_.values[id].name);
    graph_.values[id] = std::move(constant);
  }

  ValueId add_cast(ValueId from, const std::string& name, DType dtype) {
    const ValueId id = graph_.add_value({.name = name});
    append(graph_, {"Cast", shortened(name), {from}, {id}, {{"to", onnx_element_type(dtype)}}});
    return id;
  }

  void add_input(const Declaration& input) {
    const ValueId id = define(input.name, "");
    if (!input.unsupported.empty()) return refuse(id, "Input of " + input.unsupported + " data");
    graph_.values[id].type = input.type;
    graph_.inputs.push_back(boundary_[input.name] = id);
    if (input.type.dtype == DType::Float16)
      scopes_.back()[input.name] = add_cast(id, std::string(input.name) + "#float32", DType::Float32);
  }

  void add_output(const Declaration& output) {
    if (const auto known = boundary_.find(output.name); known != boundary_.end())
      return graph_.outputs.push_back(known->second);
    ValueId id = find(output.name);
    if (output.type.dtype == DType::Float16) {
      graph_.values[id].name += "#float32";
      id = add_cast(id, std::string(output.name), DType::Float16);
    }
    if (!graph_.values[id].constant) graph_.values[id].type = output.type;
    graph_.outputs.push_back(boundary_[output.name] = id);
  }

  void add_node(NodeProto& proto) {
    // Writers put the opsets after the graph, so a file that is cut just there still parses.
    if (opset_ < 1 && is_standard_domain(proto.domain))
      fail("the file names no ONNX opset; it may be truncated");
    Node node{operator_name(proto), shortened(proto.name), find_all(proto.inputs), find_all(proto.outputs),
              std::move(proto.attributes)};
    if (std::count(node.outputs.begin(), node.outputs.end(), kAbsent) == std::ssize(node.outputs)) return;
    if (node.name.empty()) node.name = shortened(proto.outputs.front());
    if (node.op == "Constant" && node.outputs.size() == 1) return add_constant(proto, node);
    if (node.op == "If") {
      add_branches(proto, node);
    } else {
      // Sinew runs no other subgraph, but pruning must know what one needs.
      for (const std::string_view name : captured_names(proto, quotas_)) node.inputs.push_back(find(name));
    }
    add_tensor_attributes(proto, node);
    for (auto& [name, attribute] : node.attributes) {
      auto* type = name == "to" || name.ends_with("dtype") ? std::get_if<int64_t>(&attribute) : nullptr;
      if (type && *type == onnx_element_type(DType::Float16)) *type = onnx_element_type(DType::Float32);
    }
    lower(graph_, std::move(node), opset_);
  }

  /// No operator takes a tensor of more than one element as an attribute, so those are left empty.
  void add_tensor_attributes(const NodeProto& proto, Node& node) {
    for (const auto& [name, tensor] : proto.tensors) {
      if (!tensor.unsupported.empty()) {
        node.op += " of " + tensor.unsupported + " data";
        return;
      }
      const Value value = weights_.constant(tensor);
      node.attributes[std::string(name)] =
          value.type.shape.count() == 1 ? value.constant->load() : Tensor({value.type.dtype, {0}});
    }
  }

  void add_constant(const NodeProto& proto, const Node& node) {
    const ValueId id = node.outputs.front();
    if (!proto.tensors.empty()) return set_constant(id, proto.tensors.begin()->second);
    const Tensor literal = literal_of(node);
    if (!literal) return refuse(id, "Constant of string data");
    graph_.values[id].type = literal.type();
    graph_.values[id].constant = Constant::of(literal);
  }

  /// Both branches join the graph, and their results become further inputs of the If.
  void add_branches(const NodeProto& proto, Node& node) {
    node.inputs.resize(1, kAbsent);
    for (const std::string attribute : {"then_branch", "else_branch"}) {
      if (!proto.graphs.contains(attribute)) fail("If '", node.name, "' lacks its ", attribute);
      GraphProto branch = parse_graph(proto.graphs.at(attribute), quotas_);
      if (branch.outputs.size() != node.outputs.size())
        fail("If '", node.name, "' and its ", attribute, " differ in their outputs");
      add_body(branch, node.name + "/" + attribute + "/");
      for (const Declaration& output : branch.outputs) node.inputs.push_back(find(output.name));
      scopes_.pop_back();
    }
  }

  Graph graph_;
  Quotas& quotas_;
  Weights weights_;
  int64_t opset_;
  std::vector<Scope> scopes_;
  /// The model's inputs and outputs so far, in their declared types.
  Scope boundary_;
};

}  // namespace
}  // namespace onnx

Graph read_onnx(const FileBytes& file, const std::string& path) {
  Quotas quotas;
  onnx::ModelProto model = onnx::parse_model(file.text(), quotas);
  if (!model.graph) fail("the file has no graph: it is truncated, or is not an ONNX model");
  Graph graph = onnx::Importer(file, path, model.opset, quotas).import(*model.graph);
  graph.metadata = std::move(model.metadata);
  return graph;
}

}  // namespace sinew
