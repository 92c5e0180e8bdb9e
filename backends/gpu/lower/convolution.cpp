// Conv and ConvTranspose. A pointwise one takes in the depthwise one, or the scaling of channels, before it.

#include <bit>
#include <numeric>

#include "backends/gpu/lower/builder.h"
#include "core/ops/epilogue.h"
#include "core/ops/window.h"

namespace sinew::gpu {
namespace {

constexpr int64_t kPanelChannels = 16;
// The depthwise kernel keeps a row of source pixels in registers.
constexpr int kMaxDepthwiseSpan = 25;
constexpr int kMaxDepthwiseStride = 4;
// A separable kernel filters its source again for each so many channels of the result. That pays while the
// multiply-adds that it repeats, for one item, take less time than the dispatch and the memory that it saves.
constexpr int64_t kSeparableChannels = 64;
constexpr int64_t kMostRepeatedWork = 2'500'000;
constexpr int64_t kMaxSeparableTaps = 49;
constexpr int64_t kMaxSeparableChannels = 1024;

/// The activation without its clamp, as an expression in x. Bits say a float exactly in all three languages.
std::string expression_of(const Activation& activation) {
  static constexpr std::array kNames{"Identity",    "LeakyRelu", "Sigmoid", "Tanh",
                                     "HardSigmoid", "HardSwish", "Silu"};
  const auto literal = [](float number) {
    return concat("float_from_bits(", std::bit_cast<uint32_t>(number), "u)");
  };
  return concat("fn_", kNames[static_cast<int>(activation.function)], "(x, ", literal(activation.alpha), ", ",
                literal(activation.beta), ")");
}

/// A convolution's weights, [outputs, taps, inputs], and its biases.
struct Filters {
  Filters(const Graph& graph, const Node& node) : weights(graph.input_of(node, 1).constant) {
    if (node.has_input(2)) biases = graph.input_of(node, 2).constant;
    require(weights && (biases || !node.has_input(2)));
    const Shape& shape = graph.input_of(node, 1).type.shape;
    outputs = shape[0];
    taps = shape[1] * shape[2];
    inputs = shape[3];
    groups = node.integer("group", 1);
    key = concat(shape, " in ", groups, " ", weights->key, " + ", biases ? biases->key : "");
  }

  Tensor load_biases() const {
    return biases ? biases->load().as(DType::Float32) : Tensor({DType::Float32, {outputs}});
  }

  /// How many groups run as one, with zeros between their weights, so that each starts on a slice.
  int64_t merged_groups() const {
    const int64_t least = 4 / std::gcd(int64_t{4}, std::gcd(inputs, outputs / groups));
    return std::min(least, groups);
  }

  std::shared_ptr<const Constant> weights;
  std::shared_ptr<const Constant> biases;
  int64_t outputs, taps, inputs, groups;
  std::string key;
};

/// Weights in the order that a kernel reads them.
struct Packing {
  std::string key;
  int64_t slices = 0;
  std::function<void(float* zeroed)> fill;
};

Packing in_panels(const Filters& filters) {
  const int64_t padded_inputs = round_up(filters.merged_groups() * filters.inputs, 4);
  const int64_t bias_row = filters.taps * padded_inputs;
  const int64_t panel_size = (bias_row + 1) * kPanelChannels;
  const auto fill = [=](float* panels) {
    const Tensor weights = filters.weights->load().as(DType::Float32);
    const Tensor biases = filters.load_biases();
    const float* from = weights.data<float>();
    for (int64_t output = 0; output < filters.outputs; ++output) {
      float* column = panels + output / kPanelChannels * panel_size + output % kPanelChannels;
      const int64_t group = output / (filters.outputs / filters.groups);
      const int64_t first_input = group % filters.merged_groups() * filters.inputs;
      for (int64_t row = first_input; row < bias_row; row += padded_inputs) {
        for (int64_t input = 0; input < filters.inputs; ++input)
          column[(row + input) * kPanelChannels] = *from++;
      }
      column[bias_row * kPanelChannels] = biases.data<float>()[output];
    }
  };
  return {"panels " + filters.key, divide_up(filters.outputs, kPanelChannels) * panel_size / 4, fill};
}

Packing by_tap(const Filters& filters) {
  const int64_t channels = round_up(filters.outputs, 4);
  const auto fill = [=](float* to) {
    const Tensor weights = filters.weights->load().as(DType::Float32);
    for (int64_t i = 0; i < weights.count(); ++i) {
      to[i % filters.taps * channels + i / filters.taps] = weights.data<float>()[i];
    }
    const Tensor biases = filters.load_biases();
    std::copy_n(biases.data<float>(), filters.outputs, to + filters.taps * channels);
  };
  return {"depthwise " + filters.key, (filters.taps + 1) * channels / 4, fill};
}

Packing one_after_another(const Packing& first, const Packing& second) {
  return {first.key + ", " + second.key, first.slices + second.slices, [=](float* to) {
            first.fill(to);
            second.fill(to + 4 * first.slices);
          }};
}

bool suits_depthwise_kernel(const Node& node, const Filters& filters, const WindowAxis& x) {
  return !traits_of(node).transposed && filters.inputs == 1 && filters.outputs == filters.groups &&
         x.stride <= kMaxDepthwiseStride && int64_t{x.taps - 1} * x.dilation < kMaxDepthwiseSpan;
}

bool is_pointwise(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.input == axis.output;
}

/// Evens out groups that merge, by adding channels of zeros to the source until the last group is whole.
Operand padded_for_groups(Builder& builder, const Operand& source, const Filters& filters) {
  const int64_t channels = round_up(filters.groups, filters.merged_groups()) * filters.inputs;
  if (divide_up(channels, 4) == source.slices()) return source;
  std::vector<Ints> positions;
  for (const int64_t side : source.shape) positions.push_back(counting(side));
  positions.back().resize(channels, -1);
  return pick(builder, source, positions);
}

/// The depthwise convolution that only this pointwise one reads, if the two are faster as one step.
const Node* depthwise_before(const Builder& builder, const Node& pointwise) {
  const Graph& graph = builder.graph();
  const Node* node = builder.sole_producer(pointwise.inputs[0]);
  if (!node || !builder.has(pointwise.inputs[0]) || !traits_of(*node).convolution || node->has_input(3))
    return nullptr;
  const Filters filters(graph, *node);
  const Shape& result = graph.output_of(pointwise).type.shape;
  const int64_t repeats = divide_up(result.back(), kSeparableChannels) - 1;
  const bool pays = repeats * multiply_adds(graph, *node) / result[0] <= kMostRepeatedWork &&
                    filters.taps <= kMaxSeparableTaps && filters.outputs <= kMaxSeparableChannels;
  return pays && suits_depthwise_kernel(*node, filters, window_of(graph, *node).x) ? node : nullptr;
}

/// An image, and a factor for each of its items' channels, as squeeze-and-excitation makes.
struct ScaledImage {
  Operand image;
  Operand scales;
};

std::optional<ScaledImage> scaling_before(Builder& builder, const Node& pointwise) {
  const Node* node = builder.sole_producer(pointwise.inputs[0]);
  if (!node || node->op != "Mul" || !builder.has(node->inputs[0]) || !builder.has(node->inputs[1]))
    return std::nullopt;
  const Shape& shape = builder.graph().output_of(*node).type.shape;
  for (const size_t side : {0, 1}) {
    const ScaledImage scaled{builder.input(*node, side), builder.input(*node, 1 - side)};
    if (scaled.image.shape == shape && scaled.scales.shape == Shape{shape[0], 1, 1, shape[3]}) return scaled;
  }
  return std::nullopt;
}

/// Gives the kernel the numbers of epilogue.inc's shape, in their order.
void add_shape(Step& step, const WindowAxis& y, const WindowAxis& x, int64_t channels) {
  const std::pair<const char*, int64_t> fields[]{{"width", x.output},
                                                 {"height", y.output},
                                                 {"channels", channels},
                                                 {"source_width", x.input},
                                                 {"source_height", y.input},
                                                 {"depth", step.tiling->depth},
                                                 {"group_slices", step.tiling->group_slices},
                                                 {"taps_x", x.taps},
                                                 {"taps_y", y.taps},
                                                 {"stride_x", x.stride},
                                                 {"stride_y", y.stride},
                                                 {"dilation_x", x.dilation},
                                                 {"dilation_y", y.dilation},
                                                 {"pad_x", x.pad_before},
                                                 {"pad_y", y.pad_before}};
  step.fixed_shape["FIXED_SHAPE"];
  for (const auto& [name, number] : fields) {
    step.parameters.push_back(parameter_word(number));
    step.fixed_shape[concat("FIXED_", name)] = concat("(", number, ")");
  }
}

Operand convolution(Builder& builder, const Node& node) {
  const Graph& graph = builder.graph();
  const Filters filters(graph, node);
  const auto [y, x] = window_of(graph, node);
  const bool is_plain_product = is_pointwise(x) && is_pointwise(y) && filters.groups == 1;
  const Node* inner = is_plain_product ? depthwise_before(builder, node) : nullptr;
  const std::optional<ScaledImage> scaled =
      is_plain_product && !node.has_input(3) ? scaling_before(builder, node) : std::nullopt;
  const Operand source = inner    ? builder.input(*inner, 0)
                         : scaled ? scaled->image
                                  : padded_for_groups(builder, builder.input(node, 0), filters);
  const Operand result = builder.result(graph.output_of(node).type.shape, builder.storage());

  Step step{.file = "conv.kernel",
            .uses = {window_on("SOURCE_TYPE", source)},
            .parameters = parameter_words(result.rows()),
            .multiply_adds = multiply_adds(graph, node),
            .tiling = Tiling{
                .pixels = result.rows(),
                .slices = result.slices(),
                .group_slices = divide_up(filters.merged_groups() * filters.outputs / filters.groups, 4),
                .depth = divide_up(filters.merged_groups() * filters.inputs, 4),
                .taps = filters.taps}};
  Tiling& tiling = *step.tiling;
  require(tiling.taps * tiling.depth <= kMaxLoop);

  Packing packing = in_panels(filters);
  Activation inner_activation;
  if (inner) {
    step.file = "separable.kernel";
    inner_activation = epilogue_of(*inner).activation;
    step.constants = {{"POINTWISE", ""}, {"INNER_ACTIVATION", expression_of(inner_activation)}};
    step.multiply_adds += multiply_adds(graph, *inner);
    tiling.kind = Tiling::Kind::Separable;
    packing = one_after_another(packing, by_tap(Filters(graph, *inner)));
  } else if (!scaled && suits_depthwise_kernel(node, filters, x)) {
    step.file = "depthwise.kernel";
    step.constants = {{"LINE_TAPS", concat(x.taps)},
                      {"LINE_STRIDE", concat(x.stride)},
                      {"LINE_DILATION", concat(x.dilation)}};
    tiling.kind = Tiling::Kind::Depthwise;
    tiling.rows = result.rows() / x.output;
    tiling.pixels = x.output;
    packing = by_tap(filters);
  } else if (is_pointwise(x) && is_pointwise(y)) {
    step.constants["POINTWISE"];
  } else if (traits_of(node).transposed) {
    step.constants["TRANSPOSED"];
  }
  // A source in floats may be very large, and then its weights may be too small for halves.
  const Element weights = builder.element_of(source) == Element::Float4 ? Element::Float4 : builder.storage();
  step.uses.push_back({"WEIGHTS_TYPE", builder.packed(packing.key, packing.slices, weights, packing.fill)});

  const auto [window_y, window_x] = window_of(graph, inner ? *inner : node);
  add_shape(step, window_y, window_x, result.channels());
  const auto [first, after] = epilogue_of(node);
  for (const Activation& bounds : {first, after, inner_activation})
    step.parameters.insert(step.parameters.end(), {parameter_word(bounds.min), parameter_word(bounds.max)});
  step.constants["ACTIVATION"] = expression_of(first);
  if (node.has_input(3)) {
    step.constants["AFTER_RESIDUAL"] = expression_of(after);
    step.uses.push_back(window_on("RESIDUAL_TYPE", expand(builder, builder.input(node, 3), result.shape)));
  } else if (scaled) {
    step.constants["SCALED"];
    step.uses.push_back(window_on("SCALES_TYPE", scaled->scales));
  }
  step.uses.push_back(window_on("RESULT_TYPE", result));
  builder.emit(std::move(step));
  return result;
}

}  // namespace

std::vector<Rule> convolution_rules() { return {{"Conv", convolution}, {"ConvTranspose", convolution}}; }

}  // namespace sinew::gpu
