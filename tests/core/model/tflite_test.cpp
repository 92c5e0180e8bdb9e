#include "core/base/file.h"
#include "core/model/load.h"
#include "core/runtime/epilogue.h"
#include "tests/core/compile/checks.h"
#include "tests/core/model/tflite_writer.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

constexpr char kUnitStrides[] = "stride_x: 1, stride_y: 1";

std::string grid(const std::string& scales, int zero_point, int axis = 0) {
  return concat("grid: {scales: [", scales, "], zero_points: [", zero_point, "], axis: ", axis, "}");
}

Floats numbers_of(const Tensor& tensor) {
  const Tensor floats = tensor.as(DType::Float32);
  return {floats.data<float>(), floats.data<float>() + floats.count()};
}

Floats run(const Graph& model, const Tensor& x, const std::string& output = "y") {
  return numbers_of(evaluate(compile(model, {{output}, {{"x", x.shape()}}}).graph, {{"x", x}}, {})[0]);
}

/// y = x + inner, where inner = depthwise(x) * [1, 4] + [1, -1] lies on a grid from -16 to 15.875.
TfliteWriter quantised_block() {
  TfliteWriter writer;
  const Shape shape{1, 1, 2, 2};
  const int x = writer.input("x", shape, "UINT8", grid("0.5", 100));
  const int weights = writer.constant(Tensor::of<int8_t>({1, 1, 1, 2}, {4, 2}), grid("0.25, 2", 0, 3));
  const int bias = writer.constant(Tensor::of<int32_t>({2}, {8, -1}), grid("0.125, 1", 0));
  const int inner = writer.tensor("inner", shape, "INT8", grid("0.125", 0));
  writer.op("DEPTHWISE_CONV_2D", {x, weights, bias}, {inner}, "Depthwise", kUnitStrides);
  writer.op("ADD", {x, inner}, {writer.output("y", shape, "INT8", grid("1", 10))});
  return writer;
}

TEST(TfliteQuantisation, KeepsClampingAndTheTypesAtTheBoundary) {
  const auto model = quantised_block().load();
  const Tensor x = Tensor::of<uint8_t>({1, 1, 2, 2}, {102, 104, 0, 120});
  EXPECT_THAT(run(*model, x, "inner"), ElementsAre(2, 7, -16, 15.875));
  EXPECT_THAT(run(*model, x), ElementsAre(13, 19, -56, 36));
  EXPECT_EQ(model->values[model->outputs[0]].type.dtype, DType::Int8);
}

TEST(TfliteQuantisation, SurvivesOnEveryValueOfAFusedConvolution) {
  const Graph graph = compile(*quantised_block().load(), {}).graph;
  ASSERT_THAT(steps_of(graph), ElementsAre("DequantizeLinear", "Conv", "QuantizeLinear"));
  const Node& conv = graph.nodes[1];
  const std::vector<Floats> scales{{0.5}, {0.25, 2}, {0.125, 1}, {0.5}};
  for (size_t i = 0; i < scales.size(); ++i) {
    EXPECT_EQ(graph.input_of(conv, i).quantization.value().scales, scales[i]);
    EXPECT_EQ(graph.input_of(conv, i).quantization->axis, 0);
  }
  EXPECT_THAT(graph.output_of(conv).quantization.value().zero_points, ElementsAre(10));
  EXPECT_EQ(epilogue_of(conv).after_residual.max, 117);
}

TEST(TfliteQuantisation, SurvivesTheLoweringOfAFullyConnectedLayer) {
  TfliteWriter writer;
  const int x = writer.input("x", {1, 2}, "INT8", grid("1", 0));
  const int weights = writer.constant(Tensor::of<int8_t>({2, 2}, {1, 2, 3, 4}), grid("1, 2", 0));
  const int bias = writer.constant(Tensor::of<int32_t>({2}, {5, 6}), grid("1, 2", 0));
  writer.op("FULLY_CONNECTED", {x, weights, bias}, {writer.output("y", {1, 2}, "INT8", grid("1", 0))});
  EXPECT_THAT(run(*writer.load(), Tensor::of<int8_t>({1, 2}, {1, 1})), ElementsAre(8, 26));
  const Graph graph = compile(*writer.load(), {}).graph;
  ASSERT_THAT(steps_of(graph),
              ElementsAre("DequantizeLinear", "Reshape", "Conv", "Reshape", "QuantizeLinear"));
  for (const ValueId id : graph.nodes[2].inputs) EXPECT_EQ(graph.values[id].quantization.value().axis, 0);
  EXPECT_TRUE(graph.output_of(graph.nodes[2]).quantization);
}

std::shared_ptr<const Graph> sparse_model(const std::string& columns) {
  TfliteWriter writer;
  const std::string sparsity = concat(
      "sparsity: {order: [0, 1, 2], block_map: [1], levels: [{size: 2}, {compressed: true, segments_type: "
      "Shorts, "
      "segments: {values: [0, 1, 3]}, indices_type: Bytes, indices: {values: [",
      columns, "]}}, {size: 2}]}");
  const int sparse =
      writer.constant(Tensor::of<float>({6}, {1, 2, 3, 4, 5, 6}).as(DType::Float16), {2, 6}, sparsity);
  const int dense = writer.tensor("dense", {2, 6}, "FLOAT16");
  const int wide = writer.tensor("wide", {2, 6});
  writer.op("DENSIFY", {sparse}, {dense});
  writer.op("DEQUANTIZE", {dense}, {wide});
  writer.op("ADD", {writer.input("x", {1}), wide}, {writer.output("y", {2, 6})});
  return writer.load();
}

TEST(Tflite, ReadsBlockSparseHalfWeights) {
  const Tensor zero({DType::Float32, {1}});
  EXPECT_THAT(run(*sparse_model("1, 0, 2"), zero), ElementsAreArray({0, 0, 1, 2, 0, 0, 3, 4, 0, 0, 5, 6}));
  EXPECT_ERROR(run(*sparse_model("1, 0, 3"), zero), "sparse tensor's encoding is damaged");
}

TEST(Tflite, FollowsFreeSidesThroughComputedShapes) {
  TfliteWriter writer;
  const auto ints = [&](int number) { return writer.constant(Tensor::of<int32_t>({1}, {number})); };
  const int x = writer.input("x", {1, 1, 1, 1}, "FLOAT32", "signature: [1, -1, -1, 1]");
  const int shape = writer.tensor("shape", {4}, "INT32");
  const int size = writer.tensor("size", {2}, "INT32");
  const int doubled = writer.tensor("doubled", {2}, "INT32");
  writer.op("SHAPE", {x}, {shape});
  writer.op("STRIDED_SLICE", {shape, ints(1), ints(3), ints(1)}, {size}, "StridedSlice");
  writer.op("MUL", {size, ints(2)}, {doubled});
  writer.op("RESIZE_NEAREST_NEIGHBOR", {x, doubled}, {writer.output("y", {1, 1, 1, 1})});
  EXPECT_THAT(run(*writer.load(), Tensor::of<float>({1, 1, 2, 1}, {1, 2})),
              ElementsAre(1, 1, 2, 2, 1, 1, 2, 2));
}

TEST(Tflite, SplitsBySizesWithARemainder) {
  TfliteWriter writer;
  writer.op("SPLIT_V",
            {writer.input("x", {4}), writer.constant(Tensor::of<int32_t>({2}, {1, -1})),
             writer.constant(Tensor::of<int32_t>({}, {0}))},
            {writer.output("first", {1}), writer.output("y", {3})});
  EXPECT_THAT(run(*writer.load(), Tensor::of<float>({4}, {1, 2, 3, 4})), ElementsAre(2, 3, 4));
}

TEST(Tflite, RunsMediaPipesTransposedConvolution) {
  TfliteWriter writer;
  const int weights = writer.constant(Tensor::of<float>({1, 1, 2, 1}, {1, 10}));
  writer.op("Convolution2DTransposeBias",
            {writer.input("x", {1, 1, 2, 1}), weights, writer.constant(Tensor::of<float>({1}, {0.5}))},
            {writer.output("y", {1, 1, 4, 1})}, "", "1, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0");
  EXPECT_THAT(run(*writer.load(), Tensor::of<float>({1, 1, 2, 1}, {1, 2})),
              ElementsAre(1.5, 10.5, 2.5, 20.5));
}

TEST(Tflite, KeepsWhatItCannotRunByName) {
  const std::pair<const char*, const char*> cases[] = {{"Decoder", "Decoder"},
                                                       {"RFFT2D", "RFFT2D"},
                                                       {"Relu", "TFLite Relu"},
                                                       {"CONV_2D", "CONV_2D [its input 1 is missing]"}};
  for (const auto& [op, name] : cases) {
    TfliteWriter writer;
    const int inner = writer.tensor("inner", {1});
    writer.op("ABS", {writer.input("x", {1})}, {inner});
    writer.op(op, {inner}, {writer.output("y", {1})});
    EXPECT_ERROR(compile(*writer.load(), {}), concat("unsupported operator ", name));
    EXPECT_THAT(run(*writer.load(), Tensor::of<float>({1}, {-2}), "inner"), ElementsAre(2));
  }
}

TEST(Tflite, RefusesOrRunsEveryDamagedCopy) {
  const ScratchFolder folder;
  const std::string whole = quantised_block().bytes();
  int refused = 0;
  for (size_t place = 0; place < whole.size(); ++place) {
    std::string damaged = whole;
    damaged[place] ^= 1 << place % 8;
    write_file_atomically(folder / "model.tflite", damaged);
    try {
      run(*load_model(folder / "model.tflite"), Tensor({DType::UInt8, {1, 1, 2, 2}}));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, whole.size() / 4);
}

}  // namespace
}  // namespace sinew::test
