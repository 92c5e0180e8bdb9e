#include <unistd.h>

#include <protozero/pbf_writer.hpp>

#include "core/base/file.h"
#include "core/compile/plan.h"
#include "core/model/onnx/proto.h"
#include "core/model/onnx/reader.h"
#include "core/runtime/operator.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"

namespace sinew {
namespace {

using protozero::pbf_writer;
using test::encode_onnx;
using test::GraphBuilder;
using test::random_tensor;
using test::relative_error;

std::shared_ptr<Storage> stored(const std::string& bytes, size_t offset = 0) {
  const std::shared_ptr<Storage> file = allocate_host(offset + bytes.size());
  std::memcpy(file->host_address() + offset, bytes.data(), bytes.size());
  return file;
}

Graph read(const std::string& bytes, const std::string& path = "model.onnx") {
  return read_onnx(stored(bytes), 0, bytes.size(), path);
}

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
  const Graph source = small_network();
  const std::string bytes = encode_onnx(source);
  int views = 0;
  for (size_t offset = 0; offset < sizeof(float); ++offset) {
    const std::shared_ptr<Storage> file = stored(bytes, offset);
    const Graph graph = read_onnx(file, offset, bytes.size(), "");
    const Tensor weights = graph.values[graph.find("w")].constant->load();
    EXPECT_EQ(relative_error(weights, source.values[source.find("w")].constant->load()), 0);
    views += weights.storage() == file;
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

/// A branch that squeezes `x`, or leaves it as it is.
void add_branch(pbf_writer& node, const std::string& name, bool squeezes) {
  pbf_writer attribute(node, 5);
  attribute.add_string(1, name);
  pbf_writer graph(attribute, 6);
  pbf_writer(graph, 12).add_string(1, "result");
  pbf_writer inner(graph, 1);
  inner.add_string(1, "x");
  if (squeezes) inner.add_string(1, "one");
  inner.add_string(2, "result");
  inner.add_string(4, squeezes ? "Squeeze" : "Identity");
}

/// What PyTorch exports for `x.squeeze(1)` when that side is free.
std::string model_with_if() {
  GraphBuilder b;
  const ValueId side = b.node("Shape", {b.input("x", {2, kFreeSide})}, {{"start", int64_t{1}}});
  b.name(b.node("Equal", {side, b.name(b.ints({1}), "one")}), "is_one");
  b.output(b.graph().add_value({}), "y");
  std::string node;
  pbf_writer fields(node);
  fields.add_string(1, "is_one");
  fields.add_string(2, "y");
  fields.add_string(4, "If");
  add_branch(fields, "then_branch", true);
  add_branch(fields, "else_branch", false);

  const std::string rest = encode_onnx(b.graph(), 15);
  std::string graph(*onnx::parse_model(rest).graph);
  pbf_writer(graph).add_message(1, node);
  std::string bytes;
  pbf_writer model(bytes);
  model.add_message(7, graph);
  pbf_writer(model, 8).add_int64(2, 15);
  return bytes;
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

/// A model whose only output is two floats, four bytes into another file.
std::string model_with_external_data(const std::string& location) {
  std::string bytes;
  pbf_writer model(bytes);
  pbf_writer(model, 8).add_int64(2, 13);
  {
    pbf_writer graph(model, 7);
    pbf_writer(graph, 12).add_string(1, "w");
    pbf_writer tensor(graph, 5);
    tensor.add_int64(1, 2);
    tensor.add_int64(2, 1);
    tensor.add_string(8, "w");
    for (const auto& [key, value] :
         std::map<std::string, std::string>{{"location", location}, {"offset", "4"}}) {
      pbf_writer entry(tensor, 13);
      entry.add_string(1, key);
      entry.add_string(2, value);
    }
  }
  return bytes;
}

TEST(OnnxReader, ReadsExternalDataOnlyFromTheModelsFolder) {
  const test::ScratchFolder scratch;
  const Tensor numbers = Tensor::of<float>({3}, {1, 2, 3});
  const std::string_view data(numbers.data<char>(), numbers.bytes());
  write_file_atomically(scratch / "model/data/w.bin", data);
  write_file_atomically(scratch / "model/short.bin", data.substr(1));
  write_file_atomically(scratch / "other.bin", data);
  ASSERT_EQ(symlink("../other.bin", (scratch / "model/link.bin").c_str()), 0);
  const auto load = [&](const std::string& location) {
    return read(model_with_external_data(location), scratch / "model/m.onnx");
  };

  EXPECT_EQ(evaluate(load("data/w.bin"), {}, {})[0].to_ints(), (Ints{2, 3}));
  EXPECT_ERROR(load("short.bin"), "truncated");
  EXPECT_ERROR(load("absent.bin"), "'absent.bin' is missing");
  for (const std::string& location :
       {std::string("../other.bin"), std::string("link.bin"), scratch / "other.bin"})
    EXPECT_ERROR(load(location), "outside the model's folder");
}

}  // namespace
}  // namespace sinew
