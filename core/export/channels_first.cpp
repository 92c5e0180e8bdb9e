#include "core/export/channels_first.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/compile/axes.h"
#include "core/compile/passes.h"
#include "core/ops/window.h"

namespace sinew {
namespace {

const Ints kToChannelsFirst{0, 3, 1, 2};
const Ints kToChannelsLast{0, 2, 3, 1};

/// Gives each channels-last node a channels-first output, and a Transpose that makes its old one.
void transpose_outputs(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    graph.nodes.push_back(node);
    if (!is_channels_last(node)) continue;
    Value moved = graph.output_of(node);
    const Shape shape = moved.type.shape;
    moved.type.shape = {shape[0], shape[3], shape[1], shape[2]};
    const ValueId id = graph.nodes.back().outputs[0] = graph.add_value(std::move(moved));
    graph.nodes.push_back({"Transpose", node.name, {id}, {node.outputs[0]}, {{"perm", kToChannelsLast}}});
  }
}

/// The padding at the end that the last window needs.
int overhang(const WindowAxis& axis) {
  return (axis.output - 1) * axis.stride + static_cast<int>(reach(axis)) - axis.pad_before - axis.input;
}

/// Runtimes differ on the last window under `ceil_mode`, and all agree on padding that gives the same
/// windows.
void pad_in_place_of_ceil_mode(Rewriter& rewriter, Node& node, WindowAxis& y, WindowAxis& x) {
  // A dilated window may hang over by more than it has taps, and ONNX Runtime takes no such padding.
  if (overhang(y) >= y.taps || overhang(x) >= x.taps) return;
  // A mean may count the stated padding, but never what hangs over that.
  if (node.integer("count_include_pad", 0) != 0) {
    const ValueId pads = rewriter.ints({0, y.pad_before, x.pad_before, 0, 0, y.pad_after, x.pad_after, 0});
    node.inputs[0] = rewriter.add("Pad", {node.inputs[0], pads});
    node.attributes.erase("count_include_pad");
    for (WindowAxis* axis : {&y, &x}) axis->input += std::exchange(axis->pad_before, 0) + axis->pad_after;
  }
  node.attributes.erase("ceil_mode");
  for (WindowAxis* axis : {&y, &x}) axis->pad_after = overhang(*axis);
}

/// Compilers differ on `auto_pad` and `output_shape`, but all take numbers.
void spell_out_window(Rewriter& rewriter, Node& node) {
  auto [y, x] = window_of(rewriter.graph(), node);
  if (node.text("auto_pad", "NOTSET") != "NOTSET") node.attributes.erase("ceil_mode");
  if (node.integer("ceil_mode", 0) != 0) pad_in_place_of_ceil_mode(rewriter, node, y, x);
  node.attributes["kernel_shape"] = Ints{y.taps, x.taps};
  node.attributes["pads"] =
      Ints{y.pad_before, x.pad_before, std::max(y.pad_after, 0), std::max(x.pad_after, 0)};
  if (!traits_of(node).transposed) return;
  const auto beyond_the_taps = [](const WindowAxis& axis) {
    const int reached = (axis.input - 1) * axis.stride + static_cast<int>(reach(axis));
    return axis.output + axis.pad_before + std::max(axis.pad_after, 0) - reached;
  };
  node.attributes["output_padding"] = Ints{beyond_the_taps(y), beyond_the_taps(x)};
}

/// From [out, height, width, in / group] to [in, out / group, height, width].
ValueId transposed_convolution_weights(Rewriter& rewriter, const Node& node) {
  const int64_t groups = node.integer("group", 1);
  if (groups == 1) return rewriter.transpose(node.inputs[1], {3, 0, 1, 2});
  const Shape w = rewriter.shape(node.inputs[1]);
  const ValueId grouped = rewriter.reshape(node.inputs[1], {groups, w[0] / groups, w[1], w[2], w[3]});
  return rewriter.reshape(rewriter.transpose(grouped, {0, 4, 1, 2, 3}),
                          {groups * w[3], w[0] / groups, w[1], w[2]});
}

/// A Transpose that meets its inverse goes, so a model that was channels-first comes out as it was.
bool transpose_inputs(Rewriter& rewriter, Node& node) {
  if (node.op == "Transpose" && rewriter.producer(node.inputs[0], "Transpose"))
    return rewriter.replace(node, rewriter.transpose(node.inputs[0], permutation_of(rewriter.graph(), node)));
  if (!is_channels_last(node)) return false;
  const Traits& traits = traits_of(node);
  if (traits.convolution || traits.pool) spell_out_window(rewriter, node);
  if (traits.convolution) {
    node.inputs[1] = traits.transposed ? transposed_convolution_weights(rewriter, node)
                                       : rewriter.transpose(node.inputs[1], kToChannelsFirst);
  }
  node.inputs[0] = rewriter.transpose(node.inputs[0], kToChannelsFirst);
  node.op.insert(0, kChannelsFirst);
  return false;
}

int64_t transposed_elements(const Graph& graph) {
  int64_t elements = 0;
  for (const Node& node : graph.nodes) {
    if (node.op == "Transpose") elements += graph.output_of(node).type.shape.count();
  }
  return elements;
}

}  // namespace

bool is_channels_last(const Node& node) {
  const Traits& traits = traits_of(node);
  return traits.convolution || traits.pool || node.op == "DepthToSpace" || node.op == "SpaceToDepth";
}

void move_channels_first(Graph& graph) {
  transpose_outputs(graph);
  Rewriter(graph).apply(transpose_inputs);

  // Sinking also moves the model's own transposes, which hides patterns that compilers look for. So it must
  // gain much, as it does where every convolution lies between two. But a Transpose between a layer and
  // its QuantizeLinear hides the most important pattern of all.
  Graph sunk = graph;
  Rewriter rewriter(sunk);
  sink_transposes_to_channels_last(rewriter);
  simplify(rewriter);
  const bool is_quantised =
      std::ranges::any_of(graph.values, [](const Value& it) { return it.quantization.has_value(); });
  const int64_t before = transposed_elements(graph), after = transposed_elements(sunk);
  if (2 * after < before || (is_quantised && after <= before && before > 0)) graph = std::move(sunk);
}

}  // namespace sinew
