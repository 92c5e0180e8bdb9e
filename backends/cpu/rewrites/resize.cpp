#include <algorithm>

#include "backends/cpu/base/own_operators.h"
#include "backends/cpu/layers/layer.h"
#include "backends/cpu/rewrites/rules.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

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

}  // namespace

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

void fuse_activation_into_resize(Editor& editor, const Node& node) {
  const std::optional<Activation> activation = activation_of(editor.graph, node);
  const Node* resize = activation ? editor.private_maker(node.inputs[0]) : nullptr;
  if (!resize || resize->op != kResizeImage) return;
  Epilogue epilogue = epilogue_of(*resize);
  Activation& last = resize->has_input(kResidualInput) ? epilogue.after_residual : epilogue.activation;
  if (last != Activation{}) return;
  last = *activation;
  Node fused = *resize;
  fused.outputs = node.outputs;
  set_epilogue(fused, epilogue);
  editor.replace(*resize, {});
  editor.replace(node, {fused});
}

}  // namespace sinew::cpu
