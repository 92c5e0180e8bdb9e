#include <algorithm>
#include <functional>

#include "backends/cpu/base/own_operators.h"
#include "backends/cpu/layers/sliding.h"
#include "backends/cpu/rewrites/rules.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

/// From [out, height, width, in] to [height * width * out, 1, 1, in].
Tensor weights_by_tap(const Tensor& weights) {
  const int64_t outputs = weights.shape()[0], channels = weights.shape()[3];
  const int64_t taps = weights.count() / (outputs * channels);
  Tensor by_tap({DType::Float32, {taps * outputs, 1, 1, channels}});
  for (int64_t i = 0; i < outputs * taps; ++i) {
    std::copy_n(weights.data<float>() + i * channels, channels,
                by_tap.data<float>() + (i % taps * outputs + i / taps) * channels);
  }
  return by_tap;
}

}  // namespace

void convolve_tap_by_tap(Editor& editor, const Node& conv) {
  Graph& graph = editor.graph;
  const Traits& traits = traits_of(conv);
  if (!traits.convolution || traits.transposed || conv.integer("group", 1) != 1) return;
  if (!joins_images(graph, conv) || !has_constant_weights(graph, conv) ||
      graph.input_of(conv, 1).quantization)
    return;
  const Window window = window_of(graph, conv);
  const auto keeps_size = [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1 && axis.output == axis.input;
  };
  const Shape weights = editor.shape(conv.inputs[1]);
  const int64_t outputs = weights[0], taps = weights[1] * weights[2], channels = weights[3];
  // With a 3x3 window it pays only for a single output, which would leave all but one lane idle.
  const bool is_large = taps > 9 || (taps == 9 && outputs == 1);
  if (!keeps_size(window.y) || !keeps_size(window.x) || !is_large || taps * outputs > 4 * channels) return;
  Shape products = editor.shape(conv.outputs[0]);
  products[3] *= taps;
  if (!holds_floats({.type = {DType::Float32, products}})) return;

  const auto add_constant = [&](const Shape& shape, const std::string& key, std::function<Tensor()> load) {
    return graph.add_value(
        {conv.name, {DType::Float32, shape}, std::make_shared<Constant>(Constant{key, std::move(load)})});
  };
  Node multiply{
      conv.op, conv.name, {conv.inputs[0]}, {graph.add_value({conv.name, {DType::Float32, products}})}};
  const std::shared_ptr<const Constant> plain = graph.input_of(conv, 1).constant;
  multiply.inputs.push_back(add_constant({products[3], 1, 1, channels}, "by tap|" + plain->key,
                                         [plain] { return weights_by_tap(plain->load()); }));
  if (conv.has_input(2)) {
    // The tap on the pixel itself is never in the padding, so it carries the bias.
    const int64_t first = (window.y.pad_before * weights[2] + window.x.pad_before) * outputs;
    const std::shared_ptr<const Constant> bias = graph.input_of(conv, 2).constant;
    multiply.inputs.push_back(
        add_constant({products[3]}, concat("at ", first, " of ", products[3], "|", bias->key), [=] {
          Tensor padded({DType::Float32, {products[3]}});
          std::copy_n(bias->load().data<float>(), outputs, padded.data<float>() + first);
          return padded;
        }));
  }
  Node sum{
      std::string(kSumTaps),
      conv.name,
      multiply.outputs,
      conv.outputs,
      {{"taps", Ints{weights[1], weights[2]}}, {"before", Ints{window.y.pad_before, window.x.pad_before}}}};
  if (conv.has_input(kResidualInput))
    sum.inputs = {multiply.outputs[0], kAbsent, kAbsent, conv.inputs[kResidualInput]};
  set_epilogue(sum, epilogue_of(conv));
  editor.replace(conv, {multiply, sum});
}

}  // namespace sinew::cpu
