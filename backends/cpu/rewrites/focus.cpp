#include <algorithm>
#include <array>

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/rewrites/rules.h"
#include "core/compile/axes.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

/// Every second pixel of an image, down and across.
struct Quarter {
  ValueId image;
  std::array<int64_t, 2> start{-1, -1};
  std::vector<const Node*> slices;
};

std::optional<Quarter> quarter_of(const Editor& editor, ValueId value, int y_axis) {
  const Graph& graph = editor.graph;
  Quarter quarter{value};
  while (std::ranges::min(quarter.start) < 0) {
    const Node* slice = editor.private_maker(quarter.image);
    if (!slice || slice->op != "Slice" || !joins_images(graph, *slice)) return std::nullopt;
    const Ints axes = working_axes(graph, *slice).value_or(Ints()), starts = constant_ints(graph, *slice, 1);
    if (constant_ints(graph, *slice, 4) != Ints(axes.size(), 2)) return std::nullopt;
    for (size_t i = 0; i < axes.size(); ++i) {
      const bool halves = editor.shape(slice->inputs[0])[axes[i]] == 2 * editor.shape(quarter.image)[axes[i]];
      const int64_t side = axes[i] - y_axis;
      if (side < 0 || side > 1 || !halves || quarter.start[side] >= 0 || starts[i] < 0) return std::nullopt;
      quarter.start[side] = starts[i];
    }
    quarter.slices.push_back(slice);
    quarter.image = slice->inputs[0];
  }
  return quarter;
}

Tensor picking_weights(const std::vector<Quarter>& quarters, int64_t channels) {
  Tensor weights({DType::Float32, {std::ssize(quarters) * channels, 2, 2, channels}});
  float* filter = weights.data<float>();
  for (const Quarter& quarter : quarters) {
    const int64_t tap = 2 * quarter.start[0] + quarter.start[1];
    for (int64_t channel = 0; channel < channels; ++channel, filter += 4 * channels)
      filter[tap * channels + channel] = 1;
  }
  return weights;
}

}  // namespace

void convolve_for_focus(Editor& editor, const Node& conv) {
  if (!traits_of(conv).convolution || conv.integer("group", 1) != 1 || !joins_images(editor.graph, conv))
    return;
  // The picking takes time by the square of the channels.
  constexpr int64_t kMostChannels = 16;
  const int64_t outputs = editor.shape(conv.inputs[0]).back();
  const Node* last = editor.private_maker(conv.inputs[0]);
  if (!last || outputs > kMostChannels) return;
  const bool is_transposed =
      last->op == "Transpose" && permutation_of(editor.graph, *last) == Ints{0, 2, 3, 1};
  const Node* concat = is_transposed ? editor.private_maker(last->inputs[0]) : last;
  const int channel_axis = is_transposed ? 1 : 3;
  if (!concat || concat->op != "Concat" || working_axes(editor.graph, *concat) != Ints{channel_axis}) return;

  std::vector<Quarter> quarters;
  for (const ValueId input : concat->inputs) {
    const std::optional<Quarter> quarter = quarter_of(editor, input, is_transposed ? 2 : 1);
    if (!quarter || (!quarters.empty() && quarter->image != quarters[0].image)) return;
    quarters.push_back(*quarter);
  }
  for (const Quarter& quarter : quarters) {
    for (const Node* slice : quarter.slices) editor.replace(*slice, {});
  }
  editor.replace(*concat, {});
  std::vector<Node> nodes;
  ValueId image = quarters[0].image;
  if (is_transposed) {
    const Shape shape = editor.shape(image);
    nodes.push_back({last->op, last->name, {image}, {}, last->attributes});
    image = editor.add_like(image, {shape[0], shape[2], shape[3], shape[1]});
    nodes.back().outputs = {image};
  }
  const ValueId weights =
      editor.graph.add_constant(last->name, picking_weights(quarters, editor.shape(image)[3]));
  nodes.push_back({"Conv", last->name, {image, weights}, last->outputs, {{"strides", Ints{2, 2}}}});
  editor.replace(*last, std::move(nodes));
}

}  // namespace sinew::cpu
