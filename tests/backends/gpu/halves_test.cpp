// fp16: its range, its rounding, and the kernels that each vendor's GPUs start on, among them those on
// matrices.

#include <glib.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "backends/gpu/executable.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/support/fresh_cache.h"

namespace sinew::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Its result is about `gain` times as large as its source.
ValueId convolve(Example& e, ValueId x, const Shape& weights, float gain = 1,
                 const Attributes& attributes = {}, const char* op = "Conv") {
  const float limit =
      2 * gain / std::sqrt(static_cast<float>(weights.count()) / static_cast<float>(weights[0]));
  return e.node(op, {x, e.constant(random_tensor(weights, e.graph().values.size(), -limit, limit))},
                attributes);
}

/// A layer of each kind that a kernel of one group runs, in sizes that fill no tile.
ValueId dense_layers(Example& e) {
  const Attributes uneven{{"strides", Ints{2, 1}}, {"dilations", Ints{1, 2}}, {"pads", Ints{1, 0, 2, 1}}};
  const ValueId x = convolve(e, e.in({2, 9, 11, 37}), {70, 3, 2, 37}, 1, uneven);
  const ValueId y = convolve(e, x, {70, 3, 3, 1}, 1, {{"group", int64_t{70}}, {"pads", Ints{1, 1, 1, 1}}});
  const ValueId z = e.node("Add", {x, convolve(e, e.node("Relu", {y}), {70, 1, 1, 70})});
  const ValueId scaled = convolve(e, e.node("Mul", {z, e.in({2, 1, 1, 70})}), {37, 1, 1, 70});
  return convolve(e, scaled, {19, 2, 2, 37}, 1, {{"strides", Ints{2, 2}}}, "ConvTranspose");
}

class GpuHalves : public testing::TestWithParam<std::string> {
 protected:
  std::shared_ptr<gpu::Backend> open() { return gpu::make_backend(device_, {.precision = Precision::Fp16}); }

  /// Runs the network, checks its result, and gives the names of its kernels.
  std::vector<std::string> kernels_of(const SmallNetwork& network, Executable& executable) {
    const std::vector<Tensor> outputs = network.host_outputs();
    std::vector<std::string> kernels;
    for (const StepTime& step : executable.profile(network.inputs, outputs)) kernels.push_back(step.kernel);
    network.check(*open(), outputs, 4e-3);
    return kernels;
  }

  const std::shared_ptr<PosingDevice> device_ = std::make_shared<PosingDevice>(gpu_device(GetParam()));
};

/// Three pointwise layers with these gains, after an input of this size. A Clip after the second would hide
/// an infinity.
SmallNetwork chain(float input, float first, float second, float third, bool clips = false) {
  return SmallNetwork([=](Example& e) {
    ValueId x = convolve(e, e.in(random_tensor({1, 5, 7, 24}, 1, -input, input)), {24, 1, 1, 24}, first);
    x = convolve(e, e.node("Relu", {x}), {24, 1, 1, 24}, second);
    if (clips) x = e.node("Clip", {x, e.scalar(0), e.scalar(6)});
    return convolve(e, e.node("Relu", {x}), {24, 1, 1, 24}, third);
  });
}

TEST_P(GpuHalves, NumbersPastTheirRangeGiveRightResults) {
  const auto backend = open();
  const std::map<std::string, SmallNetwork> networks{{"activations", chain(100, 100, 100, 1e-6f)},
                                                     {"input", chain(1e6f, 1e-6f, 1, 1)},
                                                     {"weights", chain(1, 1e7f, 1e-7f, 1)},
                                                     {"hidden", chain(300, 300, 1e-5f, 1, true)},
                                                     {"output", chain(1, 1, 300, 300)}};
  for (const auto& [name, network] : networks) {
    SCOPED_TRACE(name);
    const auto executable = backend->prepare(network.plan);
    network.run_and_check(*backend, *executable, 4e-3);
    const uint64_t submissions = backend->counters().submissions;
    network.run_and_check(*backend, *executable, 4e-3);
    EXPECT_EQ(backend->counters().submissions, submissions + 1) << "it has learnt";
  }
}

TEST_P(GpuHalves, OnlyTheLayersThatOverflowTurnToFloatsWhenAnInputFirstAsks) {
  const auto backend = open();
  const SmallNetwork quiet = chain(1, 1, 300, 1e-3f), loud = chain(1000, 1, 300, 1e-3f);
  const auto executable = backend->prepare(quiet.plan);
  const size_t in_halves = executable->info().weight_bytes;
  quiet.run_and_check(*backend, *executable, 4e-3);
  EXPECT_EQ(executable->info().weight_bytes, in_halves);
  const std::vector<Tensor> outputs = loud.device_outputs(*backend);
  executable->run(loud.inputs, outputs);
  loud.check(*backend, outputs, 4e-3);
  EXPECT_EQ(executable->info().weight_bytes, in_halves / 3 * 5)
      << "the second layer, and the one that reads it";
}

TEST_P(GpuHalves, ARecordedPlanCannotOverflow) {
  const auto backend = open();
  const SmallNetwork network = chain(100, 100, 100, 1e-6f);
  const std::vector<Tensor> outputs = network.device_outputs(*backend);
  const auto executable = backend->prepare(network.plan);
  const auto list = dynamic_cast<gpu::Executable&>(*executable)
                        .record(std::array{backend->upload(network.inputs[0])}, outputs);
  const auto fence = device_->create_fence();
  device_->submit({.lists = std::array{list.get()}, .signal = fence.get()});
  fence->wait();
  network.check(*backend, outputs);
}

TEST_P(GpuHalves, SplitSumsInAFixedShapeMatchTheReferenceOperators) {
  device_->posed.vendor = gpu::Vendor::Nvidia;
  device_->posed.matrices.reset();
  const SmallNetwork network(dense_layers);
  std::atomic<int> fixed = 0;
  device_->on_build = [&](const gpu::KernelSpec& spec) { fixed += spec.constants.contains("FIXED_SHAPE"); };
  EXPECT_THAT(kernels_of(network, *open()->prepare(network.plan)),
              ElementsAre("import", "import", HasSubstr("split"), HasSubstr("separable"), HasSubstr("split"),
                          HasSubstr("split"), "export"));
  EXPECT_EQ(fixed, 4);
}

class GpuMatrices : public GpuHalves, protected FreshCache {
 protected:
  void SetUp() override {
    if (!device_->traits().matrices) GTEST_SKIP() << device_->traits().name << " has no matrices";
  }

  const SmallNetwork network_{dense_layers};
};

TEST_P(GpuMatrices, EachTileMatchesTheReferenceOperators) {
  const auto context =
      std::make_shared<gpu::Context>(device_, BackendOptions{.precision = Precision::Fp16}, std::nullopt);
  const gpu::LoweredPlan lowered = gpu::lower(*network_.plan, Precision::Fp16);
  for (const gpu::Tactic& tactic :
       {gpu::Tactic{.bands = 4, .panels = 4}, {.bands = 2, .panels = 2}, {.bands = 1, .panels = 2}}) {
    for (const gpu::Step& step : lowered.steps)
      context->tuning.add(gpu::Problem{step, lowered.blocks}.key(), {tactic, true});
    const auto has_tile = HasSubstr(concat("matrices ", 16 * tactic.bands, "x", 16 * tactic.panels));
    EXPECT_THAT(kernels_of(network_, *gpu::make_executable(context, network_.plan)),
                ElementsAre("import", "import", has_tile, has_tile, has_tile, has_tile, "export"));
  }
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_P(GpuMatrices, AreTheDefaultAndAreCheckedOnce) {
  const SmallNetwork network = chain(1, 1, 1, 1);
  int submissions = 0;
  device_->on_submit = [&] { ++submissions; };
  const auto on_matrices = HasSubstr("matrices");
  EXPECT_THAT(kernels_of(network, *open()->prepare(network.plan)),
              ElementsAre("import", on_matrices, on_matrices, on_matrices, "export"));
  const int with_check = std::exchange(submissions, 0);
  kernels_of(network, *open()->prepare(network.plan));
  EXPECT_LT(submissions, with_check);
}

TEST_P(GpuMatrices, ThatComputeSomethingElseAreSwitchedOffForGood) {
  const SmallNetwork network = chain(1, 1, 1, 1);
  int built = 0;
  device_->rewrite = [&](const gpu::KernelSpec& spec, std::string& text) {
    if (spec.file != "conv_matrix.kernel") return;
    ++built;
    text.insert(text.rfind("SUM_AT("), "splat(0.1f) + ");
  };
  for (int start = 0; start < 2; ++start)
    EXPECT_THAT(kernels_of(network, *open()->prepare(network.plan)), Not(Contains(HasSubstr("matrices"))));
  EXPECT_EQ(built, 1);
  EXPECT_THAT(warnings_,
              ElementsAre(HasSubstr("differs from the plain kernel's"), HasSubstr("are not used")));
}

const auto kBackendName = [](const auto& test) { return test.param; };
// PoCL compiles slowly and has no half arithmetic, so one test in opencl/ stands for these.
INSTANTIATE_TEST_SUITE_P(, GpuHalves, testing::Values("cuda", "vulkan"), kBackendName);

/// Debian's lavapipe has no cooperative matrices. scripts/test-vulkan brings a driver that has them.
std::vector<std::string> backends_with_matrices() {
  if (g_getenv("SINEW_TEST_VULKAN_MATRICES")) return {"cuda", "vulkan"};
  return {"cuda"};
}
INSTANTIATE_TEST_SUITE_P(, GpuMatrices, testing::ValuesIn(backends_with_matrices()), kBackendName);

class VulkanHalves : public testing::Test, protected FreshCache {};

TEST_F(VulkanHalves, RoundToTheNearestOnADriverThatTruncates) {
  const auto device = std::make_shared<PosingDevice>(gpu_device("vulkan"));
  device->rewrite = [](const gpu::KernelSpec&, std::string& text) {
    text.insert(0,
                "#define packHalf2x16(v) packHalf2x16(uintBitsToFloat(floatBitsToUint(v) & 0xffffe000u))\n");
  };
  const Tensor numbers = random_tensor({1000}, 1, -100, 100);
  SmallNetwork network([&](Example& e) { return e.node("Abs", {e.in(numbers)}); });
  network.expected[0] = network.expected[0].as(DType::Float16).as(DType::Float32);
  const auto backend = gpu::make_backend(device, {.precision = Precision::Fp16});
  network.run_and_check(*backend, *backend->prepare(network.plan), 0);
}

TEST(GpuPrecision, Int8IsRefusedAndFewBindingsMeanFloats) {
  const auto device = gpu_device("vulkan");
  EXPECT_ERROR(gpu::make_backend(device, {.precision = Precision::Int8}), "int8, which is only for the CPU");
  EXPECT_EQ(gpu::make_backend(device, {.precision = Precision::Fp16}, gpu::Limits{})->info().precision,
            Precision::Fp32);
}

}  // namespace
}  // namespace sinew::test
