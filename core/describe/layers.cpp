#include "core/describe/layers.h"

#include <algorithm>
#include <unordered_set>

namespace sinew {
namespace {

/// Exporters put a few such steps in a row. The bound keeps a hostile file from making the walk long.
constexpr int kMaxSteps = 8;

/// Null for an input or a constant.
const Node* producer_of(const Graph& model, ValueId id) {
  const auto found = std::find_if(model.nodes.rbegin(), model.nodes.rend(),
                                  [&](const Node& node) { return std::ranges::count(node.outputs, id) > 0; });
  return found == model.nodes.rend() ? nullptr : &*found;
}

/// The value that `id` is made from by nothing but these operators.
ValueId source_of(const Graph& model, ValueId id, std::initializer_list<std::string_view> operators) {
  for (int step = 0; step < kMaxSteps; ++step) {
    const Node* node = producer_of(model, id);
    if (!node || !node->has_input(0) || std::ranges::count(operators, node->op) == 0) break;
    id = node->inputs[0];
  }
  return id;
}

/// Empty unless that input of the node is one constant number.
std::optional<float> scalar_input(const Graph& model, const Node& node, size_t index) {
  const auto value = node.has_input(index) ? constant_value(model, node.inputs[index]) : std::nullopt;
  if (!value || value->count() != 1) return std::nullopt;
  return static_cast<float>(value->number(0));
}

/// [output channels, height, width, input channels], or zeros if the weights are computed.
Shape kernel_of(const Graph& model, const Node& convolution) {
  Shape kernel{0, 0, 0, 0};
  if (!convolution.has_input(1)) return kernel;
  // The readers transpose weights that a file has in another order.
  const Node* turn = producer_of(model, convolution.inputs[1]);
  const bool is_turned = turn && turn->op == "Transpose" && turn->has_input(0);
  const Ints order = is_turned ? turn->integers("perm") : Ints{0, 1, 2, 3};
  const ValueId weights = is_turned ? turn->inputs[0] : convolution.inputs[1];
  const Shape& stored =
      model.values[source_of(model, weights, {"Cast", "DequantizeLinear", "Identity"})].type.shape;
  if (stored.rank() != 4 || !std::ranges::is_permutation(order, std::array{0, 1, 2, 3})) return kernel;
  for (int axis = 0; axis < 4; ++axis) kernel[axis] = stored[static_cast<int>(order[axis])];
  return kernel;
}

Shape first_kernel(const Graph& model) {
  const auto first = std::ranges::find(model.nodes, "Conv", &Node::op);
  return first == model.nodes.end() ? Shape{0, 0, 0, 0} : kernel_of(model, *first);
}

}  // namespace

const Node* find_node(const Graph& model, std::string_view name) {
  const auto found = std::ranges::find_if(
      model.nodes, [&](const Node& node) { return node.op.find(name) != std::string::npos; });
  return found == model.nodes.end() ? nullptr : &*found;
}

std::optional<Tensor> constant_value(const Graph& model, ValueId id) {
  const Value& value = model.values[source_of(model, id, {"Cast", "Identity", "Reshape"})];
  if (!value.constant) return std::nullopt;
  return value.constant->load();
}

std::optional<Dequantization> dequantization_of(const Graph& model, ValueId id) {
  const ValueId stored = source_of(model, id, {"Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"});
  const Node* node = producer_of(model, stored);
  if (!node || node->op != "QuantizeLinear") return std::nullopt;
  const auto scale = scalar_input(model, *node, 1);
  if (!scale) return std::nullopt;
  return Dequantization{*scale, scalar_input(model, *node, 2).value_or(0)};
}

int64_t channels_before(const Graph& model, ValueId id) {
  std::unordered_set<ValueId> needed{id};
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](ValueId output) { return needed.contains(output); }))
      continue;
    if (node->op == "Conv" || node->op == "ConvTranspose") return kernel_of(model, *node)[0];
    needed.insert(node->inputs.begin(), node->inputs.end());
  }
  return 0;
}

bool starts_with_focus(const Graph& model) {
  constexpr int64_t kFoldedChannels = 12;
  return first_kernel(model)[3] == kFoldedChannels;
}

bool starts_with_patches(const Graph& model) {
  constexpr int64_t kSmallestPatch = 14;
  return first_kernel(model)[2] >= kSmallestPatch;
}

}  // namespace sinew
