// Kernel variants, the tuner, the caches, and the choice of a back end.

#include <glib.h>

#include <filesystem>
#include <thread>

#include "backends/race.h"
#include "backends/registry.h"
#include "core/base/file.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;

/// Gives a test an empty cache, and collects Sinew's warnings.
class FreshCache {
 protected:
  FreshCache() {
    if (const char* earlier = g_getenv("XDG_CACHE_HOME")) earlier_ = earlier;
    g_setenv("XDG_CACHE_HOME", folder_.path().c_str(), true);
  }

  ~FreshCache() {
    g_setenv("XDG_CACHE_HOME", earlier_.c_str(), true);
    g_log_remove_handler("Sinew", handler_);
  }

  void overwrite_cache_files(std::string_view content) const {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.path())) {
      if (entry.is_regular_file()) write_file_atomically(entry.path(), content);
    }
  }

  ScratchFolder folder_;
  std::vector<std::string> warnings_;

 private:
  static void collect(const char*, GLogLevelFlags, const char* message, void* self) {
    static_cast<FreshCache*>(self)->warnings_.emplace_back(message);
  }

  std::string earlier_;
  guint handler_ = g_log_set_handler("Sinew", G_LOG_LEVEL_WARNING, collect, this);
};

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
  device_->posed.prefers_shared_memory = device_->posed.prefers_texels = true;
  const SmallNetwork network([](Example& e) {
    const ValueId x = e.node("Conv", {e.in({2, 35, 29, 7}), e.weights({70, 3, 3, 7}), e.weights({70})},
                             {{"pads", Ints{1, 0, 2, 1}}, {"strides", Ints{2, 2}}});
    const ValueId y =
        e.node("Conv", {x, e.weights({70, 3, 3, 1})}, {{"group", int64_t{70}}, {"pads", Ints{1, 1, 1, 1}}});
    return e.node("Add", {x, e.node("Conv", {y, e.weights({70, 1, 1, 70})})});
  });
  const std::string texels = device_->traits().limits.texels > 0 ? " texels" : "";
  const std::vector<std::string> kernels = kernels_of(*open(), network);
  EXPECT_THAT(kernels, Contains("conv 4x8/128" + texels + " shared 64x64"));
  EXPECT_THAT(kernels, Contains("depthwise 4x4/64" + texels));
  EXPECT_THAT(kernels, Contains("pointwise 4x8/128" + texels + " shared 64x64"));
}

class GpuCaches : public GpuTuning, protected FreshCache {
 protected:
  // Software drivers compile slowly, so most candidates fail to build, which the tuner must survive anyway.
  GpuCaches() {
    device_->on_build = [](const gpu::KernelSpec& spec) {
      const auto pixels = spec.constants.find("PIXELS");
      if (spec.group_size[0] != 64 || (pixels != spec.constants.end() && std::stoi(pixels->second) > 3))
        fail("refused");
    };
  }

  const SmallNetwork network_{small_pointwise};
};

TEST_P(GpuCaches, ASecondStartCompilesAndTunesNothing) {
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

  device_->posed.driver += " updated";
  const auto third = open();
  third->prepare(network_.plan);
  EXPECT_GT(third->gpu_counters().compilations, 0u);
}

TEST_P(GpuCaches, AFastCandidateWithAWrongResultIsRejected) {
  // Its one work-group computes a small part of the result.
  device_->own = {{{"conv.kernel", {{"PIXELS", "1"}, {"SLICES", "1"}, {"OWN", ""}}}, 1000, 1000}};
  device_->on_build = [](const gpu::KernelSpec& spec) {
    const bool is_default = spec.constants.contains("PIXELS") && spec.constants.at("PIXELS") == "2" &&
                            spec.constants.at("SLICES") == "1" && spec.group_size[0] == 64 &&
                            spec.file == "conv.kernel";
    if (spec.constants.contains("PIXELS") && !is_default && !spec.constants.contains("OWN")) fail("refused");
  };
  const auto backend = open();
  backend->tune(*network_.plan, {});
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("wrong result")));
  EXPECT_THAT(kernels_of(*backend, network_), Contains(HasSubstr("pointwise 2x4/64")));
}

TEST_P(GpuCaches, ASearchKeepsToItsBudgetAndIsNotRepeated) {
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

TEST_P(GpuCaches, TunesBesideInferenceOnARealDevice) {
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

TEST_P(GpuCaches, ADamagedOrUnwritableCacheOnlyCostsTime) {
  kernels_of(*open(), network_);
  overwrite_cache_files("0123456789abcdef0123456789abcdef\nnot a program");
  const auto after_damage = open();
  kernels_of(*after_damage, network_);
  EXPECT_EQ(after_damage->gpu_counters().compilations, 3u);

  write_file_atomically(folder_ / "file", "");
  g_setenv("XDG_CACHE_HOME", (folder_ / "file").c_str(), true);
  const auto without_cache = open();
  kernels_of(*without_cache, network_);
  EXPECT_EQ(without_cache->gpu_counters().compilations, 3u);
}

const auto kName = [](const auto& test) { return test.param; };
INSTANTIATE_TEST_SUITE_P(, GpuTuning, testing::ValuesIn(gpu_backends()), kName);
INSTANTIATE_TEST_SUITE_P(, GpuCaches, testing::ValuesIn(gpu_backends()), kName);

/// Takes the time that it is told to.
struct SleepingBackend final : Backend {
  struct Sleep final : Executable {
    std::chrono::milliseconds time;

    void run(std::span<const Tensor>, std::span<const Tensor>) override { std::this_thread::sleep_for(time); }
    std::vector<StepTime> profile(std::span<const Tensor>, std::span<const Tensor>) override { return {}; }
    ExecutableInfo info() const override { return {}; }
  };

  std::string name;
  Sleep sleep;

  DeviceInfo info() const override { return {name}; }
  std::unique_ptr<Executable> prepare(std::shared_ptr<const Plan>) override {
    return std::make_unique<Sleep>(sleep);
  }
};

class AutoBackend : public testing::Test, protected FreshCache {
 protected:
  Contender contender(const std::string& name, std::chrono::milliseconds time) {
    return {name, [=, this] {
              opened_.push_back(name);
              if (time < 0ms) fail(name, " is broken");
              const auto backend = std::make_shared<SleepingBackend>();
              backend->name = name;
              backend->sleep.time = time;
              return backend;
            }};
  }

  std::vector<std::string> opened_;
};

TEST_F(AutoBackend, MeasuresOnceForEachModelAndSetOfDevices) {
  const auto plan = SmallNetwork(two_heads).plan;
  std::vector contenders{contender("slow", 20ms), contender("broken", -1ms), contender("fast", 0ms)};
  EXPECT_EQ(race(contenders, plan)->info().backend, "fast");
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("broken is broken")));

  opened_.clear();
  EXPECT_EQ(race(contenders, plan)->info().backend, "fast");
  EXPECT_THAT(opened_, testing::ElementsAre("fast"));

  race(contenders, SmallNetwork(small_pointwise).plan);
  EXPECT_EQ(opened_.size(), 4u);
  contenders.pop_back();
  EXPECT_EQ(race(contenders, plan)->info().backend, "slow");
}

TEST_F(AutoBackend, NeverPicksASoftwareDriver) {
  Example example = OperatorCase{"", two_heads}.example();
  EXPECT_FALSE(choose_backend({}, example.graph(), {})->info().is_software);
}

TEST_F(AutoBackend, ANamedBackEndSaysWhyItCannotOpen) {
  g_setenv("SINEW_DEVICE", "no such thing", true);
  EXPECT_ERROR(open_backend({.name = "vulkan"}),
               "vulkan back end: SINEW_DEVICE is 'no such thing', and the devices are: ");
  g_unsetenv("SINEW_DEVICE");

  write_file_atomically(folder_ / "sinew-vulkan.so", "not a module");
  g_setenv("SINEW_MODULE_PATH", folder_.path().c_str(), true);
  EXPECT_ERROR(open_backend({.name = "vulkan"}), "cannot load sinew-vulkan.so");
  EXPECT_THAT(list_backends().at(1).problem, HasSubstr("cannot load"));
  g_unsetenv("SINEW_MODULE_PATH");
}

}  // namespace
}  // namespace sinew::test
