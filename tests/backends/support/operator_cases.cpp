// One row here tests an operator on every back end. Sizes are odd, so that no tile or vector comes out even.
#include "tests/backends/support/operator_cases.h"

#include <cmath>

namespace sinew::test {
namespace {

using Build = std::function<ValueId(Example&)>;
using Cases = std::vector<OperatorCase>;

struct Filter {
  int64_t out;
  int64_t height = 1;
  int64_t width = height;
  Attributes attributes = {};
  /// The share of weights that are zero.
  float zeros = 0;
  const char* op = "Conv";
};

const std::pair<const std::string, Attribute> kSame{"auto_pad", std::string("SAME_UPPER")};
const std::pair<const std::string, Attribute> kHalve{"strides", Ints{2, 2}};

std::pair<const std::string, Attribute> groups(int64_t count) { return {"group", count}; }
std::pair<const std::string, Attribute> pads(int64_t top, int64_t left, int64_t bottom, int64_t right) {
  return {"pads", Ints{top, left, bottom, right}};
}

/// Weights are scaled so that the output is about as large as the input.
ValueId conv(Example& e, ValueId x, int64_t channels, const Filter& f) {
  const int64_t group = Node{.attributes = f.attributes}.integer("group", 1);
  const Shape shape{f.out, f.height, f.width, channels / group};
  const float limit = 2 / std::sqrt(static_cast<float>(shape.count()) / f.out * (1 - f.zeros));
  const Tensor weights = random_tensor(shape, e.graph().values.size(), -limit, limit);
  for (float& weight : weights.values<float>()) weight *= std::abs(weight) >= f.zeros * limit;
  return e.node(f.op, {x, e.constant(weights), e.weights({f.out})}, f.attributes);
}

Build conv(const Shape& input, const Filter& filter) {
  return [=](Example& e) { return conv(e, e.in(input), input.back(), filter); };
}

Build depthwise(const Shape& input, int64_t side, Attributes attributes) {
  attributes.insert(groups(input.back()));
  return conv(input, {input.back(), side, side, attributes});
}

Build transposed(const Shape& input, int64_t out, int64_t side, const Attributes& attributes) {
  return conv(input, {out, side, side, attributes, 0, "ConvTranspose"});
}

/// One node, whose inputs are random tensors and then lists of integers.
Build op(const std::string& name, const std::vector<Shape>& shapes, const Attributes& attributes = {},
         const std::vector<Ints>& lists = {}) {
  return [=](Example& e) {
    std::vector<ValueId> inputs;
    for (const Shape& shape : shapes) inputs.push_back(e.in(shape));
    for (const Ints& list : lists) inputs.push_back(e.ints(list));
    return e.node(name, inputs, attributes);
  };
}

Build then(const Build& first, const std::string& name, const Attributes& attributes = {}) {
  return [=](Example& e) { return e.node(name, {first(e)}, attributes); };
}

Build plus_input(const Build& first, const Shape& shape) {
  return [=](Example& e) { return e.node("Add", {first(e), e.in(shape)}); };
}

ValueId relu6(Example& e, ValueId x) { return e.node("Clip", {x, e.scalar(0), e.scalar(6)}); }
ValueId to_float(Example& e, ValueId x) { return e.node("Cast", {x}, {{"to", int64_t{1}}}); }

ValueId resize(Example& e, ValueId x, const Ints& sizes, const std::string& mode = "linear",
               const std::string& mapping = "half_pixel") {
  return e.node("Resize", {x, kAbsent, kAbsent, e.ints(sizes)},
                {{"mode", mode}, {"coordinate_transformation_mode", mapping}});
}

Build resize(const Shape& input, const Ints& sizes, const std::string& mode, const std::string& mapping) {
  return [=](Example& e) { return resize(e, e.in(input), sizes, mode, mapping); };
}

/// MobileNet's block: expand, depthwise, project, and add the input if it still fits.
Build bottleneck(const Shape& input, int64_t wide, int64_t side, int64_t stride, float zeros = 0) {
  return [=](Example& e) {
    const ValueId x = e.in(input);
    ValueId y = relu6(e, conv(e, x, input.back(), {.out = wide, .zeros = zeros}));
    y = relu6(e,
              conv(e, y, wide, {wide, side, side, {kSame, groups(wide), {"strides", Ints{stride, stride}}}}));
    y = conv(e, y, wide, {.out = input.back(), .zeros = zeros});
    return stride == 1 ? e.node("Add", {x, y}) : y;
  };
}

/// Puts each of `grid.scales.size()` slices of a tensor on its grid.
Tensor on_grid(const Shape& shape, const Quantization& grid) {
  const float lowest = grid.stored == DType::Int8 ? -128 : 0;
  const Tensor tensor = random_tensor(shape, shape.count(), lowest, lowest + 256);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const size_t slice = i * grid.scales.size() / tensor.count();
    float& value = tensor.data<float>()[i];
    value = (std::floor(value) - grid.zero_points[slice]) * grid.scales[slice];
  }
  return tensor;
}

/// As TFLite has them: int8 with a scale for each channel, or uint8 with a zero point in the weights.
Build quantised(const Shape& input, const Filter& f, DType stored) {
  return [=](Example& e) {
    const Quantization input_grid{stored, {0.01f}, {stored == DType::Int8 ? -37 : 101}};
    Quantization grid{stored, {0.002f}, {141}};
    if (stored == DType::Int8) grid = {stored, {}, std::vector<int32_t>(f.out)};
    while (grid.scales.size() < grid.zero_points.size())
      grid.scales.push_back(0.002f + 1e-4f * grid.scales.size());
    const ValueId x = e.in(on_grid(input, input_grid));
    const ValueId weights = e.constant(on_grid({f.out, f.height, f.width, input.back()}, grid));
    e.graph().values[x].quantization = input_grid;
    e.graph().values[weights].quantization = grid;
    return e.node("Conv", {x, weights, e.weights({f.out})}, f.attributes);
  };
}

/// A head of pointwise convolutions, of which only some cells are read.
Build gathered_head(const Ints& reshaped, const Shape& index_shape, const std::vector<int32_t>& indices) {
  return [=](Example& e) {
    const ValueId head = conv(e, relu6(e, conv(e, e.in({1, 9, 7, 5}), 5, {19})), 19, {6});
    return e.node("GatherND",
                  {e.node("Reshape", {head, e.ints(reshaped)}), e.in(Tensor::of(index_shape, indices))});
  };
}

Cases convolutions() {
  const Build small = conv({1, 5, 7, 9}, {16});
  return {
      {"pointwise_one_channel", conv({1, 5, 7, 13}, {1})},
      {"pointwise_ragged", conv({1, 5, 7, 3}, {17})},
      {"pointwise_whole_vectors", conv({1, 7, 11, 16}, {24})},
      {"pointwise_wide", conv({1, 3, 3, 70}, {203})},
      {"pointwise_deep", conv({1, 11, 13, 301}, {40})},
      {"pointwise_one_pixel", conv({1, 1, 1, 37}, {64})},
      {"pointwise_batch", conv({3, 4, 5, 8}, {10})},
      {"pointwise_strided", conv({1, 9, 8, 6}, {12, 1, 1, {kHalve}})},
      {"pointwise_padded", conv({1, 4, 3, 6}, {5, 1, 1, {pads(2, 1, 1, 2)}})},
      {"pointwise_sparse", conv({1, 7, 11, 40}, {.out = 52, .zeros = 0.85f})},
      {"pointwise_sparse_deep",
       plus_input(conv({1, 7, 7, 212}, {.out = 132, .zeros = 0.8f}), {1, 7, 7, 132})},
      {"conv_stem", conv({1, 33, 29, 3}, {24, 3, 3, {kSame, kHalve}})},
      {"conv_long_rows", conv({1, 5, 117, 3}, {19, 3, 3, {kSame, kHalve}})},
      {"conv_3x3", conv({2, 9, 11, 7}, {19, 3, 3, {kSame}})},
      {"conv_3x3_sparse", conv({1, 6, 7, 12}, {32, 3, 3, {kSame}, 0.9f})},
      {"conv_valid", conv({1, 8, 9, 5}, {8, 3})},
      {"conv_7x7", conv({1, 15, 14, 3}, {9, 7, 7, {pads(3, 3, 3, 3), kHalve}})},
      {"conv_1x5", conv({1, 4, 9, 6}, {7, 1, 5, {kSame}})},
      {"conv_whole_image", conv({1, 2, 2, 36}, {39, 2})},
      {"conv_wider_than_image", conv({1, 2, 3, 4}, {5, 5, 5, {kSame}})},
      {"conv_uneven", conv({1, 9, 10, 4}, {6, 3, 2, {pads(0, 3, 2, 1), {"strides", Ints{3, 1}}}})},
      {"conv_dilated", conv({1, 11, 9, 5}, {11, 3, 3, {kSame, {"dilations", Ints{2, 3}}}})},
      {"conv_grouped", conv({1, 7, 6, 9}, {15, 3, 3, {kSame, groups(3)}})},
      {"conv_grouped_pointwise", conv({1, 5, 5, 16}, {24, 1, 1, {groups(2)}})},
      {"conv_computed_weights", op("Conv", {{1, 5, 6, 3}, {4, 3, 3, 3}})},
      {"depthwise_3x3", depthwise({1, 7, 19, 35}, 3, {kSame})},
      {"depthwise_3x3_halving", depthwise({1, 14, 12, 16}, 3, {kSame, kHalve})},
      {"depthwise_3x3_halving_odd", depthwise({2, 9, 27, 19}, 3, {pads(1, 1, 1, 1), kHalve})},
      {"depthwise_5x5", depthwise({1, 6, 15, 18}, 5, {kSame})},
      {"depthwise_5x5_halving", depthwise({1, 10, 18, 24}, 5, {pads(1, 1, 2, 2), kHalve})},
      {"depthwise_7x7", depthwise({1, 8, 9, 9}, 7, {kSame})},
      {"depthwise_valid", depthwise({1, 5, 10, 16}, 3, {})},
      {"depthwise_tiny", depthwise({1, 2, 2, 20}, 3, {kSame})},
      {"depthwise_few_channels", depthwise({1, 5, 9, 3}, 3, {kSame})},
      {"depthwise_wide", depthwise({1, 2, 7, 700}, 3, {kSame})},
      {"depthwise_dilated", depthwise({1, 9, 9, 17}, 3, {kSame, {"dilations", Ints{2, 2}}})},
      {"depthwise_only_padding", depthwise({1, 3, 6, 16}, 3, {pads(4, 1, 3, 1)})},
      {"depthwise_multiplier", conv({1, 6, 7, 5}, {10, 3, 3, {kSame, groups(5)}})},
      {"depthwise_residual", plus_input(depthwise({1, 5, 6, 11}, 3, {kSame}), {1, 5, 6, 11})},
      {"transposed_4x4", transposed({1, 5, 6, 7}, 9, 4, {kHalve, pads(1, 1, 1, 1)})},
      {"transposed_2x2", transposed({2, 3, 4, 5}, 17, 2, {kHalve})},
      {"transposed_3x3",
       transposed({1, 4, 5, 6}, 8, 3, {kHalve, pads(1, 1, 1, 1), {"output_padding", Ints{1, 1}}})},
      {"transposed_with_gaps", transposed({1, 3, 3, 4}, 5, 2, {{"strides", Ints{3, 4}}})},
      {"transposed_dilated", transposed({1, 4, 5, 3}, 4, 3, {{"dilations", Ints{2, 2}}})},
      {"transposed_grouped", transposed({1, 4, 3, 6}, 4, 3, {kHalve, groups(2)})},
      {"int8_pointwise", quantised({1, 5, 7, 27}, {43}, DType::Int8)},
      {"int8_residual", plus_input(quantised({1, 9, 13, 96}, {96}, DType::Int8), {1, 9, 13, 96})},
      {"int8_stem", quantised({1, 11, 9, 3}, {32, 3, 3, {kSame, kHalve}}, DType::Int8)},
      {"uint8_pointwise", quantised({1, 5, 7, 22}, {16}, DType::UInt8)},
      {"uint8_3x3", quantised({1, 6, 5, 3}, {13, 3, 3, {kSame}}, DType::UInt8)},
      {"conv_relu", then(small, "Relu")},
      {"conv_leaky_relu", then(small, "LeakyRelu", {{"alpha", 0.2f}})},
      {"conv_sigmoid", then(small, "Sigmoid")},
      {"conv_tanh", then(small, "Tanh")},
      {"conv_hard_sigmoid", then(small, "HardSigmoid")},
      {"conv_hard_swish", then(depthwise({1, 5, 7, 9}, 3, {kSame}), "HardSwish")},
      {"conv_silu",
       [=](Example& e) {
         const ValueId x = small(e);
         return e.node("Mul", {x, e.node("Sigmoid", {x})});
       }},
      {"conv_residual_relu", then(plus_input(then(small, "Relu"), {1, 5, 7, 16}), "Relu")},
      {"conv_residual_tanh", then(plus_input(conv({1, 5, 7, 4}, {13, 3}), {1, 3, 5, 13}), "Tanh")},
      {"gemm",
       [](Example& e) {
         return e.node("Gemm", {e.in({3, 21}), e.weights({21, 10}), e.weights({10})});
       }},
      {"matmul_constant",
       [](Example& e) {
         return e.node("MatMul", {e.in({2, 5, 9}), e.weights({9, 7})});
       }},
      {"matmul", op("MatMul", {{7, 13}, {13, 37}})},
      {"matmul_broadcast", op("MatMul", {{2, 1, 5, 6}, {3, 6, 17}})},
  };
}

Cases images() {
  const auto window = [](int64_t side) {
    return std::pair<const std::string, Attribute>{"kernel_shape", Ints{side, side}};
  };
  return {
      {"max_pool", op("MaxPool", {{1, 8, 6, 19}}, {window(2), kHalve})},
      {"max_pool_padded", op("MaxPool", {{2, 7, 9, 1}}, {window(3), kSame})},
      {"max_pool_ceil_dilated",
       op("MaxPool", {{1, 9, 9, 5}},
          {window(2), {"strides", Ints{4, 4}}, {"dilations", Ints{3, 3}}, {"ceil_mode", int64_t{1}}})},
      {"max_pool_ceil", op("MaxPool", {{1, 8, 8, 5}}, {window(3), kHalve, {"ceil_mode", int64_t{1}}})},
      {"average_pool", op("AveragePool", {{1, 7, 8, 11}}, {window(3), kSame, kHalve})},
      {"average_pool_counting_padding",
       op("AveragePool", {{1, 6, 5, 4}}, {window(3), pads(1, 1, 1, 1), {"count_include_pad", int64_t{1}}})},
      {"resize_linear", resize({1, 5, 6, 19}, {1, 10, 12, 19}, "linear", "half_pixel")},
      {"resize_corners", resize({2, 4, 3, 5}, {2, 9, 7, 5}, "linear", "align_corners")},
      {"resize_down", resize({1, 13, 11, 8}, {1, 4, 5, 8}, "linear", "asymmetric")},
      {"resize_nearest", resize({1, 3, 4, 6}, {1, 6, 8, 6}, "nearest", "asymmetric")},
      {"resize_cubic", resize({1, 4, 4, 3}, {1, 7, 6, 3}, "cubic", "half_pixel")},
      {"resize_channels_first", resize({1, 3, 4, 5}, {1, 3, 8, 10}, "linear", "half_pixel")},
      {"resize_add", plus_input(resize({1, 3, 4, 10}, {1, 6, 8, 10}, "linear", "half_pixel"), {1, 6, 8, 10})},
      {"resize_pointwise",
       plus_input(
           [](Example& e) {
             return relu6(e, conv(e, resize(e, e.in({1, 3, 4, 7}), {1, 6, 8, 7}), 7, {9}));
           },
           {1, 6, 8, 9})},
      {"depth_to_space", op("DepthToSpace", {{1, 3, 4, 12}}, {{"blocksize", int64_t{2}}})},
      {"space_to_depth", op("SpaceToDepth", {{1, 4, 6, 3}}, {{"blocksize", int64_t{2}}})},
      {"bottleneck", bottleneck({1, 31, 37, 12}, 72, 3, 1)},
      {"bottleneck_halving", bottleneck({2, 29, 35, 8}, 68, 5, 2)},
      {"bottleneck_small", bottleneck({1, 5, 6, 40}, 240, 3, 1)},
      {"bottleneck_sparse", bottleneck({1, 27, 21, 24}, 96, 5, 1, 0.85f)},
      {"down_and_up",
       [=](Example& e) {
         ValueId x = relu6(e, conv(e, e.in({1, 70, 66, 3}), 3, {20, 3, 3, {kSame}}));
         x = e.node("MaxPool", {x}, {window(3), kSame, kHalve});
         x = conv(e, x, 20, {16, 4, 4, {kHalve, pads(1, 1, 1, 1)}, 0, "ConvTranspose"});
         x = resize(e, e.node("HardSwish", {x}), {1, 91, 80, 16});
         return conv(e, x, 16, {3, 1, 1, {kHalve}});
       }},
      {"squeeze_and_excite",
       [](Example& e) {
         const ValueId x = e.in({1, 5, 7, 18});
         const ValueId gate = conv(e, e.node("ReduceMean", {x, e.ints({1, 2})}), 18, {18});
         return e.node("Mul", {x, e.node("Sigmoid", {gate})});
       }},
      // As in CSPNeXt: halves that go their own ways, are joined again, and have their channels weighed.
      {"partial_block",
       [=](Example& e) {
         const auto halves = e.node_with_outputs(
             "Split", {conv(e, e.in({2, 7, 9, 5}), 5, {24}), e.ints({12, 12})}, 2, {{"axis", int64_t{3}}});
         const ValueId filtered = relu6(e, conv(e, halves[0], 12, {12, 5, 5, {kSame, groups(12)}}));
         const ValueId main = e.node("Add", {conv(e, filtered, 12, {12}), halves[1]});
         const ValueId pooled = e.node("MaxPool", {main}, {window(3), kSame});
         const ValueId x =
             e.node("Concat", {main, pooled, e.node("Neg", {halves[1]})}, {{"axis", int64_t{3}}});
         const ValueId gate = conv(e, e.node("ReduceMean", {x, e.ints({1, 2})}), 36, {36});
         return conv(e, e.node("Mul", {x, gate}), 36, {7});
       }},
      {"inner_output",
       [](Example& e) {
         return conv(e, e.output(conv(e, e.in({1, 5, 4, 3}), 3, {6}), "inner"), 6, {5, 3});
       }},
      {"gathered_pixels", gathered_head({1, 9, 7, 6}, {3, 3}, {0, 8, 6, 0, 0, 0, 0, -2, 3})},
      {"gathered_pairs", gathered_head({9, 7, 3, 2}, {2, 1, 3}, {4, 5, 2, 8, 0, 1})},
      {"gathered_rows", gathered_head({9, 7, 6}, {2, 1}, {4, 8})},
  };
}

Cases elementwise() {
  const Shape shape{1, 5, 7, 19};
  Cases cases{
      {"add_scalar", op("Add", {shape, {}})},
      {"add_large", op("Add", {{3, 4111}, {3, 4111}})},
      {"mul_channels", op("Mul", {{1, 17, 19, 3}, {3}})},
      {"mul_pixels", op("Mul", {shape, {1, 5, 7, 1}})},
      {"sub_both_broadcast", op("Sub", {{9, 7, 1, 17}, {7, 6, 1}})},
      {"sub_long_rows", op("Sub", {{3, 1, 700}, {3, 2, 700}})},
      {"sum_of_three", op("Sum", {shape, {19}, shape})},
      {"prelu",
       [=](Example& e) {
         return e.node("PRelu", {e.in(shape), e.weights({19})});
       }},
      {"clip",
       [=](Example& e) {
         return e.node("Clip", {e.in(shape), e.scalar(-0.25f), e.scalar(0.5f)});
       }},
      {"div",
       [=](Example& e) {
         return e.node("Div", {e.in(shape), e.node("Exp", {e.in(shape)})});
       }},
      {"pow",
       [=](Example& e) {
         return e.node("Pow", {e.in(shape), e.scalar(2)});
       }},
      {"gelu_by_tanh", op("Gelu", {shape}, {{"approximate", std::string("tanh")}})},
      {"sqrt", then(op("Abs", {shape}), "Sqrt")},
      {"reciprocal", then(op("Exp", {shape}), "Reciprocal")},
      {"sigmoid_saturated",
       [](Example& e) { return e.node("Sigmoid", {e.in(random_tensor({99}, 1, -200, 200))}); }},
      {"bytes_normalised",
       [](Example& e) {
         const ValueId x = to_float(e, e.in(random_tensor({1, 9, 21, 3}, 1, 0, 256).as(DType::UInt8)));
         return e.node("Sub", {e.node("Mul", {x, e.weights({3})}), e.scalar(1)});
       }},
      {"quantised_and_back",
       [](Example& e) {
         const ValueId x = e.in(Tensor::of<float>({1, 2, 3}, {-9, -0.26f, 0.61f, 0.12f, 3.3f, 90}));
         const ValueId scale = e.constant(Tensor::of<float>({2}, {0.05f, 0.1f}));
         const ValueId zero = e.constant(Tensor::of<int8_t>({2}, {3, -20}));
         return e.node("DequantizeLinear", {e.node("QuantizeLinear", {x, scale, zero}), scale, zero});
       }},
      {"value_used_twice",
       [=](Example& e) {
         const ValueId x = e.node("Tanh", {e.in(shape)});
         return e.node("Mul", {e.node("Add", {x, e.scalar(3)}), e.node("Neg", {x})});
       }},
      {"reshape_between",
       [](Example& e) {
         const ValueId x = e.node("Reshape", {op("Add", {{6, 35}, {35}})(e), e.ints({30, 7})});
         return e.node("Mul", {x, e.in({30, 1})});
       }},
      {"mask",
       [](Example& e) {
         const ValueId x = e.in(Tensor::of<float>({5, 1}, {0, 1, 2, 3, 4}));
         const ValueId low = e.in(Tensor::of<float>({3}, {0, 2, 3}));
         const ValueId inside =
             e.node("And", {e.node("GreaterOrEqual", {x, low}), e.node("Less", {x, e.scalar(4)})});
         e.output(e.node("Or", {e.node("Equal", {x, low}), e.node("Not", {inside})}), "bools");
         e.output(to_float(e, e.node("LessOrEqual", {x, low})), "floats");
         return e.node("Where", {inside, x, to_float(e, e.node("Greater", {x, low}))});
       }},
      {"floor_and_round",
       [](Example& e) {
         const ValueId x = e.in(Tensor::of<float>({7}, {-2.5f, -1.25f, -0.5f, 0, 0.75f, 1.5f, 2.5f}));
         return e.node("Add", {e.node("Floor", {x}), e.node("Round", {x})});
       }},
      {"integers",
       [](Example& e) {
         const ValueId x = e.in(Tensor::of<int32_t>({4}, {100, 47, 48, 0}));
         return e.node("FloorDiv", {x, e.constant(Tensor::of<int32_t>({}, {48}))});
       }},
  };
  for (const char* name : {"Add", "Max", "Min", "SquaredDifference"})
    cases.push_back({name, op(name, {shape, shape})});
  for (const char* name : {"Relu", "LeakyRelu", "HardSigmoid", "HardSwish", "Elu", "Erf", "Gelu"}) {
    cases.push_back({name, op(name, {shape})});
  }
  return cases;
}

Cases movements_and_reductions() {
  const Shape shape{2, 5, 7, 19};
  const auto axis = [](int64_t index) { return Attributes{{"axis", index}}; };
  // Far enough apart that fp16 ranks them alike.
  const auto ranked = [](const std::string& name, int64_t index) {
    return [=](Example& e) {
      const Tensor x = random_tensor({3, 41, 11}, 1, 0, 30).as(DType::Int32).as(DType::Float32);
      return e.node(name, {e.in(x)}, {{"axis", index}});
    };
  };
  return {
      {"reduce_mean_image", op("ReduceMean", {shape}, {}, {{1, 2}})},
      {"reduce_sum_channels", op("ReduceSum", {shape}, {{"keepdims", int64_t{0}}}, {{-1}})},
      {"reduce_max_middle", op("ReduceMax", {shape}, {}, {{2}})},
      {"reduce_min_channels", op("ReduceMin", {shape}, {}, {{3}})},
      {"reduce_apart", op("ReduceSum", {shape}, {}, {{0, 2}})},
      {"arg_max_middle", ranked("ArgMax", 1)},
      {"arg_max_last", ranked("ArgMax", -1)},
      {"arg_min", ranked("ArgMin", 0)},
      {"softmax_channels", op("Softmax", {shape})},
      {"softmax_middle", op("Softmax", {shape}, axis(1))},
      {"concat_channels", op("Concat", {{1, 3, 5, 3}, {1, 3, 5, 9}, {1, 3, 5, 4}}, axis(3))},
      {"concat_rows", op("Concat", {{1, 7, 12}, {1, 3, 12}}, axis(1))},
      {"transpose_to_channels_first", op("Transpose", {shape}, {{"perm", Ints{0, 3, 1, 2}}})},
      {"transpose_to_channels_last", op("Transpose", {{2, 3, 5, 7}}, {{"perm", Ints{0, 2, 3, 1}}})},
      {"transpose_two_groups", op("Transpose", {{5, 2, 19}}, {{"perm", Ints{0, 2, 1}}})},
      {"slice", op("Slice", {shape}, {}, {{1, 2}, {4, 17}, {1, 3}, {1, 2}})},
      {"pad", op("Pad", {{1, 3, 4, 5}}, {}, {{0, 1, 2, 0, 0, 2, 1, 3}})},
      {"pad_reflect",
       op("Pad", {{1, 4, 5, 6}}, {{"mode", std::string("reflect")}}, {{0, 3, 2, 0, 0, 1, 4, 0}})},
      {"pad_edge", op("Pad", {{2, 3, 5}}, {{"mode", std::string("edge")}}, {{0, -1, 2, 1, 2, 3}})},
      {"pad_wrap", op("Pad", {{3, 8}}, {{"mode", std::string("wrap")}}, {{2, 4, 1, 4}})},
      {"slice_whole_vectors", op("Slice", {shape}, {}, {{4, -1}, {15, -9}, {3, 1}, {1, -2}})},
      {"tile", op("Tile", {{2, 3, 5}}, {}, {{2, 1, 3}})},
      {"expand", op("Expand", {{3, 1, 6}}, {}, {{2, 3, 4, 6}})},
      {"concat_ragged", op("Concat", {{3, 1}, {3, 1}, {3, 5}, {3, 2}, {3, 7}}, axis(1))},
      {"reduce_long", op("ReduceMean", {{2, 70, 71, 3}}, {}, {{1, 2}})},
      {"reduce_everything", op("ReduceL2", {{3, 5, 301}})},
      {"log_softmax", op("LogSoftmax", {{3, 1000}})},
      {"layer_norm", op("LayerNormalization", {shape, {19}, {19}})},
      {"gather", op("Gather", {shape}, axis(3), {{18, 0, 4}})},
      {"reshape_input", op("Reshape", {shape}, {}, {{10, 133}})},
      {"reshape_output",
       [=](Example& e) {
         const ValueId x = e.output(op("Neg", {shape})(e), "negated");
         return e.node("ReduceMax", {e.node("Reshape", {x, e.ints({70, 19})}), e.ints({0})});
       }},
      {"split",
       [=](Example& e) {
         const auto parts = e.node_with_outputs("Split", {e.in(shape), e.ints({6, 13})}, 2, axis(3));
         e.output(parts[0], "first");
         return e.node("Relu", {parts[1]});
       }},
  };
}

}  // namespace

ValueId Example::in(const Shape& shape) { return in(random_tensor(shape, 1000 + inputs_.size())); }

ValueId Example::in(const Tensor& tensor) {
  const std::string name = concat("in", inputs_.size());
  inputs_[name] = tensor;
  return input(name, tensor.shape(), tensor.dtype());
}

Example OperatorCase::example() const {
  Example example;
  example.output(build(example), "out");
  return example;
}

const std::vector<OperatorCase>& operator_cases() {
  static const Cases all = [] {
    Cases cases;
    for (const Cases& more : {convolutions(), images(), elementwise(), movements_and_reductions()}) {
      cases.insert(cases.end(), more.begin(), more.end());
    }
    return cases;
  }();
  return all;
}

}  // namespace sinew::test
