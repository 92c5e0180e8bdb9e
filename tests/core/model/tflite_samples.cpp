#include "tests/core/model/tflite_samples.h"

namespace sinew::test {
namespace {

struct Operand {
  Tensor tensor;
  bool is_constant = true;
};

Operand w(const Shape& shape) {
  const Tensor tensor({DType::Float32, shape});
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.data<float>()[i] = i * 7 % 11 - 5;
  return {tensor};
}
Operand x(const Shape& shape) { return {w(shape).tensor, false}; }
Operand ints(const Shape& shape, const std::vector<int32_t>& numbers) { return {Tensor::of(shape, numbers)}; }
Operand list(const std::vector<int32_t>& numbers) { return ints({std::ssize(numbers)}, numbers); }
Operand truths(const std::vector<int32_t>& numbers) { return {list(numbers).tensor.as(DType::Bool)}; }

struct Case {
  std::string op;
  std::string options_type;
  std::string options;
  std::vector<Operand> operands;
  Shape shape;
  Floats expected;
  std::string type = "FLOAT32";
  /// The types of the outputs after the first, which have its shape.
  std::vector<std::string> others;
};

/// The results are LiteRT's.
std::vector<Case> cases() {
  // clang-format off
  return {
      {"CONV_2D", "Conv", "stride_x: 2, stride_y: 1, activation: RELU",
       {x({1, 2, 4, 2}), w({2, 2, 3, 1}), w({2})}, {1, 2, 2, 2}, {0, 46, 13, 0, 9, 22, 0, 0}},
      {"CONV_2D", "Conv", "padding: VALID, stride_x: 1, stride_y: 1, dilation_x: 2",
       {x({1, 2, 4, 1}), w({1, 1, 2, 1}), w({1})}, {1, 2, 2, 1}, {16, -5, -2, 10}},
      {"DEPTHWISE_CONV_2D", "Depthwise", "padding: VALID, stride_x: 1, stride_y: 1",
       {x({1, 2, 3, 2}), w({1, 2, 2, 4}), w({4})}, {1, 1, 2, 4}, {-6, 18, 29, 18, 20, -15, -52, 10}},
      {"TRANSPOSE_CONV", "TransposeConv", "stride_x: 2, stride_y: 2",
       {list({1, 2, 3, 1}), w({1, 3, 3, 2}), x({1, 1, 2, 2}), w({1})}, {1, 2, 3, 1}, {15, 4, 24, 21, -18,
       18}},
      {"TRANSPOSE_CONV", "TransposeConv", "padding: VALID, stride_x: 3, stride_y: 1",
       {list({1, 1, 6, 1}), w({1, 1, 2, 1}), x({1, 1, 2, 1})}, {1, 1, 6, 1}, {25, -10, 0, -10, 4, 0}},
      {"AVERAGE_POOL_2D", "Pool", "stride_x: 2, stride_y: 2, width: 3, height: 2",
       {x({1, 3, 4, 1})}, {1, 2, 2, 1}, {-0.5, 1.75, -0.66667, -3}},
      {"L2_POOL_2D", "Pool", "stride_x: 2, stride_y: 1, width: 2, height: 1",
       {x({1, 1, 4, 1})}, {1, 1, 2, 1}, {3.8079, 3.8079}},
      {"FULLY_CONNECTED", "FullyConnected", "activation: RELU6",
       {x({2, 1, 2, 2}), w({3, 4}), w({3})}, {2, 3}, {6, 0, 1, 0, 6, 0}},
      {"FULLY_CONNECTED", "FullyConnected", "keep_rank: true",
       {x({1, 2, 3}), w({2, 3}), w({2})}, {1, 2, 2}, {28, -15, -22, 37}},
      {"BATCH_MATMUL", "BatchMatMul", "transpose_a: true",
       {x({2, 3, 2}), w({3, 1})}, {2, 2, 1}, {19, 6, -26, 16}},
      {"SOFTMAX", "Softmax", "beta: 0.5", {x({2, 2})}, {2, 2}, {0.029312, 0.97069, 0.029312, 0.97069}},
      {"LOG_SOFTMAX", "", "", {x({1, 3})}, {1, 3}, {-7.019, -0.019045, -4.019}},
      {"L2_NORMALIZATION", "L2Norm", "", {x({2, 2})}, {2, 2}, {-0.92848, 0.37139, -0.37139, 0.92848}},
      {"LOCAL_RESPONSE_NORMALIZATION", "LocalResponse", "radius: 1, bias: 2, alpha: 0.1, beta: 0.75",
       {x({1, 1, 1, 4})}, {1, 1, 1, 4}, {-1.5182, 0.57256, -0.57256, 1.5182}},
      {"LEAKY_RELU", "LeakyRelu", "alpha: 0.25", {x({3})}, {3}, {-1.25, 2, -0.5}},
      {"PRELU", "", "", {x({1, 2, 2}), w({1, 2})}, {1, 2, 2}, {25, 2, 10, 5}},
      {"GELU", "Gelu", "approximate: true", {x({3})}, {3}, {0, 1.9546, -0.045402}},
      {"HARD_SWISH", "", "", {x({4})}, {4}, {0, 1.6667, -0.33333, 5}},
      {"RELU_N1_TO_1", "", "", {x({5})}, {5}, {-1, 1, -1, 1, 1}},
      {"RELU_0_TO_1", "", "", {x({5})}, {5}, {0, 1, 0, 1, 1}},
      {"ELU", "", "", {x({3})}, {3}, {-0.99326, 2, -0.86466}},
      {"SQUARE", "", "", {x({2})}, {2}, {25, 4}},
      {"FLOOR_MOD", "", "", {x({2, 1}), w({3})}, {2, 3}, {0, 1, -1, -3, 0, 0}},
      {"NOT_EQUAL", "", "", {x({3}), w({1})}, {3}, {0, 1, 1}, "BOOL"},
      {"MEAN", "Reducer", "keep_dims: true", {x({1, 2, 2, 2}), list({1, 2})}, {1, 1, 1, 2}, {-0.5, 1}},
      {"REDUCE_PROD", "Reducer", "", {x({2, 3}), ints({}, {-1})}, {2}, {20, -15}},
      {"REDUCE_ANY", "Reducer", "", {truths({0, 1}), ints({}, {0})}, {}, {1}, "BOOL"},
      {"CUMSUM", "Cumsum", "exclusive: true, reverse: true", {x({4}), ints({}, {0})}, {4}, {5, 3, 5, 0}},
      {"RESIZE_BILINEAR", "Bilinear", "align_corners: true",
       {x({1, 1, 3, 1}), list({1, 5})}, {1, 1, 5, 1}, {-5, -1.5, 2, 0, -2}},
      {"RESIZE_BILINEAR", "Bilinear", "half_pixel: true",
       {x({1, 1, 3, 1}), list({1, 5})}, {1, 1, 5, 1}, {-5, -2.2, 2, -0.4, -2}},
      {"RESIZE_BILINEAR", "Bilinear", "",
       {x({1, 1, 3, 1}), list({1, 5})}, {1, 1, 5, 1}, {-5, -0.8, 1.2, -1.2, -2}},
      {"RESIZE_NEAREST_NEIGHBOR", "Nearest", "align_corners: true",
       {x({1, 1, 3, 1}), list({1, 5})}, {1, 1, 5, 1}, {-5, 2, 2, -2, -2}},
      {"RESIZE_NEAREST_NEIGHBOR", "Nearest", "half_pixel: true",
       {x({1, 1, 3, 1}), list({1, 7})}, {1, 1, 7, 1}, {-5, -5, 2, 2, 2, -2, -2}},
      {"RESIZE_NEAREST_NEIGHBOR", "Nearest", "",
       {x({1, 1, 3, 1}), list({1, 7})}, {1, 1, 7, 1}, {-5, -5, -5, 2, 2, -2, -2}},
      {"STRIDED_SLICE", "StridedSlice", "begin_mask: 2, shrink_mask: 1",
       {x({2, 4}), list({-1, 3}), list({0, 3}), list({1, 2})}, {2}, {1, 4}},
      {"STRIDED_SLICE", "StridedSlice", "begin_mask: 1, end_mask: 1",
       {x({4}), list({0}), list({0}), list({-1})}, {4}, {5, -2, 2, -5}},
      {"STRIDED_SLICE", "StridedSlice", "ellipsis_mask: 1, new_axis_mask: 2, shrink_mask: 4",
       {x({2, 2, 3}), list({0, 0, 1}), list({0, 0, 2}), list({1, 1, 1})}, {2, 2, 1}, {2, 1, 0, -1}},
      {"STRIDED_SLICE", "StridedSlice", "new_axis_mask: 1",
       {x({3, 2}), list({0, 1}), list({0, 3}), list({1, 1})}, {1, 2, 2}, {-2, 5, 1, -3}},
      {"SLICE", "", "", {x({3, 3}), list({1, 1}), list({-1, 1})}, {2, 1}, {1, 0}},
      {"REVERSE_V2", "", "", {x({2, 2}), list({1})}, {2, 2}, {2, -5, 5, -2}},
      {"PADV2", "", "", {x({1, 2}), ints({2, 2}, {1, 0, 0, 1}), w({})}, {2, 3}, {-5, -5, -5, -5, 2, -5}},
      {"MIRROR_PAD", "MirrorPad", "", {x({3}), ints({1, 2}, {2, 1})}, {6}, {-2, 2, -5, 2, -2, 2}},
      {"MIRROR_PAD", "MirrorPad", "symmetric: true",
       {x({3}), ints({1, 2}, {2, 3})}, {8}, {2, -5, -5, 2, -2, -2, 2, -5}},
      {"SPACE_TO_DEPTH", "SpaceToDepth", "value: 2",
       {x({1, 2, 2, 2})}, {1, 1, 1, 8}, {-5, 2, -2, 5, 1, -3, 4, 0}},
      {"SPACE_TO_BATCH_ND", "", "",
       {x({2, 1, 3, 1}), list({1, 2}), ints({2, 2}, {0, 0, 1, 0})}, {4, 1, 2, 1}, {0, 2, 0, 1, -5, -2, 5,
       -3}},
      {"BATCH_TO_SPACE_ND", "", "",
       {x({4, 1, 2, 1}), list({2, 2}), ints({2, 2}, {0, 0, 0, 1})}, {1, 2, 3, 1}, {-5, -2, 2, 1, 4, -3}},
      {"GATHER", "Gather", "axis: 1", {x({2, 3}), list({2, 0})}, {2, 2}, {-2, -5, -3, 5}},
      {"GATHER", "Gather", "axis: 1, batch_dims: 1", {x({2, 3}), ints({2, 1}, {2, 0})}, {2, 1}, {-2, 5}},
      {"EMBEDDING_LOOKUP", "", "", {list({2, 0}), x({3, 2})}, {2, 2}, {1, -3, -5, 2}},
      {"SCATTER_ND", "", "", {ints({3, 1}, {1, 3, 1}), x({3}), list({4})}, {4}, {0, -7, 0, 2}},
      {"SELECT", "", "", {truths({1, 0}), x({2, 3}), w({2, 3})}, {2, 3}, {-5, 2, -2, 5, 1, -3}},
      {"ONE_HOT", "OneHot", "value: -1",
       {list({1, -1}), ints({}, {2}), w({}), x({})}, {2, 2}, {-5, -5, -5, -5}},
      {"TRANSPOSE", "", "", {x({2, 3}), list({1, 0})}, {3, 2}, {-5, 5, 2, 1, -2, -3}},
      {"EXPAND_DIMS", "", "", {x({2}), ints({}, {-1})}, {2, 1}, {-5, 2}},
      {"SQUEEZE", "Squeeze", "values: [0]", {x({1, 2, 1})}, {2, 1}, {-5, 2}},
      {"RESHAPE", "Reshape", "values: [-1, 1]", {x({1, 2})}, {2, 1}, {-5, 2}},
      {"TILE", "", "", {x({1, 2}), list({2, 2})}, {2, 4}, {-5, 2, -5, 2, -5, 2, -5, 2}},
      {"FILL", "", "", {list({1, 2}), x({})}, {1, 2}, {-5, -5}},
      {"ZEROS_LIKE", "", "", {x({1, 2})}, {1, 2}, {0, 0}},
      {"MAX_POOL_2D", "Pool", "padding: VALID, stride_x: 2, stride_y: 1, width: 2, height: 1",
       {x({1, 1, 4, 1})}, {1, 1, 2, 1}, {2, 5}},
      {"DEPTH_TO_SPACE", "DepthToSpace", "value: 2", {x({1, 1, 1, 4})}, {1, 2, 2, 1}, {-5, 2, -2, 5}},
      {"CONCATENATION", "Concatenation", "axis: -1", {x({2, 1}), w({2, 2})}, {2, 3}, {-5, -5, 2, 2, -2, 5}},
      {"PACK", "Pack", "axis: 1", {x({2}), w({2})}, {2, 2}, {-5, -5, 2, 2}},
      {"UNPACK", "Unpack", "axis: 1", {x({2, 2})}, {2}, {-5, -2}, "FLOAT32", {"FLOAT32"}},
      {"SPLIT", "", "", {ints({}, {1}), x({2, 2})}, {2, 1}, {-5, -2}, "FLOAT32", {"FLOAT32"}},
      {"SPLIT_V", "", "", {x({4}), list({-1, 2}), ints({}, {0})}, {2}, {-5, 2}, "FLOAT32", {"FLOAT32"}},
      {"TOPK_V2", "", "", {x({4}), ints({}, {2})}, {2}, {5, 2}, "FLOAT32", {"INT32"}},
      {"ARG_MAX", "", "", {x({2, 3}), ints({}, {1})}, {2}, {1, 0}, "INT32"},
      {"PAD", "", "", {x({2}), ints({1, 2}, {1, 2})}, {5}, {0, -5, 2, 0, 0}},
      {"BROADCAST_TO", "", "", {x({2}), list({2, 2})}, {2, 2}, {-5, 2, -5, 2}},
      {"GATHER_ND", "", "", {x({2, 2}), ints({1, 2}, {1, 0})}, {1}, {-2}},
      {"WHERE", "", "", {truths({0, 1, 1})}, {2, 1}, {1, 2}, "INT64"},
      {"RANGE", "", "", {ints({}, {1}), ints({}, {6}), ints({}, {2})}, {3}, {1, 3, 5}, "INT32"},
      {"RANK", "", "", {x({1, 2, 3})}, {}, {3}, "INT32"},
      {"CAST", "", "", {x({3})}, {3}, {-5, 2, -2}, "INT32"},
      {"ADD_N", "", "", {x({2}), w({2}), x({2})}, {2}, {-15, 6}},
      {"SUB", "Sub", "activation: RELU6", {x({4}), w({1})}, {4}, {0, 6, 3, 6}},
      {"RSQRT", "", "", {{Tensor::of<float>({2}, {4, 0.25}), false}}, {2}, {0.5, 2}},
  };
  // clang-format on
}

OperatorSample sample_of(const Case& entry) {
  OperatorSample sample{.description = entry.op + " " + entry.options,
                        .expected = Tensor::of(entry.shape, entry.expected)};
  TfliteWriter& writer = sample.model;
  std::vector<int> operands;
  for (const auto& [tensor, is_constant] : entry.operands) {
    const std::string name = concat("x", operands.size());
    operands.push_back(is_constant ? writer.constant(tensor) : writer.input(name, tensor.shape()));
    if (!is_constant) sample.inputs[name] = tensor;
  }
  std::vector<int> results{writer.output("y", entry.shape, entry.type)};
  for (const std::string& type : entry.others) results.push_back(writer.output("", entry.shape, type));
  writer.op(entry.op, operands, results, entry.options_type, entry.options);
  return sample;
}

}  // namespace

std::vector<OperatorSample> operator_samples() {
  std::vector<OperatorSample> samples;
  for (const Case& entry : cases()) samples.push_back(sample_of(entry));
  return samples;
}

std::string grid(const std::string& scales, int zero_point, int axis) {
  return concat("grid: {scales: [", scales, "], zero_points: [", zero_point, "], axis: ", axis, "}");
}

TfliteWriter absolute_value(const std::string& output) {
  TfliteWriter writer;
  writer.op("ABS", {writer.input("x", {1})}, {writer.output(output, {1})});
  return writer;
}

TfliteWriter quantised_block() {
  TfliteWriter writer;
  const Shape shape{1, 1, 2, 2};
  const int x = writer.input("x", shape, "UINT8", grid("0.5", 100));
  const int weights = writer.constant(Tensor::of<int8_t>({1, 1, 1, 2}, {4, 2}), grid("0.25, 2", 0, 3));
  const int bias = writer.constant(Tensor::of<int32_t>({2}, {8, -1}), grid("0.125, 1", 0));
  const int inner = writer.tensor("inner", shape, "INT8", grid("0.125", 0));
  writer.op("DEPTHWISE_CONV_2D", {x, weights, bias}, {inner}, "Depthwise", "stride_x: 1, stride_y: 1");
  writer.op("ADD", {x, inner}, {writer.output("y", shape, "INT8", grid("1", 10))});
  return writer;
}

TfliteWriter four_bit_product() {
  TfliteWriter writer;
  const int weights = writer.constant(Tensor::of<uint8_t>({2}, {0xe1, 0x87}), {4}, grid("0.5", 0), "INT4");
  writer.op("MUL", {writer.input("x", {1}), weights}, {writer.output("y", {4})});
  return writer;
}

TfliteWriter sparse_sum(const std::string& columns) {
  TfliteWriter writer;
  const std::string sparsity =
      concat("sparsity: {order: [0, 1, 2], block_map: [1], levels: [{size: 2}, {compressed: true, ",
             "segments_type: Shorts, segments: {values: [0, 1, 3]}, indices_type: Bytes, indices: {values: [",
             columns, "]}}, {size: 2}]}");
  const int sparse =
      writer.constant(Tensor::of<float>({6}, {1, 2, 3, 4, 5, 6}).as(DType::Float16), {2, 6}, sparsity);
  const int dense = writer.tensor("dense", {2, 6}, "FLOAT16");
  const int wide = writer.tensor("wide", {2, 6});
  writer.op("DENSIFY", {sparse}, {dense});
  writer.op("DEQUANTIZE", {dense}, {wide});
  writer.op("ADD", {writer.input("x", {1}), wide}, {writer.output("y", {2, 6})});
  return writer;
}

TfliteWriter doubling_resize() {
  TfliteWriter writer;
  const auto one = [&](int number) { return writer.constant(Tensor::of<int32_t>({1}, {number})); };
  const int x = writer.input("x", {1, 1, 1, 1}, "FLOAT32", "signature: [1, -1, -1, 1]");
  const int shape = writer.tensor("shape", {4}, "INT32");
  const int size = writer.tensor("size", {2}, "INT32");
  const int doubled = writer.tensor("doubled", {2}, "INT32");
  writer.op("SHAPE", {x}, {shape});
  writer.op("STRIDED_SLICE", {shape, one(1), one(3), one(1)}, {size}, "StridedSlice");
  writer.op("MUL", {size, one(2)}, {doubled});
  writer.op("RESIZE_NEAREST_NEIGHBOR", {x, doubled}, {writer.output("y", {1, 1, 1, 1})});
  return writer;
}

TfliteWriter transposed_convolution_with_bias() {
  TfliteWriter writer;
  const int weights = writer.constant(Tensor::of<float>({1, 1, 2, 1}, {1, 10}));
  writer.op("Convolution2DTransposeBias",
            {writer.input("x", {1, 1, 2, 1}), weights, writer.constant(Tensor::of<float>({1}, {0.5}))},
            {writer.output("y", {1, 1, 4, 1})}, "", "1, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0");
  return writer;
}

}  // namespace sinew::test
