// Kernel variants and the tuner.

#include <thread>

#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/support/fresh_cache.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;

ValueId small_pointwise(Example& e) {
  return e.node("Conv", {e.in({1, 9, 7, 22}), e.weights({19, 1, 1, 22})});
}

class GpuTuning : public testing::TestWithParam<std::string> {
 protected:
  std::shared_ptr<gpu::Backend> open() { return gpu::make_backend(device_, {.precision = Precision::Fp32}); }

  std::vector<std::string> kernels_of(Backend& backend, const SmallNetwork& network) {
    const std::vector<Tensor> outputs = network.host_outputs();
    std::vector<std::string> kernels;
    for (const StepTime& step : backend.prepare(network.plan)->profile(network.inputs, outputs))
      kernels.push_back(step.kernel);
    network.check(backend, outputs);
    return kernels;
  }

  const std::shared_ptr<PosingDevice> device_ = std::make_shared<PosingDevice>(gpu_device(GetParam()));
};

TEST_P(GpuTuning, SharedMemoryAndTexelsGiveTheSameResults) {
  const SmallNetwork network([](Example& e) {
    const ValueId x = e.node("Conv", {e.in({2, 35, 29, 7}), e.weights({70, 3, 3, 7}), e.weights({70})},
                             {{"pads", Ints{1, 0, 2, 1}}, {"strides", Ints{2, 2}}});
    const ValueId y =
        e.node("Conv", {x, e.weights({70, 3, 3, 1})}, {{"group", int64_t{70}}, {"pads", Ints{1, 1, 1, 1}}});
    return e.node("Add", {x, e.node("Conv", {y, e.weights({70, 1, 1, 70})})});
  });
  device_->posed.compute_units = 1;
  device_->posed.vendor = gpu::Vendor::Amd;
  EXPECT_THAT(kernels_of(*open(), network), Contains("conv 4x8/128 shared 64x64"));
  if (device_->traits().limits.texels == 0) return;
  device_->posed.vendor = gpu::Vendor::Qualcomm;
  EXPECT_THAT(kernels_of(*open(), network),
              testing::ElementsAre("import", "conv 4x8/128 texels", "separable 4x8/128 texels shared 64x64",
                                   "export"));
}

class GpuTuner : public GpuTuning, protected FreshCache {
 protected:
  // Software drivers compile slowly, so most candidates fail to build, which the tuner must survive anyway.
  GpuTuner() {
    device_->posed.vendor = gpu::Vendor::Software;
    device_->on_build = [](const gpu::KernelSpec& spec) {
      const auto pixels = spec.constants.find("PIXELS");
      if (spec.group_size[0] != 64 || (pixels != spec.constants.end() && std::stoi(pixels->second) > 3))
        fail("refused");
      if (spec.file == "conv_shared.kernel" ||
          (spec.file == "conv.kernel" && std::stoi(spec.constants.at("SPLIT")) > 2))
        fail("refused");
    };
  }

  const SmallNetwork network_{small_pointwise};
};

TEST_P(GpuTuner, ASecondStartCompilesAndTunesNothing) {
  const auto first = open();
  const auto running = first->prepare(network_.plan);
  EXPECT_EQ(first->gpu_counters().trials, 0u) << "a start does not wait for the tuner";
  std::pair<size_t, size_t> progress;
  first->tune(*network_.plan, {.progress = [&](size_t done, size_t total) { progress = {done, total}; }});
  EXPECT_GT(first->gpu_counters().trials, 5u);
  EXPECT_TRUE(progress.first > 0 && progress.first == progress.second);
  EXPECT_THAT(warnings_, testing::IsEmpty()) << "every candidate computes the same";
  network_.run_and_check(*first, *running);
  const std::vector<std::string> chosen = kernels_of(*first, network_);

  const auto second = open();
  second->tune(*network_.plan, {});
  EXPECT_EQ(kernels_of(*second, network_), chosen);
  EXPECT_EQ(second->gpu_counters().compilations + second->gpu_counters().trials, 0u);
}

TEST_P(GpuTuner, GoesByTheDevicesClockAndNotTheHosts) {
  // On the host's clock, each candidate would seem faster than the default, which is timed first.
  bool is_default = true;
  device_->on_build = [&](const gpu::KernelSpec& spec) {
    if (!spec.constants.contains("PIXELS") || is_default_convolution(spec)) return;
    if (spec.file != "conv.kernel" || spec.constants.at("PIXELS") != "1") fail("refused");
    is_default = false;
  };
  device_->device_time = [&] { return is_default ? 5us : 9us; };
  device_->on_submit = [&] { std::this_thread::sleep_for(is_default ? 20ms : 0ms); };
  const auto backend = open();
  backend->tune(*network_.plan, {});
  EXPECT_FALSE(is_default);
  EXPECT_THAT(kernels_of(*backend, network_), Contains("pointwise 2x4/64"));
}

TEST_P(GpuTuner, AFastCandidateWithAWrongResultIsRejected) {
  // Its one work-group computes a small part of the result.
  device_->own = {
      {{"conv.kernel", {{"PIXELS", "1"}, {"SLICES", "1"}, {"SPLIT", "1"}, {"OWN", ""}}}, 1000, 1000}};
  device_->on_build = [](const gpu::KernelSpec& spec) {
    if (spec.constants.contains("PIXELS") && !is_default_convolution(spec) && !spec.constants.contains("OWN"))
      fail("refused");
  };
  const auto backend = open();
  backend->tune(*network_.plan, {});
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("wrong result")));
  EXPECT_THAT(kernels_of(*backend, network_), Contains(HasSubstr("pointwise 2x4/64")));
}

TEST_P(GpuTuner, ASearchKeepsToItsBudgetAndIsNotRepeated) {
  const auto backend = open();
  size_t candidates = 0;
  backend->tune(*network_.plan, {.budget = 1ms, .progress = [&](size_t, size_t) {
                                   ++candidates;
                                   std::this_thread::sleep_for(2ms);
                                 }});
  EXPECT_LE(candidates, 1u);
  const auto next = open();
  next->tune(*network_.plan, {.budget = 1h});
  EXPECT_EQ(next->gpu_counters().trials, 0u);
}

TEST_P(GpuTuner, TunesBesideInferenceOnARealDevice) {
  device_->posed.is_software = false;
  const auto backend = open();
  const auto executable = backend->prepare(network_.plan);
  backend->tune_in_background(network_.plan);
  backend->tune_in_background(network_.plan);
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (backend->gpu_counters().trials < 2 && std::chrono::steady_clock::now() < deadline) {
    network_.run_and_check(*backend, *executable);
    std::this_thread::sleep_for(5ms);
  }
  EXPECT_GE(backend->gpu_counters().trials, 2u);
}

TEST_P(GpuTuner, ASearchThatIsCutShortKeepsTheStepsThatItFinished) {
  device_->on_build = [](const gpu::KernelSpec& spec) {
    if (spec.constants.contains("PIXELS") && !is_default_convolution(spec)) fail("refused");
  };
  const SmallNetwork network([](Example& e) {
    return e.node("Conv", {small_pointwise(e), e.weights({5, 1, 1, 19})});
  });
  size_t all_candidates = 0;
  const auto die_in_second_step = [&](size_t done, size_t total) {
    all_candidates = total;
    if (done > total / 2) fail("killed");
  };
  EXPECT_ERROR(open()->tune(*network.plan, {.progress = die_in_second_step}), "killed");
  size_t left = 0;
  open()->tune(*network.plan, {.progress = [&](size_t, size_t total) { left = total; }});
  EXPECT_EQ(left, all_candidates / 2);
}

TEST_P(GpuTuner, AKernelThatTheDriverRefusesGivesWayToThePlainest) {
  device_->on_build = [](const gpu::KernelSpec& spec) {
    if (is_default_convolution(spec)) fail("too many registers");
  };
  EXPECT_THAT(kernels_of(*open(), network_), Contains("pointwise 1x4/16"));
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("slower kernel: too many registers")));
}

const auto kName = [](const auto& test) { return test.param; };
INSTANTIATE_TEST_SUITE_P(, GpuTuning, testing::ValuesIn(gpu_backends()), kName);
INSTANTIATE_TEST_SUITE_P(, GpuTuner, testing::ValuesIn(gpu_backends()), kName);

}  // namespace
}  // namespace sinew::test
