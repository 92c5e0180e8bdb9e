#include "core/compile/plan.h"
#include "core/model/onnx/reader.h"
#include "core/ops/operator.h"
#include "tests/core/model/raw_files.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"

namespace sinew::test {
namespace {

using namespace std::string_literals;

Graph read(const std::string& bytes) { return read_onnx(FileBytes::copy_of(bytes), "model.onnx"); }

Graph small_network() {
  GraphBuilder b;
  const ValueId x = b.input("x", {1, 2, kFreeSide, kFreeSide});
  const ValueId conv = b.name(b.node("Conv", {x, b.name(b.weights({3, 2, 1, 1}), "w")}), "conv");
  b.output(b.node("GlobalAveragePool", {b.node("Relu", {conv})}), "y");
  b.graph().metadata["names"] = "person";
  return b.graph();
}

TEST(OnnxReader, KeepsNamesLayoutsAndMetadata) {
  const Graph graph = read(encode_onnx(small_network()));
  EXPECT_EQ(graph.values[graph.inputs.at(0)].type.shape, (Shape{1, 2, kFreeSide, kFreeSide}));
  EXPECT_EQ(graph.metadata.at("names"), "person");
  const auto results = evaluate(graph, {{"x", random_tensor({1, 2, 4, 5}, 1)}}, {"conv", "w", "y"});
  EXPECT_EQ(results[0].shape(), (Shape{1, 3, 4, 5}));
  EXPECT_EQ(results[1].shape(), (Shape{3, 2, 1, 1}));
  EXPECT_EQ(results[2].shape(), (Shape{1, 3, 1, 1}));
}

TEST(OnnxReader, ViewsWeightsThatAreAlignedAndCopiesOthers) {
  Graph source = small_network();
  int views = 0;
  for (size_t shift = 0; shift < sizeof(float); ++shift) {
    source.nodes[0].name += '_';
    const FileBytes file = FileBytes::copy_of(encode_onnx(source));
    const Graph graph = read_onnx(file, "");
    const Tensor weights = graph.values[graph.find("w")].constant->load();
    EXPECT_EQ(relative_error(weights, source.values[source.find("w")].constant->load()), 0);
    views += weights.storage() == file.storage;
  }
  EXPECT_EQ(views, 1);
}

TEST(OnnxReader, TakesWeightsThatAreAlsoListedAsInputs) {
  Graph source = small_network();
  source.inputs.push_back(source.find("w"));
  EXPECT_EQ(read(encode_onnx(source, 8)).inputs.size(), 1u);
}

TEST(OnnxReader, SortsNodes) {
  Graph source = small_network();
  std::reverse(source.nodes.begin(), source.nodes.end());
  const Graph graph = read(encode_onnx(source));
  EXPECT_EQ(graph.nodes.back().op, "ReduceMean");

  source.nodes.back().inputs[0] = source.find("y");
  EXPECT_ERROR(read(encode_onnx(source)), "depends on itself");
}

TEST(OnnxReader, RefusesAnOperatorOnlyWhereItIsNeeded) {
  GraphBuilder b;
  const ValueId relu = b.name(b.node("Relu", {b.input("x", {1})}), "relu");
  b.output(b.node("org.example.Relu", {relu}), "custom");
  b.output(b.node("Conv", {relu, relu}, {{"kernel_shape", Ints{1, 1, 1}}}), "volume");
  const Graph graph = read(encode_onnx(b.graph()));
  const std::map<std::string, Tensor> inputs{{"x", Tensor::of<float>({1}, {2})}};

  EXPECT_EQ(evaluate(graph, inputs, {"relu"})[0].number(0), 2);
  EXPECT_ERROR(evaluate(graph, inputs, {"custom"}), "unsupported operator org.example.Relu");
  EXPECT_ERROR(evaluate(graph, inputs, {"volume"}), "Conv in 3 dimensions");
}

TEST(OnnxReader, ComputesHalfPrecisionModelsInFloat) {
  GraphBuilder b;
  const Tensor large = Tensor::of<float>({1}, {1000}).as(DType::Float16);
  const ValueId square =
      b.name(b.node("Mul", {b.input("x", {1}, DType::Float16), b.constant(large)}), "square");
  b.graph().values[b.output(b.node("Sqrt", {square}), "y")].type.dtype = DType::Float16;

  const auto results = evaluate(read(encode_onnx(b.graph())), {{"x", large}}, {"square", "y"});
  EXPECT_EQ(results[0].number(0), 1e6);
  EXPECT_EQ(results[1].dtype(), DType::Float16);
  EXPECT_EQ(results[1].number(0), 1000);
}

TEST(OnnxReader, GivesSoftmaxTheMeaningOfItsOpset) {
  GraphBuilder b;
  b.output(b.node("Softmax", {b.input("x", {1, 2, 4})}, {{"axis", int64_t{1}}}), "y");
  const std::map<std::string, Tensor> inputs{{"x", Tensor({DType::Float32, {1, 2, 4}})}};
  EXPECT_EQ(evaluate(read(encode_onnx(b.graph(), 12)), inputs, {})[0].number(0), 0.125);
  EXPECT_EQ(evaluate(read(encode_onnx(b.graph(), 13)), inputs, {})[0].number(0), 0.5);
}

TEST(OnnxReader, SpreadsEachGroupOfATransposedConvolution) {
  GraphBuilder b;
  const ValueId weights = b.constant(Tensor::of<float>({4, 2, 1}, {1, 2, 3, 4, 5, 6, 7, 8}));
  b.output(b.node("ConvTranspose", {b.input("x", {1, 4, 1}), weights}, {{"group", int64_t{2}}}), "y");
  const Tensor x = Tensor::of<float>({1, 4, 1}, {10, 1, 10, 1});
  EXPECT_EQ(evaluate(read(encode_onnx(b.graph())), {{"x", x}}, {})[0].to_ints(), (Ints{13, 24, 57, 68}));
}

TEST(OnnxReader, RunsTheQuantisedOperatorsOfOnnxRuntime) {
  GraphBuilder b;
  const ValueId x = b.input("x", {2}, DType::Int8);
  const ValueId zero = b.constant(Tensor::of<int8_t>({}, {-10}));
  b.output(
      b.node("com.microsoft.QLinearAdd", {x, b.scalar(2), zero, x, b.scalar(1), kAbsent, b.scalar(0.5f)}),
      "y");
  EXPECT_EQ(
      evaluate(read(encode_onnx(b.graph())), {{"x", Tensor::of<int8_t>({2}, {-20, 50})}}, {})[0].to_ints(),
      (Ints{-80, 127}));
}

TEST(OnnxReader, SaysSoWhenAFileIsCutShortOrForeign) {
  Graph source = small_network();
  source.metadata.clear();
  const std::string bytes = encode_onnx(source);
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_ERROR(read(bytes.substr(0, size)), "truncated");
  for (const std::string foreign :
       {"\x89PNG\r\n\x1a\n....", "<!DOCTYPE html>", "version https://git-lfs", "{}"})
    EXPECT_ERROR(read(foreign), "not an ONNX model");
}

TEST(OnnxReader, SurvivesAChangeToAnyByte) {
  const std::string bytes = encode_onnx(small_network());
  size_t refused = 0;
  for (size_t i = 0; i < bytes.size() * 2; ++i) {
    std::string changed = bytes;
    changed[i / 2] = static_cast<char>(changed[i / 2] ^ (i % 2 ? 0x01 : 0x84));
    try {
      evaluate(read(changed), {{"x", random_tensor({1, 2, 4, 5}, 1)}}, {});
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() / 2);
}

TEST(OnnxReader, ReadsElementsHoweverTheyAreListed) {
  const std::tuple<int, std::string, Ints> cases[] = {
      {1, field(4, "\0\0\x80\x3f"s) + field(4, "\0\0\0\x40"s), {1, 2}},
      {3, field(5, -3) + field(5, 4), {-3, 4}},
      {7, field(7, "\1\x80\1"s), {1, 128}},
      {9, field(5, "\0\2"s), {0, 1}},
      {9, field(9, "\7\0"s), {1, 0}},
      {10, field(5, 0x3c00) + field(5, 0xc000), {1, -2}},
  };
  for (const auto& [type, data, expected] : cases) {
    const Graph graph = read(onnx_model(onnx_weights("w", type, {2}, data) + onnx_output("w")));
    EXPECT_EQ(evaluate(graph, {}, {})[0].to_ints(), expected) << type;
    const std::string too_few = onnx_model(onnx_weights("w", type, {3}, data) + onnx_output("w"));
    EXPECT_ERROR(read(too_few), "[3], but has");
  }
}

TEST(OnnxReader, LeavesAnInputItsNameWhenItIsAnOutputToo) {
  const std::string as_half = field(12, field(1, "x") + field(2, field(1, field(1, 10))));
  for (const int type : {1, 10}) {
    const Graph graph = read(onnx_model(onnx_input("x", type, {1}) + as_half + as_half));
    EXPECT_THAT(graph.outputs, testing::ElementsAre(graph.inputs.at(0), graph.inputs.at(0)));
    EXPECT_EQ(graph.values[graph.inputs[0]].name, "x");
  }
}

TEST(OnnxReader, DoesNotCopyALongNameIntoAllThatItMakes) {
  const std::string name = field(3, std::string(100'000, 'n'));
  const Graph graph = read(onnx_model(onnx_input("x", 1, {1, 1, 1, 1}) +
                                      onnx_node("Conv", {"x", "x"}, "y", name) + onnx_output("y")));
  for (const Value& value : graph.values) EXPECT_LT(value.name.size(), 300u);
  for (const Node& node : graph.nodes) EXPECT_LT(node.name.size(), 300u);
}

TEST(OnnxReader, TakesGraphsNestedUpToTheLimit) {
  const Tensor x = Tensor::of<float>({1}, {5});
  EXPECT_EQ(evaluate(read(nested_onnx_model(16)), {{"x", x}}, {})[0].number(0), 5);
  EXPECT_ERROR(read(nested_onnx_model(17)), "nested over the limit of 16");
}

/// What PyTorch exports for `x.squeeze(1)` when that side is free.
std::string model_with_if() {
  const std::string branches =
      onnx_branches(onnx_node("Squeeze", {"x", "one"}, "result") + onnx_output("result"),
                    onnx_node("Identity", {"x"}, "result") + onnx_output("result"));
  return onnx_model(onnx_input("x", 1, {2, kFreeSide}) + onnx_weights("one", 7, {1}, field(7, 1)) +
                    onnx_node("Shape", {"x"}, "side", field(5, field(1, "start") + field(3, 1))) +
                    onnx_node("Equal", {"side", "one"}, "is_one") +
                    onnx_node("If", {"is_one"}, "y", branches) + onnx_output("y"));
}

TEST(OnnxReader, TakesTheBranchThatTheShapesChoose) {
  const Graph graph = read(model_with_if());
  for (const auto& [given, expected] : {std::pair(Shape{2, 1}, Shape{2}), {Shape{2, 3}, Shape{2, 3}}}) {
    EXPECT_EQ(evaluate(graph, {{"x", random_tensor(given, 1)}}, {})[0].shape(), expected);
    const Plan plan = compile(graph, {.inputs = {{"x", given}}});
    EXPECT_FALSE(plan.tail);
    EXPECT_EQ(plan.graph.values[plan.graph.outputs[0]].type.shape, expected);
  }
}

}  // namespace
}  // namespace sinew::test
