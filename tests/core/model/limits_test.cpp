// Files past each limit, given to the real command with far less memory and time than they would take.

#include <flatbuffers/flatbuffers.h>

#include <filesystem>

#include "core/base/file.h"
#include "core/model/reading/quota.h"
#include "tests/core/model/raw_files.h"
#include "tests/core/model/tflite_samples.h"
#include "tests/support/instrumentation.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

constexpr size_t kMegabytes = 400;
constexpr int kSeconds = 5;
constexpr int64_t kGiB = int64_t{1} << 30;

std::string repeated(const std::string& text, size_t count) {
  std::string result = text;
  while (result.size() < text.size() * count) result += result;
  return result.substr(0, text.size() * count);
}

/// How long the lists of a TFLite file are. Each repeats one table, so the file stays small.
struct Repeats {
  size_t tensors = 1;
  size_t operators = 1;
  size_t operands = 1;
};

std::string repetitive_tflite(const Repeats& repeats) {
  using Offset = flatbuffers::Offset<void>;
  flatbuffers::FlatBufferBuilder builder;
  // Fields are given by their place in core/model/tflite/schema.fbs.
  const auto tables = [&](size_t count, const std::map<int, Offset>& fields) {
    const auto start = builder.StartTable();
    for (const auto& [place, offset] : fields)
      builder.AddOffset(flatbuffers::FieldIndexToOffset(place), offset);
    const Offset table = builder.EndTable(start);
    uint32_t* entries = nullptr;
    const Offset list = builder.CreateUninitializedVector(count, &entries).Union();
    for (size_t i = 0; i < count; ++i) entries[i] = list.o - table.o - 4 * (i + 1);
    return list;
  };
  const Offset operands = builder.CreateVector(std::vector<int32_t>(repeats.operands)).Union();
  const Offset subgraphs =
      tables(1, {{0, tables(repeats.tensors, {})}, {3, tables(repeats.operators, {{1, operands}})}});
  const auto start = builder.StartTable();
  builder.AddOffset(flatbuffers::FieldIndexToOffset(2), subgraphs);
  builder.Finish(Offset(builder.EndTable(start)), "TFL3");
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

std::string sparse_tflite(int tensors, const Shape& shape) {
  TfliteWriter writer;
  std::vector<int> operands;
  for (int i = 0; i < tensors; ++i) operands.push_back(writer.tensor("w", shape, "FLOAT32", "sparsity: {}"));
  writer.op("ADD_N", operands, {writer.output("y", {1})});
  return writer.bytes();
}

std::string onnx_with_weights(int64_t floats, const std::string& data) {
  return onnx_model(onnx_weights("w", 1, {floats}, data) + onnx_output("w"));
}

class Limits : public ::testing::Test {
 protected:
  /// A larger `size` adds zeros, which take no room on disk.
  std::string file(const std::string& name, const std::string& content, size_t size = 0) {
    write_file_atomically(folder_ / name, content);
    if (size > 0) std::filesystem::resize_file(folder_ / name, size);
    return folder_ / name;
  }

  static void expect_refusal(const std::string& arguments, const std::string& message) {
    Process process(cap(kMegabytes, kSeconds) + SINEW_TOOL " run --backend cpu --threads 1 " + arguments);
    EXPECT_EQ(process.status(), 1) << message;
    EXPECT_THAT(process.output(), testing::HasSubstr(message));
  }

  void expect_model_refusal(const std::string& content, const std::string& message, size_t size = 0) {
    expect_refusal(file("model", content, size), message);
  }

  ScratchFolder folder_;
};

TEST_F(Limits, OnTheSizeOfAModel) {
  const std::string over = "2147483649 bytes, which is over the limit of 2 GiB for a model file";
  expect_model_refusal(nested_onnx_model(1), "model has " + over, 2 * kGiB + 1);
  expect_model_refusal("a video", "model is not an ONNX or TFLite model", 2 * kGiB);

  const std::string model = absolute_value().bytes();
  expect_model_refusal(zip_archive({{"a.tflite", model, true, 2 * kGiB + 1}}), "a.tflite unpacks to " + over);
  for (const bool is_deflated : {false, true})
    expect_model_refusal(zip_archive({{"a.tflite", model, is_deflated, kGiB}}), "truncated or damaged");
  expect_model_refusal(zip_archive(std::vector<ZipMember>(65, {"a.tflite"})),
                       "65 models, which is over the limit of 64");

  file("w.bin", "", 16 * kGiB + 1);
  expect_model_refusal(onnx_with_weights(1, onnx_external_data("w.bin")),
                       "17179869185 bytes of external data, which is over the limit of 17179869184");
  expect_model_refusal(sparse_tflite(9, {kGiB / 2}),
                       "bytes of weights, which is over the limit of 17179869184");
}

TEST_F(Limits, OnTheSizeOfATensor) {
  const std::string over = "which is over the limit of 2 GiB for one tensor";
  expect_model_refusal(onnx_with_weights(kGiB / 2 + 1, onnx_external_data("w.bin")),
                       "tensor 'w' is float32 [536870913], " + over);
  expect_model_refusal(onnx_with_weights(INT64_MAX, ""), over);
  expect_model_refusal(onnx_with_weights(kGiB / 2, ""), "but has 0 bytes");
  expect_model_refusal(onnx_with_weights(kGiB / 2, field(7, 1)), "but has 1 numbers");
  expect_model_refusal(sparse_tflite(1, {kGiB, kGiB, kGiB}), over);

  const std::string input = file("model", nested_onnx_model(1)) + " --input ";
  expect_refusal(input + file("x.npy", npy_file("|u1", "(1,)", ""), 3 * kGiB), "3221225472 bytes, " + over);
  expect_refusal(input + file("x.npy", npy_file("<f4", "(536870913,)", "")), "float32 [536870913], " + over);
  expect_refusal(input + file("x.npy", npy_file("<f4", "(536870912,)", "")), "it is truncated");
}

TEST_F(Limits, OnTheSizeOfAGraph) {
  const std::string nodes = "1000001 nodes, which is over the limit of 1000000";
  expect_model_refusal(onnx_model(repeated(field(1, ""), 1'000'001)), nodes);
  expect_model_refusal(repetitive_tflite({.operators = 1'000'001}), nodes);

  const std::string tensors = "4000001 tensors, which is over the limit of 4000000";
  expect_model_refusal(onnx_model(repeated(field(5, ""), 4'000'001)), tensors);
  expect_model_refusal(repetitive_tflite({.tensors = 4'000'001}), tensors);

  const std::string entries = "list entries, which is over the limit of 8000000";
  const std::string long_list = field(5, field(8, std::string(8'000'000, '\0')));
  expect_model_refusal(onnx_model(onnx_node("Relu", {"x"}, "y", long_list)), entries);
  expect_model_refusal(repetitive_tflite({.operators = 100'000, .operands = 100'000}), entries);

  expect_model_refusal(nested_onnx_model(200), "nested over the limit of 16");
}

TEST_F(Limits, OnNodesCountWhatOperatorsBecome) {
  Graph graph;
  graph.nodes.reserve(kMaxNodes);
  graph.nodes.resize(kMaxNodes - 1);
  append(graph, {});
  EXPECT_ERROR(append(graph, {}), "1000001 nodes in Sinew's operators, which is over the limit of 1000000");
}

TEST_F(Limits, OfTheMachineAreNamedToo) {
  // A sanitizer ends a process that it cannot give memory to.
  if (is_sanitized()) return;
  expect_model_refusal(nested_onnx_model(1), "model: there is not enough memory for its 1073741824 bytes",
                       kGiB);
  expect_model_refusal(onnx_model(repeated(field(5, ""), 3'000'000)),
                       "model: there is not enough memory to read it");
}

// Looking each output up among the inputs, or among all tensors, would take a billion steps.
TEST_F(Limits, LeaveTimeToReadALargeGraph) {
  std::string graph;
  for (int i = 0; i < 50'000; ++i) {
    const std::string name = "tensor " + std::to_string(i);
    graph += onnx_input(name, 10, {}) + onnx_output(name);
  }
  expect_model_refusal(onnx_model(graph + onnx_output("last")), "'last' is used, but nothing makes it");
}

}  // namespace
}  // namespace sinew::test
