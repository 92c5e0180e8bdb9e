#include "core/model/onnx/cut.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/model/onnx/field.h"
#include "core/model/onnx/weights.h"
#include "core/model/onnx/writer.h"

namespace sinew::onnx {
namespace {

using protozero::pbf_writer;
using Names = std::unordered_set<std::string_view>;

enum GraphField {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12,
  kValueInfo = 13,
  kSparse = 15
};

/// The first field with this number, as text or as a message.
std::string_view field_of(std::string_view message, uint32_t number) {
  std::string_view found;
  for_each_field(message, [&](const Field& field) {
    if (field.number == number && found.empty()) found = field.bytes();
  });
  return found;
}

class Cutter {
 public:
  Cutter(const FileBytes& file, const Graph& ends, std::string_view graph)
      : ends_(ends),
        source_(graph),
        weights_(file, ends.path, quotas_),
        proto_(parse_graph(graph, quotas_)) {}

  std::string cut() && {
    find_needed();
    // The new nodes that feed the file's own go before those, and the ones that read them go after.
    const auto feeds_the_file = [&](const Node& node) { return !is_made_by_file(node.inputs.front()); };
    for (const Node& node : ends_.nodes)
      if (feeds_the_file(node)) graph_.add_message(kNode, encode_node(ends_, node));
    copy_needed();
    for (const Node& node : ends_.nodes)
      if (!feeds_the_file(node)) graph_.add_message(kNode, encode_node(ends_, node));
    add_ends();
    return std::move(bytes_);
  }

 private:
  bool is_made_by_file(ValueId id) const { return makers_.contains(ends_.values[id].name); }

  void find_needed() {
    for (size_t index = 0; index < proto_.nodes.size(); ++index) {
      for (const std::string_view name : proto_.nodes[index].outputs)
        if (!name.empty()) makers_[name] = index;
    }
    is_needed_.resize(proto_.nodes.size());
    std::vector<std::string_view> pending;
    for (const Value& value : ends_.values) pending.push_back(value.name);
    while (!pending.empty()) {
      const std::string_view name = pending.back();
      pending.pop_back();
      needed_.insert(name);
      const auto maker = makers_.find(name);
      if (maker == makers_.end() || is_needed_[maker->second]) continue;
      is_needed_[maker->second] = true;
      const NodeProto& node = proto_.nodes[maker->second];
      const std::vector<std::string_view> captured = captured_names(node, quotas_);
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      pending.insert(pending.end(), captured.begin(), captured.end());
    }
  }

  void copy(const Field& field) {
    graph_.add_bytes(field.number, field.bytes().data(), field.bytes().size());
  }

  void copy_needed() {
    size_t node = 0;
    for_each_field(source_, [&](const Field& field) {
      if (field.number == kNode && is_needed_[node++]) copy(field);
      if (field.number == kInitializer) copy_initializer(field);
      if (field.number == kSparse && needed_.contains(parse_tensor(field_of(field.bytes(), 1)).name))
        copy(field);
      if (field.number == kInput || field.number == kOutput || field.number == kValueInfo)
        declarations_[field_of(field.bytes(), 1)] = field.bytes();
      require_encodable(bytes_.size());
    });
  }

  void copy_initializer(const Field& field) {
    const TensorProto tensor = parse_tensor(field.bytes());
    if (!needed_.contains(tensor.name)) return;
    initializers_.push_back(tensor.name);
    if (!tensor.external) return copy(field);
    if (!tensor.unsupported.empty())
      fail("tensor '", shortened(tensor.name), "' has external ", tensor.unsupported, " data");
    graph_.add_message(kInitializer,
                       encode_tensor(std::string(tensor.name), weights_.stored(tensor)->load()));
  }

  /// As the file declares the tensor, or else by its name alone.
  void declare(GraphField field, std::string_view name) {
    if (const auto found = declarations_.find(name); found != declarations_.end())
      return graph_.add_bytes(field, found->second.data(), found->second.size());
    pbf_writer(graph_, field).add_string(1, name.data(), name.size());
  }

  void add_ends() {
    graph_.add_string(kName, "main");
    for (const Value& value : ends_.values)
      if (value.constant) graph_.add_message(kInitializer, encode_tensor(value.name, value.constant->load()));
    for (const ValueId id : ends_.inputs) graph_.add_message(kInput, encode_value_info(ends_.values[id]));
    // The oldest files have to list their weights as inputs too.
    Names listed;
    for (const Declaration& input : proto_.inputs) listed.insert(input.name);
    for (const std::string_view name : initializers_)
      if (listed.contains(name)) declare(kInput, name);
    for (const ValueId id : ends_.outputs) declare(kOutput, ends_.values[id].name);
  }

  const Graph& ends_;
  std::string_view source_;
  Quotas quotas_;
  Weights weights_;
  GraphProto proto_;
  /// The position of the node that makes each tensor.
  std::unordered_map<std::string_view, size_t> makers_;
  std::unordered_map<std::string_view, std::string_view> declarations_;
  std::vector<bool> is_needed_;
  Names needed_;
  std::vector<std::string_view> initializers_;
  std::string bytes_;
  pbf_writer graph_{bytes_};
};

}  // namespace

std::string cut_model(const FileBytes& file, const Graph& ends) {
  enum ModelField { kIrVersion = 1, kGraph = 7, kOpset = 8, kMetadata = 14, kFunction = 25 };
  std::string bytes = encode_producer();
  pbf_writer model(bytes);
  for_each_field(file.text(), [&](const Field& field) {
    if (field.number == kIrVersion) model.add_int64(kIrVersion, field.integer());
    if (field.number == kGraph) model.add_message(kGraph, Cutter(file, ends, field.bytes()).cut());
    if (field.number == kOpset || field.number == kMetadata || field.number == kFunction)
      model.add_bytes(field.number, field.bytes().data(), field.bytes().size());
  });
  require_encodable(bytes.size());
  return bytes;
}

}  // namespace sinew::onnx
