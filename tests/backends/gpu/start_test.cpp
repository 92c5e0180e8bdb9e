// What a start takes from the cache, and the choice of a back end.

#include <unistd.h>

#include <thread>

#include "backends/gpu/disk_cache.h"
#include "backends/modules.h"
#include "backends/race.h"
#include "backends/registry.h"
#include "core/base/file.h"
#include "core/model/load.h"
#include "core/ops/operator.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/support/fresh_cache.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string own_program() { return concat("/proc/", getpid(), "/exe"); }

Example classifier(int64_t classes, unsigned seed = 1) {
  Example e;
  const ValueId x = e.node("MatMul", {e.in({6, 22}), e.constant(random_tensor({22, classes}, seed))});
  e.output(e.node("Sigmoid", {e.name(x, "logits")}), "scores");
  return e;
}

class SecondStart : public testing::TestWithParam<std::string>, protected FreshCache {
 protected:
  /// The import, the product and the export.
  static constexpr uint64_t kPrograms = 3;

  SecondStart() {
    // Software drivers compile slowly, so the tuner has no candidate but the default.
    device_->posed.limits.texels = 0;
    device_->posed.vendor = gpu::Vendor::Software;
    device_->on_build = [](const gpu::KernelSpec& spec) {
      if (spec.constants.contains("PIXELS") && !is_default_convolution(spec)) fail("refused");
    };
    write_onnx(model_, classifier(19).graph());
  }

  /// Tunes and runs the model, and gives how many programs it compiled and whether it timed any.
  std::pair<uint64_t, bool> start(const std::string& output = "scores") const {
    const auto model = load_model(model_);
    const auto backend = gpu::make_backend(device_, {.precision = Precision::Fp32});
    const auto inputs = classifier(1).inputs();
    GuardedRun run(*backend, *model, inputs, {output});
    backend->tune(run.plan(), {});
    EXPECT_LT(relative_error(run.run().at(0), evaluate(*model, inputs, {output}).at(0)), 2e-5);
    return {backend->gpu_counters().compilations, backend->gpu_counters().trials > 0};
  }

  const std::shared_ptr<PosingDevice> device_ = std::make_shared<PosingDevice>(gpu_device(GetParam()));
  const ScratchFolder models_;
  const std::string model_ = models_ / "model.onnx";
};

TEST_P(SecondStart, UsesTheUsersCacheBesideAReadOnlyModelFolder) {
  fs::permissions(models_.path(), fs::perms::owner_write, fs::perm_options::remove);
  EXPECT_THAT(start(), Pair(kPrograms, true));
  EXPECT_THAT(start(), Pair(0, false));
  EXPECT_EQ(std::distance(fs::directory_iterator(models_.path()), {}), 1) << "root could have written there";
  fs::permissions(models_.path(), fs::perms::owner_write, fs::perm_options::add);
}

TEST_P(SecondStart, TakesNothingStaleForAChangedModelCutOrDriver) {
  start();
  write_onnx(model_, classifier(19, 2).graph());
  EXPECT_THAT(start(), Pair(0, false)) << "no weight is cached";
  write_onnx(model_, classifier(30).graph());
  EXPECT_THAT(start(), Pair(0, true));
  EXPECT_THAT(start("logits"), Pair(1, true));
  device_->posed.driver += " updated";
  EXPECT_THAT(start(), Pair(kPrograms, true));
}

TEST_P(SecondStart, MendsADamagedCacheAndShowsTheDriverNoneOfIt) {
  start();
  bool truncates = false;
  for (const std::string& path : cache_files()) {
    std::string bytes = text_in(path);
    bytes.back() ^= 4;
    write_file_atomically(path, (truncates = !truncates) ? bytes.substr(0, bytes.size() - 3) : bytes);
  }
  EXPECT_THAT(start(), Pair(kPrograms, true));
  EXPECT_EQ(device_->binaries_given, 0);
  EXPECT_THAT(start(), Pair(0, false));
}

TEST_P(SecondStart, ReplacesABinaryThatTheDriverNoLongerTakes) {
  start();
  for (const fs::path path : cache_files()) {
    if (!path.filename().string().starts_with("tuning"))
      gpu::DiskCache(path.parent_path().filename()).write(path.filename(), std::string(256, '?'));
  }
  EXPECT_THAT(start(), Pair(kPrograms, false));
  EXPECT_EQ(device_->binaries_given, kPrograms);
  EXPECT_THAT(start(), Pair(0, false));
}

TEST_P(SecondStart, OnlyTakesLongerWithAnUnwritableCache) {
  write_file_atomically(folder_ / "sinew", "a file in the folder's place");
  EXPECT_THAT(start(), Pair(kPrograms, true));
  EXPECT_THAT(start(), Pair(kPrograms, true));
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_P(SecondStart, CompilesNothingAfterTwoProcessesFilledTheCacheAtOnce) {
  const Launch launch{
      {own_program(),
       "--gtest_filter=GpuExecutable.ReadsNothingBackWhenOutputsStayOnTheDevice/" + GetParam()}};
  Process first(launch), second(launch);
  for (Process* process : {&first, &second})
    EXPECT_THAT(process->outcome().out, HasSubstr("PASSED  ] 1 test"));

  const auto backend = gpu::make_backend(gpu_device(GetParam()), {.precision = Precision::Fp32});
  const SmallNetwork network(two_heads);
  network.run_and_check(*backend, *backend->prepare(network.plan));
  EXPECT_EQ(backend->gpu_counters().compilations, 0u);
  EXPECT_THAT(cache_files(), testing::Each(testing::Not(testing::EndsWith(".part"))));
}

INSTANTIATE_TEST_SUITE_P(, SecondStart, testing::ValuesIn(gpu_backends()),
                         [](const auto& test) { return test.param; });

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

TEST_F(AutoBackend, MeasuresOnceForEachModelCutAndSetOfDrivers) {
  std::vector contenders{contender("slow", 20ms), contender("fast", 0ms)};
  const auto is_measured = [&](Example model, const std::string& output = "scores") {
    opened_.clear();
    EXPECT_EQ(race(contenders, std::make_shared<Plan>(compile(model.graph(), {{output}})))->info().backend,
              "fast");
    return opened_.size() > 1;
  };
  EXPECT_TRUE(is_measured(classifier(19)));
  EXPECT_FALSE(is_measured(classifier(19)));
  EXPECT_TRUE(is_measured(classifier(30)));
  EXPECT_TRUE(is_measured(classifier(19), "logits"));
  contenders[1].identity += " updated";
  EXPECT_TRUE(is_measured(classifier(19)));
  for (const std::string& path : cache_files()) write_file_atomically(path, "0");
  EXPECT_TRUE(is_measured(classifier(19)));
}

TEST_F(AutoBackend, ADeviceThatFailedOnceIsNotPassedOverForEver) {
  const auto plan = SmallNetwork(two_heads).plan;
  const std::vector contenders{contender("slow", 20ms), contender("gpu", -1ms)};
  EXPECT_EQ(race(contenders, plan)->info().backend, "slow");
  EXPECT_EQ(race(contenders, plan)->info().backend, "slow");
  EXPECT_THAT(opened_, ElementsAre("slow", "gpu", "gpu", "slow"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("gpu is broken"), HasSubstr("gpu is broken")));
  EXPECT_EQ(race({contenders[0], contender("gpu", 0ms)}, plan)->info().backend, "gpu");
  EXPECT_EQ(race(contenders, plan)->info().backend, "slow") << "the winner has failed in its turn";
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

TEST(Modules, AMissingOneIsNamed) {
  try {
    load_module("vulkan", "-absent", "");
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("sinew-vulkan-absent.so is not installed"));
    std::cout << error.what() << '\n';
  }
}

TEST(Modules, BelongWhereTheInstallationHasBeenMovedTo) {
  const ScratchFolder moved;
  fs::copy_file(fs::canonical(own_program()).parent_path() / "../backends/libsinew-private.so",
                moved / "libsinew-private.so");
  EXPECT_THAT(output_of(concat("LD_LIBRARY_PATH=", moved.path(), ":$LD_LIBRARY_PATH ", own_program(),
                               " --gtest_filter=Modules.AMissingOneIsNamed")),
              HasSubstr("it belongs in " + fs::canonical(moved.path()).string()));
}

}  // namespace
}  // namespace sinew::test
