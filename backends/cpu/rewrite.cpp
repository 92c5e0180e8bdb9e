#include "backends/cpu/rewrite.h"

#include <algorithm>

#include "backends/cpu/base/own_operators.h"
#include "backends/cpu/layers/layer.h"
#include "backends/cpu/usage.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

/// Replaces nodes, one at a time and in order. What replaces a node runs in its place.
class Editor {
 public:
  explicit Editor(Graph& graph) : graph(graph), usage(graph), replacements_(graph.nodes.size()) {}

  /// The untouched node that makes a value for a single use, or null.
  const Node* private_maker(ValueId value) const {
    const int index = usage.private_maker(value);
    return index == kNoNode || replacements_[index] ? nullptr : &graph.nodes[index];
  }

  const Shape& shape(ValueId value) const { return graph.values[value].type.shape; }
  ValueId add_like(ValueId value, const Shape& shape) {
    Value copy = graph.values[value];
    copy.type.shape = shape;
    return graph.add_value(std::move(copy));
  }

  void replace(const Node& node, std::vector<Node> with) {
    replacements_[&node - graph.nodes.data()] = std::move(with);
  }

  void commit() {
    std::vector<Node> nodes;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!replacements_[i]) nodes.push_back(std::move(graph.nodes[i]));
      if (replacements_[i]) nodes.insert(nodes.end(), replacements_[i]->begin(), replacements_[i]->end());
    }
    graph.nodes = std::move(nodes);
  }

  Graph& graph;
  const Usage usage;

 private:
  std::vector<std::optional<std::vector<Node>>> replacements_;
};

bool moves_forward(const std::vector<ResizeTap>& taps) {
  const auto steps_back = [](const ResizeTap& a, const ResizeTap& b) {
    return b.first < a.first || b.second < a.second;
  };
  return !taps.empty() && std::adjacent_find(taps.begin(), taps.end(), steps_back) == taps.end();
}

bool keeps_axis(const Graph& graph, const Node& node, int axis) {
  const std::vector<ResizeTap> taps = resize_taps(graph, node, axis);
  int position = 0;
  return std::ssize(taps) == graph.input_of(node, 0).type.shape[axis] &&
         std::all_of(taps.begin(), taps.end(),
                     [&](const ResizeTap& tap) { return tap.first == position++ && tap.weight == 0; });
}

void set_taps(Node& node, char axis, const std::vector<ResizeTap>& taps) {
  Ints sources;
  Floats weights;
  for (const ResizeTap& tap : taps) {
    sources.insert(sources.end(), {tap.first, tap.second});
    weights.push_back(tap.weight);
  }
  node.attributes[concat(axis, "_sources")] = sources;
  node.attributes[concat(axis, "_weights")] = weights;
}

void recognise_image_resize(Editor& editor, const Node& node) {
  if (node.op != "Resize") return;
  const Graph& graph = editor.graph;
  if (!joins_images(graph, node)) return;
  const auto y = resize_taps(graph, node, 1), x = resize_taps(graph, node, 2);
  if (!moves_forward(y) || x.empty() || !keeps_axis(graph, node, 0) || !keeps_axis(graph, node, 3)) return;
  Node resize{std::string(kResizeImage), node.name, {node.inputs[0]}, node.outputs};
  set_taps(resize, 'y', y);
  set_taps(resize, 'x', x);
  editor.replace(node, {resize});
}

/// Both are linear, so the convolution can run first, on fewer pixels. Its epilogue stays last.
void convolve_before_enlarging(Editor& editor, const Node& conv) {
  if (!is_pointwise(editor.graph, conv)) return;
  const Node* resize = editor.private_maker(conv.inputs[0]);
  if (!resize || resize->op != kResizeImage) return;
  Shape small = editor.shape(resize->inputs[0]);
  if (small.count() * 2 > editor.shape(conv.inputs[0]).count()) return;
  small[3] = editor.shape(conv.outputs[0])[3];

  Node first = conv;
  first.inputs.resize(kResidualInput, kAbsent);
  first.inputs[0] = resize->inputs[0];
  first.outputs = {editor.add_like(conv.outputs[0], small)};
  set_epilogue(first, {});
  Node second = *resize;
  second.inputs = {first.outputs[0]};
  if (conv.has_input(kResidualInput))
    second.inputs = {first.outputs[0], kAbsent, kAbsent, conv.inputs[kResidualInput]};
  second.outputs = conv.outputs;
  set_epilogue(second, epilogue_of(conv));
  editor.replace(*resize, {});
  editor.replace(conv, {first, second});
}

void fuse_sum_into_resize(Editor& editor, const Node& sum) {
  if (sum.op != "Add" || editor.shape(sum.inputs[0]) != editor.shape(sum.inputs[1])) return;
  for (const int side : {0, 1}) {
    const Node* resize = editor.private_maker(sum.inputs[side]);
    if (!resize || resize->op != kResizeImage || resize->has_input(kResidualInput)) continue;
    Node fused = *resize;
    fused.inputs = {resize->inputs[0], kAbsent, kAbsent, sum.inputs[1 - side]};
    fused.outputs = sum.outputs;
    editor.replace(*resize, {});
    return editor.replace(sum, {fused});
  }
}

/// The pointwise convolutions and reshapes that serve only to make `value`, the last first.
std::vector<const Node*> per_pixel_makers(const Editor& editor, ValueId value) {
  std::vector<const Node*> makers;
  const Node* node = editor.private_maker(value);
  for (; node && traits_of(*node).view; node = editor.private_maker(node->inputs[0])) makers.push_back(node);
  while (node && is_pointwise(editor.graph, *node) && !node->has_input(kResidualInput)) {
    makers.push_back(node);
    node = editor.private_maker(node->inputs[0]);
  }
  return makers;
}

void convolve_only_gathered_pixels(Editor& editor, const Node& gather) {
  if (gather.op != "GatherND" || gather.integer("batch_dims", 0) != 0) return;
  const std::vector<const Node*> makers = per_pixel_makers(editor, gather.inputs[0]);
  const auto last_conv =
      std::find_if(makers.begin(), makers.end(), [](auto* node) { return traits_of(*node).convolution; });
  const ValueId indices = gather.inputs[1];
  if (last_conv == makers.end() || editor.shape(indices).count() == 0) return;

  const Shape data = editor.shape(gather.inputs[0]);
  const int64_t channels = editor.shape((*last_conv)->outputs[0]).back();
  const int64_t count = editor.shape(indices).count() / editor.shape(indices).back();
  const int64_t slice = editor.shape(gather.outputs[0]).count() / count;
  if (channels % slice != 0 || count * 2 > data.count() / channels) return;

  const auto gathered = [&](ValueId image) {
    return editor.add_like(image, {1, 1, count, editor.shape(image)[3]});
  };
  const Attributes layout{{"sides", Ints(data.begin(), data.end())}, {"channels", channels}};
  const ValueId image = makers.back()->inputs[0];
  std::vector<Node> nodes{
      {std::string(kGatherPixels), gather.name, {image, indices}, {gathered(image)}, layout}};
  for (auto maker = makers.rbegin(); maker != makers.rend(); ++maker) {
    editor.replace(**maker, {});
    if (traits_of(**maker).view) continue;
    Node conv = **maker;
    conv.inputs[0] = nodes.back().outputs[0];
    conv.outputs = {gathered(conv.outputs[0])};
    nodes.push_back(std::move(conv));
  }
  nodes.push_back(
      {std::string(kPickChannels), gather.name, {nodes.back().outputs[0], indices}, gather.outputs, layout});
  editor.replace(gather, std::move(nodes));
}

}  // namespace

Graph rewrite_for_cpu(Graph graph) {
  for (const auto rule : {recognise_image_resize, convolve_before_enlarging, fuse_sum_into_resize,
                          convolve_only_gathered_pixels}) {
    Editor editor(graph);
    for (const Node& node : graph.nodes) rule(editor, node);
    editor.commit();
  }
  return graph;
}

}  // namespace sinew::cpu
