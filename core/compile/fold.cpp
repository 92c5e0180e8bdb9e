#include "core/compile/fold.h"

#include "core/base/file.h"
#include "core/compile/operator_kinds.h"
#include "core/runtime/operator.h"

namespace sinew {
namespace {

/// Makes a key from parts, each marked with its length so that different lists never read the same.
class KeyMaker {
 public:
  template <typename... Parts>
  KeyMaker& operator()(const Parts&... parts) {
    (add(parts), ...);
    return *this;
  }
  std::string key() const { return sha256(std::as_bytes(std::span(text_))); }

 private:
  void add_bytes(const void* bytes, size_t size) {
    text_.append(reinterpret_cast<const char*>(&size), sizeof size);
    if (size > 0) text_.append(static_cast<const char*>(bytes), size);
  }
  void add(int64_t number) { add_bytes(&number, sizeof number); }
  void add(float number) { add_bytes(&number, sizeof number); }
  void add(const std::string& text) { add_bytes(text.data(), text.size()); }
  template <typename T>
  void add(const std::vector<T>& numbers) {
    add_bytes(numbers.data(), numbers.size() * sizeof(T));
  }
  void add(const TensorType& type) {
    add(static_cast<int64_t>(type.dtype));
    add_bytes(type.shape.begin(), type.shape.rank() * sizeof(int64_t));
  }
  void add(const Tensor& tensor) {
    add(tensor.type());
    add_bytes(tensor.data(), tensor.bytes());
  }

  std::string text_;
};

/// One node, with just the values that it touches.
struct Recipe {
  Graph graph;
  Node node;

  Recipe(const Graph& source, const Node& original) : node(original) {
    for (auto* ids : {&node.inputs, &node.outputs}) {
      for (ValueId& id : *ids) {
        if (id != kAbsent) id = graph.add_value(source.values[id]);
      }
    }
  }

  std::string key(size_t index) const {
    KeyMaker maker;
    maker(node.op, static_cast<int64_t>(index), graph.output_of(node, index).type);
    for (const ValueId id : node.inputs)
      maker(id == kAbsent ? std::string() : graph.values[id].constant->key);
    for (const auto& [name, attribute] : node.attributes) {
      maker(name);
      std::visit([&](const auto& held) { maker(held); }, attribute);
    }
    return maker.key();
  }

  Tensor compute(size_t index) const {
    if (only_reshapes(node.op)) {
      return graph.input_of(node, 0).constant->load().reshaped(graph.output_of(node).type.shape);
    }
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    for (const ValueId id : node.inputs) {
      inputs.push_back(id == kAbsent ? Tensor() : graph.values[id].constant->load());
    }
    for (const ValueId id : node.outputs) {
      outputs.push_back(id == kAbsent ? Tensor() : Tensor(graph.values[id].type));
    }
    find_operator(node.op)->bind(graph, node)(inputs, outputs);
    return outputs[index];
  }
};

}  // namespace

std::shared_ptr<const Constant> constant_by_content(const Tensor& tensor) {
  return std::make_shared<Constant>(Constant{KeyMaker()(tensor).key(), [tensor] { return tensor; }});
}

std::shared_ptr<const Constant> constant_by_recipe(const Graph& graph, const Node& node, size_t index) {
  const auto recipe = std::make_shared<const Recipe>(graph, node);
  return std::make_shared<Constant>(
      Constant{recipe->key(index), [recipe, index] { return recipe->compute(index); }});
}

}  // namespace sinew
