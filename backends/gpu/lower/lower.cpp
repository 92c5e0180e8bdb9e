// Shares a plan between the GPU and the CPU, and applies the rules.

#include <set>

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

// A tail is small if it is within either.
constexpr int64_t kTailMultiplyAdds = 20'000'000;
constexpr double kTailShare = 0.1;

const Rule* find_rule(std::string_view op) {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (const auto family : {convolution_rules, elementwise_rules, matmul_rules, movement_rules,
                              reduction_rules, sampling_rules}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    return all;
  }();
  const auto found = std::ranges::find(rules, op, &Rule::op);
  return found == rules.end() ? nullptr : &*found;
}

bool can_import(const TensorType& type) {
  return type.shape.count() > 0 &&
         (type.dtype == DType::Float32 || (!is_float(type.dtype) && size_of(type.dtype) <= 4));
}

/// A QuantizeLinear or DequantizeLinear, by constants, whose integers have this type.
bool changes_grid(const Graph& graph, const Node& node, DType integers) {
  return traits_of(node).quantizes && size_of(integers) == 1 && node.integer("block_size", 0) == 0 &&
         graph.input_of(node, 1).constant && (!node.has_input(2) || graph.input_of(node, 2).constant);
}

/// Kernels compute in floats. They hold integers, such as pixels, only on a short way to becoming floats.
bool ends_as_floats(const Builder& builder, const Node& node, int steps_left = 8) {
  const Graph& graph = builder.graph();
  const DType from = graph.input_of(node, 0).type.dtype;
  const DType to = graph.output_of(node).type.dtype;
  const bool casts = node.op == "Cast";
  if (to == DType::Float32) return from == DType::Float32 || casts || changes_grid(graph, node, from);
  const bool widens = casts && size_of(from) < 4 && (to == DType::Int32 || to == DType::Int64);
  const bool is_exact = widens || traits_of(node).view || changes_grid(graph, node, to);
  if (steps_left == 0 || !is_exact) return false;
  return std::ranges::all_of(builder.readers(node.outputs[0]), [&](const Node* reader) {
    return reader && reader->inputs[0] == node.outputs[0] && ends_as_floats(builder, *reader, steps_left - 1);
  });
}

class Lowering {
 public:
  Lowering(const Plan& plan, Precision precision, const WideValues& wide)
      : plan_(plan), graph_(plan.graph), builder_(graph_, precision, wide) {}

  LoweredPlan run() {
    for (const ValueId input : graph_.inputs) lowered().imports.push_back(import_of(input));
    std::vector<const Node*> left;
    for (const Node& node : graph_.nodes) {
      if (!is_done_by_import(node) && !lower_node(node)) left.push_back(&node);
    }
    for (const ValueId output : graph_.outputs) add_export(output);
    if (!left.empty()) make_tail(left);
    remove_unused();
    widen_decoding();
    elide_copies(lowered());
    return std::move(lowered());
  }

 private:
  LoweredPlan& lowered() { return builder_.plan(); }

  /// The node that puts an image's channels last for its convolutions, if nothing else reads the image.
  const Node* leading_transpose(ValueId input) const {
    const std::vector<const Node*>& readers = builder_.readers(input);
    const Node* node = readers.size() == 1 ? readers[0] : nullptr;
    const auto convolves = [](const Node* reader) { return reader && traits_of(*reader).convolution; };
    return node && node->op == "Transpose" && node->integers("perm") == Ints{0, 2, 3, 1} &&
                   std::ranges::all_of(builder_.readers(node->outputs[0]), convolves)
               ? node
               : nullptr;
  }

  std::optional<Import> import_of(ValueId input) {
    const TensorType& type = graph_.values[input].type;
    if (!can_import(type)) return std::nullopt;
    const Node* transpose = type.dtype == DType::Float32 ? leading_transpose(input) : nullptr;
    const ValueId value = transpose ? transpose->outputs[0] : input;
    const Operand to = builder_.result(graph_.values[value].type.shape, builder_.storage_for(input));
    builder_.define(value, to);
    if (transpose) on_gpu_.insert(value);
    return Import{to, transpose ? type.shape[2] * type.shape[3] : 1};
  }

  bool is_done_by_import(const Node& node) const { return on_gpu_.contains(node.outputs[0]); }

  bool lower_node(const Node& node) {
    const Rule* rule = find_rule(node.op);
    const auto is_computed = [&](ValueId value) { return value != kAbsent && builder_.has(value); };
    const auto is_empty = [&](ValueId value) {
      return value == kAbsent || graph_.values[value].type.shape.count() == 0;
    };
    if (!rule || std::ranges::none_of(node.inputs, is_computed) ||
        std::ranges::any_of(node.outputs, is_empty) || !ends_as_floats(builder_, node)) {
      return false;
    }
    try {
      builder_.begin(node);
      builder_.define(node.outputs[0], rule->lower(builder_, node));
    } catch (const Unsupported&) {
      return false;
    }
    on_gpu_.insert(node.outputs.begin(), node.outputs.end());
    if (traits_of(node).view) reshaped_[node.outputs[0]] = before_reshapes(node.inputs[0]);
    return true;
  }

  ValueId before_reshapes(ValueId value) const {
    const auto found = reshaped_.find(value);
    return found == reshaped_.end() ? value : found->second;
  }

  /// The pixels of an item, if the node only moves the channels in front of them.
  int64_t plane_of(const Node& node) const {
    const Shape& shape = graph_.input_of(node, 0).type.shape;
    const Ints order = node.integers("perm");
    if (node.op != "Transpose" || order.empty()) return 0;
    const auto moved = std::ranges::find(order, shape.rank() - 1) - order.begin();
    Ints expected = counting(shape.rank() - 1);
    expected.insert(expected.begin() + std::min(moved, std::ssize(expected)), shape.rank() - 1);
    return order == expected ? product(shape, static_cast<int>(moved), shape.rank() - 1) : 0;
  }

  /// The export does the last reshapes and transpose itself.
  void add_export(ValueId value) {
    if (!on_gpu_.contains(value) || !exported_.insert(value).second) return;
    // Integers get here only if the step that was to make floats of them proved too large.
    require(graph_.values[value].type.dtype == DType::Float32);
    const ValueId source = before_reshapes(value);
    const Node* last = builder_.producer(source);
    const int64_t plane = last ? plane_of(*last) : 0;
    const Operand from = builder_.operand(plane > 0 ? last->inputs[0] : source);
    lowered().blocks[from.block].element = Element::Float4;
    lowered().exports.push_back({value, from, std::max<int64_t>(plane, 1)});
  }

  void make_tail(const std::vector<const Node*>& nodes) {
    const auto tail = std::make_shared<Plan>();
    Graph& graph = tail->graph;
    graph.path = graph_.path;
    graph.values = graph_.values;
    std::set<ValueId> not_yet_taken = on_gpu_;
    not_yet_taken.insert(graph_.inputs.begin(), graph_.inputs.end());
    for (const Node* node : nodes) {
      graph.nodes.push_back(*node);
      tail->multiply_adds += multiply_adds(graph_, *node);
      for (const ValueId input : node->inputs) {
        if (not_yet_taken.erase(input) > 0) graph.inputs.push_back(input);
        add_export(input);
      }
    }
    std::ranges::copy_if(graph_.outputs, std::back_inserter(graph.outputs),
                         [&](ValueId output) { return !on_gpu_.contains(output); });
    if (tail->multiply_adds > kTailMultiplyAdds &&
        static_cast<double>(tail->multiply_adds) > kTailShare * static_cast<double>(plan_.multiply_adds)) {
      fail(ErrorKind::Model, graph_.path, ": the GPU cannot run ", nodes[0]->op, " '",
           graph_.output_of(*nodes[0]).name,
           "', and too much of the model follows it to leave to the CPU; use the cpu back end");
    }
    lowered().tail = tail;
  }

  /// Drops the steps that fusion, an export or a rule that gave up has left without a reader.
  void remove_unused() {
    std::set<BlockId> needed;
    for (const Export& entry : lowered().exports) needed.insert(entry.from.block);
    std::vector<Step> kept;
    for (auto step = lowered().steps.rbegin(); step != lowered().steps.rend(); ++step) {
      if (!needed.contains(step->uses.back().block)) continue;
      for (const Use& use : step->uses) needed.insert(use.block);
      kept.push_back(std::move(*step));
    }
    std::ranges::reverse(kept);
    lowered().steps = std::move(kept);
    for (std::optional<Import>& import : lowered().imports) {
      if (import && !needed.contains(import->to.block)) import.reset();
    }
  }

  /// What follows the last products is small, and often compares numbers exactly, as a search for peaks does.
  void widen_decoding() {
    std::set<BlockId> before_product;
    for (auto step = lowered().steps.rbegin(); step != lowered().steps.rend(); ++step) {
      if (step->multiply_adds == 0 && !before_product.contains(step->uses.back().block)) continue;
      for (size_t use = 0; use + 1 < step->uses.size(); ++use) before_product.insert(step->uses[use].block);
    }
    bool has_seen_product = false;
    for (const Step& step : lowered().steps) {
      has_seen_product = has_seen_product || step.multiply_adds > 0;
      const BlockId result = step.uses.back().block;
      if (has_seen_product && !before_product.contains(result))
        lowered().blocks[result].element = Element::Float4;
    }
  }

  const Plan& plan_;
  const Graph& graph_;
  Builder builder_;
  /// The values that steps make.
  std::set<ValueId> on_gpu_;
  std::set<ValueId> exported_;
  /// For the result of a row of reshapes, what went into the first.
  std::map<ValueId, ValueId> reshaped_;
};

}  // namespace

LoweredPlan lower(const Plan& plan, Precision precision, const WideValues& wide) {
  try {
    return Lowering(plan, precision, wide).run();
  } catch (const Unsupported&) {
    fail(ErrorKind::Model, plan.graph.path,
         ": a tensor is too large for a GPU, which takes 2^30 numbers with the channels padded to fours");
  }
}

}  // namespace sinew::gpu
