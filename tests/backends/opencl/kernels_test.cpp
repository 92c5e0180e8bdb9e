// The kernels as OpenCL C: each way to run a convolution, Oclgrind's checks, and half arithmetic.

#include <unistd.h>

#include "backends/gpu/executable.h"
#include "backends/gpu/shaders.h"
#include "core/base/file.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/support/optional.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using testing::HasSubstr;

const std::map<std::string, gpu::Tactic> kTactics{{"plain", {.pixels = 2}},
                                                  {"texels", {.pixels = 2, .texels = true}},
                                                  {"shared", {.pixels = 2, .across = 8}},
                                                  {"lanes16", {.own = 1}},
                                                  {"lanes8", {.own = 2}}};

/// A padded, a depthwise and a pointwise convolution with a residual, of sizes that fill no tile.
ValueId three_convolutions(Example& e) {
  const ValueId x = e.node("Conv", {e.in({2, 9, 6, 7}), e.weights({22, 3, 3, 7}), e.weights({22})},
                           {{"pads", Ints{1, 0, 2, 1}}, {"strides", Ints{2, 1}}});
  const ValueId y =
      e.node("Conv", {x, e.weights({22, 3, 3, 1})}, {{"group", int64_t{22}}, {"pads", Ints{1, 1, 1, 1}}});
  // With a second reader, the depthwise convolution stays a step of its own.
  return e.node("Add", {y, e.node("Conv", {y, e.weights({22, 1, 1, 22}), e.weights({22})})});
}

/// Calls `use` with each step that the tactic can run.
void for_each_fit(const gpu::Target& target, const Plan& plan, Precision precision, const gpu::Tactic& tactic,
                  const std::function<void(const gpu::Problem&)>& use) {
  const gpu::LoweredPlan lowered = gpu::lower(plan, precision);
  int count = 0;
  for (const gpu::Step& step : lowered.steps) {
    const gpu::Problem problem{step, lowered.blocks};
    if (!step.tiling || !gpu::fits(target, problem, tactic)) continue;
    use(problem);
    ++count;
  }
  EXPECT_GE(count, 2);
}

class OpenClTactics : public testing::TestWithParam<std::tuple<std::string, Precision>> {};

TEST_P(OpenClTactics, MatchTheReferenceOperators) {
  const auto& [name, precision] = GetParam();
  const SmallNetwork network(three_convolutions);
  // Under another driver's name, so that no other test finds this choice in the cache.
  const auto device = std::make_shared<PosingDevice>(gpu_device("opencl"));
  device->posed.driver += " " + name;
  device->own = gpu_device("opencl")->own_convolutions();
  const auto context =
      std::make_shared<gpu::Context>(device, BackendOptions{.precision = precision}, std::nullopt);
  gpu::Tactic tactic = kTactics.at(name);
  // PoCL has no texels, so they run only under Oclgrind.
  if (tactic.texels && context->limits().texels == 0) tactic.texels = false;
  if (tactic.texels) std::cout << "With texels\n";
  for_each_fit(context->target, *network.plan, precision, tactic, [&](const gpu::Problem& problem) {
    context->tuning.add(problem.key(), {tactic, true});
    EXPECT_EQ(context->tactic_for(problem), tactic);
  });
  network.run_and_check(*gpu::make_backend(device, {}), *gpu::make_executable(context, network.plan),
                        precision == Precision::Fp16 ? 1e-2 : 2e-5);
}

INSTANTIATE_TEST_SUITE_P(, OpenClTactics,
                         testing::Combine(testing::Values("plain", "texels", "shared", "lanes16", "lanes8"),
                                          testing::Values(Precision::Fp32, Precision::Fp16)),
                         [](const auto& test) {
                           return concat(std::get<0>(test.param), "_",
                                         std::get<1>(test.param) == Precision::Fp16 ? "fp16" : "fp32");
                         });

TEST(OpenClKernels, RunInHalfStorage) {
  const auto backend = gpu::make_backend(gpu_device("opencl"), {.precision = Precision::Fp16});
  std::cout << "On " << backend->device()->traits().name << '\n';
  for (const char* name : {"matmul", "max_pool_padded", "resize_linear", "softmax_channels", "concat_ragged",
                           "pad_reflect", "partial_block"}) {
    SCOPED_TRACE(name);
    const auto row = std::ranges::find(operator_cases(), name, &OperatorCase::name);
    ASSERT_NE(row, operator_cases().end());
    const SmallNetwork network(row->build);
    network.run_and_check(*backend, *backend->prepare(network.plan), 1e-2);
  }
}

TEST(OpenClOverflow, IsRunAgainInFloats) {
  const SmallNetwork network(
      [](Example& e) { return e.node("Neg", {e.in(random_tensor({9}, 1, -1e6f, 1e6f))}); });
  const auto backend = gpu::make_backend(gpu_device("opencl"), {.precision = Precision::Fp16});
  network.run_and_check(*backend, *backend->prepare(network.plan));
}

// Oclgrind is a simulator that checks each access to memory, each barrier and each call. Version 21 cannot
// run what the compiler makes of `restrict`.
TEST(OpenClChecks, OclgrindFindsNoFaultAndNoRace) {
  skip_without_program("oclgrind");
  const ScratchFolder folder;
  const std::string output = output_of(
      concat("XDG_CACHE_HOME='", folder.path(),
             "' oclgrind --build-options -Drestrict= --data-races --uniform-writes --check-api --log '",
             folder / "log", "' /proc/", getpid(),
             "/exe --gtest_output= --gtest_filter='OpenClTactics.*:OpenClKernels.*'"));
  EXPECT_THAT(output, HasSubstr("On Oclgrind"));
  EXPECT_THAT(output, HasSubstr("With texels"));
  EXPECT_THAT(read_file(folder / "log"), testing::IsEmpty()) << text_in(folder / "log");
}

TEST(OpenClChecks, HalfArithmeticCompiles) {
  const SmallNetwork network(three_convolutions);
  gpu::Target target{gpu_device("opencl")->traits(), gpu_device("opencl")->own_convolutions()};
  target.traits.limits.half_arithmetic = true;
  target.traits.limits.texels = 65536;
  const ScratchFolder folder;
  int count = 0;
  for (const auto& entry : kTactics) {
    for_each_fit(target, *network.plan, Precision::Fp16, entry.second, [&](const gpu::Problem& problem) {
      const gpu::KernelSpec spec = gpu::launch_of(target, problem, entry.second).kernel;
      if (spec.constants.contains("HALF_ARITHMETIC"))
        write_file_atomically(folder / concat(count++, ".cl"),
                              gpu::program_text(spec, target.traits.prelude));
    });
  }
  EXPECT_EQ(count, 2 * kTactics.size() + 2) << "only two of them run a depthwise convolution";
  const std::string code =
      output_of(concat("cd '", folder.path(),
                       "' && clang -target spir -cl-std=CL1.2 -O0 -Werror -S -emit-llvm *.cl && cat *.ll"));
  EXPECT_THAT(code, HasSubstr("@llvm.fmuladd.v4f16"));
}

}  // namespace
}  // namespace sinew::test
