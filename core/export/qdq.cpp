#include "core/export/qdq.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/compile/axes.h"

namespace sinew {
namespace {

/// Of a QuantizeLinear or a DequantizeLinear. Empty unless it is constant, and runs along one axis at most.
std::optional<Quantization> grid_of(const Graph& graph, const Node& node, DType stored) {
  if (!has_constant_parameters(graph, node) || node.integer("block_size", 0) != 0) return std::nullopt;
  const Tensor scales = graph.input_of(node, 1).constant->load().as(DType::Float32);
  const Ints zero_points = constant_ints(graph, node, 2);
  Quantization grid{stored,
                    {scales.data<float>(), scales.data<float>() + scales.count()},
                    {zero_points.begin(), zero_points.end()}};
  if (grid.zero_points.size() > grid.scales.size()) return std::nullopt;
  grid.zero_points.resize(grid.scales.size(), zero_points.empty() ? 0 : grid.zero_points.front());
  if (grid.scales.size() > 1)
    grid.axis = positive_axis(node.integer("axis", 1), graph.input_of(node, 0).type.shape.rank());
  return grid;
}

/// The integers that a constant's floats were made from.
Tensor stored_numbers(const Tensor& real, const Quantization& grid) {
  const Tensor numbers = real.as(DType::Float64);
  const Shape& shape = real.shape();
  const int first_inner = grid.scales.size() == 1 ? 0 : grid.axis + 1;
  const int64_t run = Shape(std::span(shape.begin() + first_inner, shape.end())).count();
  for (int64_t i = 0; i < numbers.count(); ++i) {
    const size_t channel = i / run % grid.scales.size();
    const double scale = grid.scales[channel];
    double& number = numbers.data<double>()[i];
    number = (scale == 0 ? 0 : std::rint(number / scale)) + grid.zero_points[channel];
  }
  return numbers.as(grid.stored);
}

class QdqInserter {
 public:
  explicit QdqInserter(Graph& graph) : graph_(graph) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      // Each reader gets integers of its own, since ONNX Runtime fails as it converts shared ones.
      for (ValueId& id : node.inputs) {
        if (has_grid(id) && graph_.values[id].constant)
          store_as_integers(id = graph_.add_value(Value(graph_.values[id])));
      }
      add(std::move(node));
    }
  }

 private:
  /// ONNX has no grids of other integers, and those of 32 bits only for constants.
  bool has_grid(ValueId id) const {
    if (id == kAbsent) return false;
    const Value& value = graph_.values[id];
    if (!value.quantization || value.type.dtype != DType::Float32) return false;
    const DType stored = value.quantization->stored;
    return size_of(stored) <= 2 || (value.constant && stored == DType::Int32);
  }

  /// A value for the integers behind `real`.
  ValueId add_stored(const Value& real) {
    return graph_.add_value({real.name + "#quantized", {real.quantization->stored, real.type.shape}});
  }

  void convert(const char* op, ValueId from, ValueId to, const Value& real) {
    const Quantization& grid = *real.quantization;
    const bool per_axis = grid.scales.size() > 1;
    const Shape shape = per_axis ? Shape{std::ssize(grid.scales)} : Shape{};
    const ValueId scales = graph_.add_constant(real.name + "#scale", Tensor::of(shape, grid.scales));
    const ValueId zero_points =
        graph_.add_constant(real.name + "#zero_point", Tensor::of(shape, grid.zero_points).as(grid.stored));
    Node& node = graph_.nodes.emplace_back(Node{op, real.name + "#" + op, {from, scales, zero_points}, {to}});
    if (per_axis) node.attributes["axis"] = int64_t{grid.axis};
  }

  void store_as_integers(ValueId id) {
    const Value real = graph_.values[id];
    const ValueId stored = add_stored(real);
    const auto load = [real] { return stored_numbers(real.constant->load(), *real.quantization); };
    graph_.values[stored].constant = std::make_shared<Constant>(Constant{Constant::new_key(), load});
    graph_.values[id].constant = nullptr;
    convert("DequantizeLinear", stored, id, real);
  }

  /// Whether the node is a clamp that does no more than saturating on the grid of its output does.
  bool only_saturates(const Node& node) const {
    if (node.op != "Clip" || !has_grid(node.outputs[0])) return false;
    const std::optional<Activation> clamp = activation_of(graph_, node);
    if (!clamp) return false;
    const Quantization& grid = *graph_.output_of(node).quantization;
    const auto stored = [&](float low, float high) {
      return stored_numbers(Tensor::of<float>({2}, {low, high}), grid).to_ints();
    };
    constexpr float kLargest = std::numeric_limits<float>::max();
    return stored(clamp->min, clamp->max) == stored(-kLargest, kLargest);
  }

  /// Whether the node quantises a value to the grid that it is on already.
  bool requantises_alike(const Node& node) const {
    if (node.op != "QuantizeLinear" || !unrounded_.contains(node.inputs[0])) return false;
    const Quantization& own = *graph_.input_of(node, 0).quantization;
    const auto grid = grid_of(graph_, node, graph_.output_of(node).type.dtype);
    return grid && grid->stored == own.stored && grid->scales == own.scales &&
           grid->zero_points == own.zero_points;
  }

  void round_through_grid(ValueId unrounded, ValueId id) {
    Value real = graph_.values[id];
    if (Quantization& grid = *real.quantization; is_asymmetric_ && grid.stored == DType::Int8) {
      grid.stored = DType::UInt8;
      for (auto& zero_point : grid.zero_points) zero_point += 128;
    }
    const ValueId stored = add_stored(real);
    convert("QuantizeLinear", unrounded, stored, real);
    convert("DequantizeLinear", stored, id, real);
    unrounded_[id] = unrounded;
  }

  void add(Node node) {
    if (only_saturates(node)) return round_through_grid(node.inputs[0], node.outputs[0]);
    if (requantises_alike(node)) node.inputs[0] = unrounded_.at(node.inputs[0]);
    const size_t position = graph_.nodes.size();
    graph_.nodes.push_back(node);
    if (node.op == "DequantizeLinear") return;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const ValueId id = node.outputs[index];
      if (!has_grid(id)) continue;
      const ValueId unrounded = graph_.add_value({graph_.values[id].name + "#float", graph_.values[id].type});
      graph_.nodes[position].outputs[index] = unrounded;
      round_through_grid(unrounded, id);
    }
  }

  Graph& graph_;
  /// Computed bytes are then written as unsigned. OpenVINO miscomputes signed ones with a zero point after a
  /// Concat.
  const bool is_asymmetric_ = std::ranges::any_of(graph_.values, [](const Value& value) {
    return !value.constant && value.quantization && value.quantization->zero_points.at(0) != 0;
  });
  /// For each computed value on a grid, what it is before it is rounded.
  std::map<ValueId, ValueId> unrounded_;
};

}  // namespace

void note_folded_grids(const Graph& model, Graph& graph, Rewriter& rewriter) {
  const auto is_constant = [&](ValueId id) { return id != kAbsent && graph.values[id].constant; };
  for (Node node : model.nodes) {
    if (!node.has_input(0) || node.outputs.empty()) continue;
    if (!is_constant(node.inputs[0]) || !is_constant(node.outputs[0])) continue;
    const Value& input = graph.input_of(node, 0);
    if (node.op == "DequantizeLinear" && !is_float(input.type.dtype)) {
      graph.values[node.outputs[0]].quantization = grid_of(graph, node, input.type.dtype);
    } else if (input.quantization && node.op == "Transpose") {
      // Folding it again takes the grid along.
      rewriter.infer_and_fold(node);
    } else if (input.quantization && traits_of(node).view) {
      const Shape shape = graph.output_of(node).type.shape;
      const ValueId reshaped = rewriter.reshape(node.inputs[0], shape);
      graph.values[node.outputs[0]].quantization = graph.values[reshaped].quantization;
    }
  }
}

void insert_qdq(Graph& graph) { QdqInserter(graph).run(); }

}  // namespace sinew
