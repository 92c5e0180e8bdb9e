#include "core/model/read.h"
#include "core/ops/epilogue.h"
#include "tests/core/compile/checks.h"
#include "tests/core/model/tflite_samples.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

Floats numbers_of(const Tensor& tensor) {
  const Tensor floats = tensor.as(DType::Float32);
  return {floats.data<float>(), floats.data<float>() + floats.count()};
}

Floats run(const Graph& model, const Tensor& x, const std::string& output = "y") {
  return numbers_of(evaluate(compile(model, {{output}, {{"x", x.shape()}}}).graph, {{"x", x}}, {})[0]);
}

TEST(TfliteOperators, GiveLiteRtsResults) {
  for (OperatorSample& sample : operator_samples()) {
    SCOPED_TRACE(sample.description);
    const Plan plan = compile(*sample.model.load(), {});
    std::erase_if(sample.inputs, [&](const auto& input) { return plan.graph.find(input.first) == kAbsent; });
    EXPECT_LT(relative_error(evaluate(plan.graph, sample.inputs, {})[0], sample.expected), 1e-4);
  }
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

TEST(TfliteQuantisation, UnpacksFourBitWeights) {
  EXPECT_THAT(run(*four_bit_product().load(), Tensor::of<float>({1}, {2})), ElementsAre(1, -2, 7, -8));
}

TEST(TfliteQuantisation, AppliesToAnEmptyConstantToo) {
  TfliteWriter writer;
  writer.op("CONCATENATION",
            {writer.input("x", {1}, "INT8", grid("1", 0)), writer.tensor("none", {0}, "INT8", grid("1", 0))},
            {writer.output("y", {1}, "INT8", grid("1", 0))});
  EXPECT_THAT(run(*writer.load(), Tensor::of<int8_t>({1}, {3})), ElementsAre(3));
}

TEST(Tflite, ReadsBlockSparseHalfWeights) {
  const Tensor zero({DType::Float32, {1}});
  EXPECT_THAT(run(*sparse_sum().load(), zero), ElementsAreArray({0, 0, 1, 2, 0, 0, 3, 4, 0, 0, 5, 6}));
  EXPECT_ERROR(run(*sparse_sum("1, 0, 3").load(), zero), "its sparse encoding is damaged");
}

TEST(Tflite, RefusesDenseLevelsWithoutNumbersBeforeListingThem) {
  TfliteWriter writer;
  const std::string levels = "sparsity: {order: [0], levels: [{}]}";
  writer.op("ABS", {writer.tensor("w", {1 << 29}, "FLOAT32", levels)}, {writer.output("y", {1})});
  const auto model = writer.load();
  EXPECT_ERROR(model->values[model->find("w")].constant->load(),
               "tensor 'w': its sparse encoding is damaged");
}

TEST(Tflite, GivesEachTensorANameOfItsOwn) {
  const std::string name(200, 'n');
  TfliteWriter writer;
  for (const std::string& given : {name, name + "_2", name, std::string()}) writer.input(given, {1});
  std::vector<std::string> names;
  for (const auto model = writer.load(); const Value& value : model->values) names.push_back(value.name);
  EXPECT_THAT(names, ElementsAre(name, name + "_2", name + "_2_2", "_3"));
}

TEST(Tflite, RefusesAResultThatIsWrittenTwice) {
  TfliteWriter writer;
  const int y = writer.output("y", {1});
  writer.op("UNPACK", {writer.input("x", {2, 1})}, {y, y}, "Unpack");
  EXPECT_ERROR(writer.load(), "model.tflite: 'y' is written twice");
}

TEST(Tflite, FollowsFreeSidesThroughComputedShapes) {
  EXPECT_THAT(run(*doubling_resize().load(), Tensor::of<float>({1, 1, 2, 1}, {1, 2})),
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
  EXPECT_THAT(run(*transposed_convolution_with_bias().load(), Tensor::of<float>({1, 1, 2, 1}, {1, 2})),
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
  const std::string whole = quantised_block().bytes();
  int refused = 0;
  for (size_t place = 0; place < whole.size(); ++place) {
    std::string damaged = whole;
    damaged[place] ^= 1 << place % 8;
    try {
      run(read_model(FileBytes::copy_of(damaged), "model.tflite"), Tensor({DType::UInt8, {1, 1, 2, 2}}));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, whole.size() / 4);
}

}  // namespace
}  // namespace sinew::test
