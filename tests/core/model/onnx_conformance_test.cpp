// ONNX's own test cases, from Debian's libonnx-testdata or the folder in SINEW_ONNX_TEST_DATA.

#include <cmath>
#include <filesystem>

#include "backends/registry.h"
#include "core/model/load.h"
#include "core/model/onnx/proto.h"
#include "core/model/reading/file_bytes.h"
#include "core/ops/operator.h"
#include "core/runtime/session.h"
#include "tests/support/data.h"

namespace sinew {
namespace {

namespace fs = std::filesystem;
using Inputs = std::map<std::string, Tensor>;
using Runner = std::function<std::vector<Tensor>(const std::shared_ptr<const Graph>&, const Inputs&)>;

Tensor read_case_tensor(const fs::path& folder, const char* kind, size_t index) {
  const std::string path = folder / "test_data_set_0" / concat(kind, "_", index, ".pb");
  const FileBytes file = FileBytes::read(path, [](size_t) {});
  const onnx::TensorProto proto = onnx::parse_tensor(file.text());
  if (!proto.unsupported.empty()) fail("tensors of ", proto.unsupported, " data are not supported");
  return onnx::gather_elements(proto);
}

Inputs inputs_of(const fs::path& folder, const Graph& graph) {
  // Inputs that are not tensors have no place in the graph, so the files no longer match by position.
  const bool readable = std::none_of(graph.nodes.begin(), graph.nodes.end(),
                                     [](const Node& node) { return node.op.starts_with("Input of"); });
  Inputs inputs;
  for (const ValueId id : graph.inputs) {
    const Value& value = graph.values[id];
    TensorType zeros = value.type;
    for (int axis = 0; axis < zeros.shape.rank(); ++axis)
      zeros.shape[axis] = std::max<int64_t>(zeros.shape[axis], 1);
    inputs.emplace(value.name, readable ? read_case_tensor(folder, "input", inputs.size()) : Tensor(zeros));
  }
  return inputs;
}

/// ONNX's relative tolerance, with a floor for the rounding of sums that cancel. Integers must be equal.
void expect_close(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.type(), expected.type());
  for (int64_t i = 0; i < expected.count(); ++i) {
    const double found = actual.number(i);
    const double wanted = expected.number(i);
    if (found == wanted || (std::isnan(found) && std::isnan(wanted))) continue;
    ASSERT_NEAR(found, wanted, is_float(expected.dtype()) ? 1e-3 * std::abs(wanted) + 1e-6 : 0) << "at " << i;
  }
}

/// False if the case is refused by name.
bool check_case(const fs::path& folder, const Runner& run) {
  SCOPED_TRACE(folder.filename().string());
  const auto graph = load_model(folder / "model.onnx");
  std::vector<Tensor> outputs;
  try {
    outputs = run(graph, inputs_of(folder, *graph));
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_THAT(message, testing::ContainsRegex("unsupported operator|not supported"));
    const auto is_named = [&](const Node& node) { return message.find(node.op) != std::string::npos; };
    EXPECT_TRUE(std::any_of(graph->nodes.begin(), graph->nodes.end(), is_named)) << message;
    testing::Test::RecordProperty(folder.filename(), message);
    return false;
  }
  EXPECT_EQ(outputs.size(), graph->outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) expect_close(outputs[i], read_case_tensor(folder, "output", i));
  return true;
}

void check_suites(const Runner& run) {
  const char* given = std::getenv("SINEW_ONNX_TEST_DATA");
  const fs::path root = given ? given : "/usr/share/libonnx-testdata/data";
  const std::pair<const char*, int> suites[] = {
      {"node", 600}, {"pytorch-converted", 60}, {"pytorch-operator", 25}, {"simple", 7}};
  for (const auto& [suite, least_passed] : suites) {
    int passed = 0;
    int refused = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(root / suite)) {
      // ONNX 1.17 expects these results to wrap round, though the operator's definition saturates them.
      const std::string name = entry.path().filename();
      if (name.starts_with("test_qlinearmatmul") && name.find("D_int8") != std::string::npos) continue;
      ++(check_case(entry, run) ? passed : refused);
    }
    std::printf("%s: %d run, %d refused\n", suite, passed, refused);
    EXPECT_GE(passed, least_passed) << suite;
  }
}

TEST(OnnxConformance, ReferenceOperators) {
  check_suites([](const std::shared_ptr<const Graph>& graph, const Inputs& inputs) {
    return evaluate(*graph, inputs, {});
  });
}

TEST(OnnxConformance, CpuBackend) {
  const auto backend = open_backend({.name = "cpu", .threads = 1, .precision = Precision::Fp32});
  check_suites([&](const std::shared_ptr<const Graph>& graph, const Inputs& inputs) {
    return Session(graph, backend).run(inputs);
  });
}

// The cases feed weights and shapes as inputs, where real models have constants that the fast paths need.
TEST(OnnxConformance, CpuBackendWithConstantParameters) {
  const auto backend = open_backend({.name = "cpu", .threads = 1, .precision = Precision::Fp32});
  check_suites([&](const std::shared_ptr<const Graph>& model, Inputs inputs) {
    const auto graph = std::make_shared<Graph>(*model);
    for (; graph->inputs.size() > 1; graph->inputs.pop_back()) {
      Value& value = graph->values[graph->inputs.back()];
      const Tensor tensor = inputs.extract(value.name).mapped();
      value.type = tensor.type();
      value.constant = Constant::of(tensor);
    }
    return Session(graph, backend).run(inputs);
  });
}

}  // namespace
}  // namespace sinew
