#include "core/compile/fold.h"

#include "core/base/file.h"

namespace sinew {
namespace {

// Constants of up to this many elements are computed at once.
constexpr int64_t kMostEagerElements = 64;
// Bounds the depth of loading a constant.
constexpr int kMostRecipeSteps = 64;

// The budget, in operations. Any model may spend about a second, as on masks and grids. A stored weight may
// go through many steps, each of which is paid for again by every recipe that builds on it.
constexpr double kLeastBudget = 1 << 27;
constexpr double kBudgetForEachWeight = 256;
constexpr double kMostBudget = 0x1p36;
// Arithmetic on shapes must always fold, and is no more work than the rest of planning a node.
constexpr double kFreeOperations = 4096;

double count_of(const Value& value) { return static_cast<double>(value.type.shape.count()); }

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
class Recipe {
 public:
  Recipe(const Graph& source, const Node& original) : node_(original) {
    graph_.values.reserve(node_.inputs.size() + node_.outputs.size());
    for (auto* ids : {&node_.inputs, &node_.outputs}) {
      for (ValueId& id : *ids) {
        if (id != kAbsent)
          id = graph_.add_value({.type = source.values[id].type, .constant = source.values[id].constant});
      }
    }
  }

  std::string key() const {
    KeyMaker maker;
    maker(node_.op, std::ssize(node_.inputs), std::ssize(node_.outputs));
    for (const ValueId id : node_.inputs)
      maker(id == kAbsent ? std::string() : graph_.values[id].constant->key);
    for (const auto& [name, attribute] : node_.attributes) {
      maker(name, static_cast<int64_t>(attribute.index()));
      std::visit([&](const auto& held) { maker(held); }, attribute);
    }
    return maker.key();
  }

  std::vector<Tensor> compute() const {
    if (traits_of(node_).view)
      return {graph_.input_of(node_, 0).constant->load().reshaped(graph_.output_of(node_).type.shape)};
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    for (const ValueId id : node_.inputs)
      inputs.push_back(id == kAbsent ? Tensor() : graph_.values[id].constant->load());
    for (const ValueId id : node_.outputs)
      outputs.push_back(id == kAbsent ? Tensor() : Tensor(graph_.values[id].type));
    find_operator(node_.op)->bind(graph_, node_)(inputs, outputs);
    return outputs;
  }

 private:
  Graph graph_;
  Node node_;
};

}  // namespace

std::shared_ptr<const Constant> constant_by_content(const Tensor& tensor) {
  return std::make_shared<Constant>(Constant{KeyMaker()(tensor).key(), [tensor] { return tensor; }});
}

Folder::Folder(Graph& graph) : graph_(graph), budget_(kLeastBudget) {
  for (const Value& value : graph.values) {
    if (value.constant) budget_ += kBudgetForEachWeight * count_of(value);
  }
  budget_ = std::min(budget_, kMostBudget);
}

bool Folder::fold(const Node& node, const Cost& cost) {
  const std::optional<Load> load = load_of(node, cost);
  if (!load) return false;
  const auto is_small = [&](ValueId id) {
    return id != kAbsent && count_of(graph_.values[id]) <= kMostEagerElements;
  };
  const auto is_large = [&](ValueId id) { return id != kAbsent && !is_small(id); };
  const bool runs_now = std::ranges::any_of(node.outputs, is_small);
  const int64_t recipes = std::ranges::count_if(node.outputs, is_large);

  const auto recipe = std::make_shared<const Recipe>(graph_, node);
  const std::string key = recipes > 0 ? recipe->key() : std::string();
  const int64_t runs = runs_now + (paid_keys_.contains(key) ? 0 : recipes);
  const double operations = static_cast<double>(runs) * load->cost.operations;
  if (!pay(operations)) return false;
  if (operations > kFreeOperations && recipes > 0) paid_keys_.insert(key);

  const std::vector<Tensor> results = runs_now ? recipe->compute() : std::vector<Tensor>();
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    const ValueId id = node.outputs[index];
    if (is_small(id)) graph_.values[id].constant = constant_by_content(results[index]);
    if (!is_large(id)) continue;
    graph_.values[id].constant = std::make_shared<Constant>(
        Constant{key + "/" + std::to_string(index), [recipe, index] { return recipe->compute()[index]; }});
    loads_.resize(graph_.values.size());
    loads_[id] = *load;
  }
  return true;
}

void Folder::pay_for_shapes(const Node& node) {
  // Each element may become a row of coordinates, and each box may be compared with every other.
  double scanning = 2 * Shape::kMaxRank;
  double loading = 0;
  const InputRange scanned = traits_of(node).scanned_inputs;
  for (size_t index = scanned.first; index < scanned.end(); ++index) {
    if (!node.has_input(index) || !graph_.input_of(node, index).constant) return;
    scanning *= count_of(graph_.input_of(node, index));
    loading += load_of(node.inputs[index]).cost.operations;
  }
  if (!pay(scanning + loading)) {
    fail("finding the shape of its result takes ", scanning + loading,
         " operations on constants, over the limit of ", budget_, " that is left for planning this model");
  }
}

std::optional<Folder::Load> Folder::load_of(const Node& node, const Cost& cost) const {
  // A reshape is a view of its input.
  const bool is_view = traits_of(node).view;
  Load load{1, is_view ? Cost{} : Cost{cost.operations + cost.bytes / sizeof(float), cost.bytes}};
  for (const ValueId id : node.inputs) {
    if (id == kAbsent) continue;
    const Load input = load_of(id);
    load.steps += input.steps;
    if (!graph_.values[id].constant || load.steps > kMostRecipeSteps) return std::nullopt;
    load.cost.operations += input.cost.operations;
    load.cost.bytes += input.cost.bytes;
  }
  for (const ValueId id : node.outputs) {
    if (id != kAbsent && !is_view) load.cost.bytes += static_cast<double>(graph_.values[id].type.bytes());
  }
  return load.cost.fits(kMostCost) ? std::optional(load) : std::nullopt;
}

bool Folder::pay(double operations) {
  if (operations <= kFreeOperations) return true;
  if (operations > budget_) return false;
  budget_ -= operations;
  return true;
}

}  // namespace sinew
