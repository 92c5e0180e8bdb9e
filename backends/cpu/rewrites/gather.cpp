#include <algorithm>

#include "backends/cpu/base/own_operators.h"
#include "backends/cpu/layers/layer.h"
#include "backends/cpu/rewrites/rules.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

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

}  // namespace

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

}  // namespace sinew::cpu
