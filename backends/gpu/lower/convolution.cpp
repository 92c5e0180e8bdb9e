// Conv, ConvTranspose and MatMul.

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
constexpr int kMatMulRows = 4;

std::string function_of(const Activation& activation) {
  static constexpr std::array kNames{"Identity",    "LeakyRelu", "Sigmoid", "Tanh",
                                     "HardSigmoid", "HardSwish", "Silu"};
  return concat("fn_", kNames[static_cast<int>(activation.function)]);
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

BlockId pack_panels(Builder& builder, const Filters& filters) {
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
  return builder.packed("panels " + filters.key, divide_up(filters.outputs, kPanelChannels) * panel_size / 4,
                        builder.storage(), fill);
}

BlockId pack_depthwise(Builder& builder, const Filters& filters) {
  const int64_t channels = round_up(filters.outputs, 4);
  const auto fill = [=](float* to) {
    const Tensor weights = filters.weights->load().as(DType::Float32);
    for (int64_t i = 0; i < weights.count(); ++i) {
      to[i % filters.taps * channels + i / filters.taps] = weights.data<float>()[i];
    }
    const Tensor biases = filters.load_biases();
    std::copy_n(biases.data<float>(), filters.outputs, to + filters.taps * channels);
  };
  return builder.packed("depthwise " + filters.key, (filters.taps + 1) * channels / 4, builder.storage(),
                        fill);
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

Operand convolution(Builder& builder, const Node& node) {
  const Graph& graph = builder.graph();
  const Filters filters(graph, node);
  const auto [y, x] = window_of(graph, node);
  const bool is_depthwise = suits_depthwise_kernel(node, filters, x);
  const Operand source = padded_for_groups(builder, builder.input(node, 0), filters);
  const Operand result = builder.result(graph.output_of(node).type.shape, builder.storage());
  const int64_t depth = divide_up(filters.merged_groups() * filters.inputs, 4);
  const int64_t group_slices = divide_up(filters.merged_groups() * filters.outputs / filters.groups, 4);
  require(filters.taps * depth <= kMaxLoop);

  const auto [first, after] = epilogue_of(node);
  Step step{
      .constants = {{"ACTIVATION", function_of(first)}},
      .uses = {{"SOURCE_TYPE", source.block}},
      .parameters =
          parameter_words(result.rows(), x.output, y.output, result.slices(), result.channels(), x.input,
                          y.input, source.slices(), depth, group_slices, x.taps, y.taps, x.stride, y.stride,
                          x.dilation, y.dilation, x.pad_before, y.pad_before, first.alpha, first.beta,
                          first.min, first.max, after.alpha, after.beta, after.min, after.max),
      .multiply_adds = multiply_adds(graph, node),
      .tiling = Tiling{is_depthwise, 1, result.rows(), result.slices(), group_slices, filters.taps * depth}};
  if (is_depthwise) {
    step.file = "depthwise.kernel";
    step.constants.insert(
        {{"TAPS_X", concat(x.taps)}, {"STRIDE_X", concat(x.stride)}, {"DILATION_X", concat(x.dilation)}});
    step.uses.push_back({"WEIGHTS_TYPE", pack_depthwise(builder, filters)});
    step.tiling->rows = result.rows() / x.output;
    step.tiling->pixels = x.output;
  } else {
    step.file = "conv.kernel";
    if (is_pointwise(x) && is_pointwise(y)) {
      step.constants["POINTWISE"];
    } else if (traits_of(node).transposed) {
      step.constants["TRANSPOSED"];
    }
    step.uses.push_back({"WEIGHTS_TYPE", pack_panels(builder, filters)});
  }
  if (node.has_input(3)) {
    step.constants["AFTER_RESIDUAL"] = function_of(after);
    step.uses.push_back({"RESIDUAL_TYPE", expand(builder, builder.input(node, 3), result.shape).block});
  }
  step.uses.push_back({"RESULT_TYPE", result.block});
  builder.emit(std::move(step));
  return result;
}

Shape with_matrix(Shape items, int64_t rows, int64_t columns) {
  items.push_back(rows);
  items.push_back(columns);
  return items;
}

Operand matrix_product(Builder& builder, const Node& node) {
  Operand a = builder.input(node, 0);
  Operand b = builder.input(node, 1);
  const Shape& shape = builder.graph().output_of(node).type.shape;
  const int item_rank = shape.rank() - (a.shape.rank() > 1) - (b.shape.rank() > 1);
  require(item_rank + 2 <= Shape::kMaxRank && a.slices() <= kMaxLoop);
  const Shape items(std::span(shape.begin(), item_rank));
  const int64_t depth = a.channels();
  const int64_t rows = a.shape.rank() > 1 ? a.shape[a.shape.rank() - 2] : 1;
  if (b.shape.rank() == 1) b = reshape(builder, b, {depth, 1});
  const int64_t columns = b.channels();

  const bool shares_a = a.rows() == rows;
  const bool shares_b = b.rows() == depth;
  if (!shares_a) a = expand(builder, a, with_matrix(items, rows, depth));
  if (!shares_b) b = expand(builder, b, with_matrix(items, depth, columns));
  const Operand result = builder.result(with_matrix(items, rows, columns), builder.storage());
  const int64_t threads = items.count() * divide_up(rows, kMatMulRows) * result.slices();
  builder.emit(
      {.file = "matmul.kernel",
       .constants = {{"ROWS", concat(kMatMulRows)}},
       .uses = {{"A_TYPE", a.block}, {"B_TYPE", b.block}, {"RESULT_TYPE", result.block}},
       .parameters = parameter_words(threads, rows, depth, result.slices(), columns,
                                     shares_a ? 0 : rows * a.slices(), shares_b ? 0 : depth * b.slices()),
       .threads = threads,
       .multiply_adds = shape.count() * depth});
  return reshape(builder, result, shape);
}

}  // namespace

std::vector<Rule> convolution_rules() {
  return {{"Conv", convolution}, {"ConvTranspose", convolution}, {"MatMul", matrix_product}};
}

}  // namespace sinew::gpu
