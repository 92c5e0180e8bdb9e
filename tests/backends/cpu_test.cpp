// What the CPU back end promises beyond right answers.

#include <filesystem>
#include <fstream>
#include <thread>

#include "backends/cpu/backend.h"
#include "backends/cpu/processor.h"
#include "backends/cpu/thread_pool.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/allocations.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::shared_ptr<Backend> open_cpu(int threads) {
  return cpu::open_backend({.threads = threads, .precision = Precision::Fp32});
}

Example example_named(const std::string& name) {
  for (const OperatorCase& operator_case : operator_cases()) {
    if (operator_case.name == name) return operator_case.example();
  }
  fail("there is no case named ", name);
}

GuardedRun prepare(Backend& backend, Example example) { return {backend, example.graph(), example.inputs()}; }

std::vector<std::string> kernels_of(GuardedRun run) {
  std::vector<std::string> kernels;
  for (const StepTime& step : run.executable().profile(run.inputs(), run.outputs()))
    kernels.push_back(step.kernel);
  return kernels;
}

/// A block whose inner tensors are far too large for any cache.
Example large_block(int64_t side) {
  Example e;
  const ValueId wide = e.node("Conv", {e.in({1, side, side, 8}), e.weights({96, 1, 1, 8})});
  const ValueId mixed = e.node("Conv", {wide, e.weights({96, 3, 3, 1})}, {{"group", int64_t{96}}});
  e.output(e.node("Conv", {mixed, e.weights({8, 1, 1, 96})}), "out");
  return e;
}

TEST(Cpu, GivesTheSameBitsOnAnyNumberOfThreadsAndAllocatesNothing) {
  const auto one = cpu::open_backend({.threads = 1}), five = cpu::open_backend({.threads = 5});
  for (const OperatorCase& operator_case : operator_cases()) {
    GuardedRun threaded = prepare(*five, operator_case.example());
    const std::function<void()> infer = [&] {
      threaded.executable().run(threaded.inputs(), threaded.outputs());
    };
    EXPECT_EQ(allocations_in(infer), 0) << operator_case.name;
    EXPECT_TRUE(same_bytes(threaded.outputs().back(), prepare(*one, operator_case.example()).run().back()))
        << operator_case.name;
  }
}

TEST(Cpu, ChoosesKernelsByPattern) {
  const auto backend = open_cpu(1);
  const auto kernels = [&](const std::string& name) {
    return kernels_of(prepare(*backend, example_named(name)));
  };
  EXPECT_THAT(kernels("pointwise_sparse"), ElementsAre("pointwise sparse"));
  EXPECT_THAT(kernels("pointwise_deep"), ElementsAre("pointwise"));
  EXPECT_THAT(kernels("resize_add"), ElementsAre("resize"));
  EXPECT_EQ(join(kernels("resize_pointwise"), " + "), "pointwise + resize");
  EXPECT_THAT(kernels("gathered_pairs"), Contains("gather pixels"));
  EXPECT_THAT(kernels("softmax_middle"), ElementsAre("softmax"));
  EXPECT_THAT(kernels("layer_norm"), ElementsAre("normalise"));
  EXPECT_THAT(kernels("transpose_to_channels_first"), ElementsAre("transpose"));
  EXPECT_THAT(kernels("value_used_twice"), ElementsAre(HasSubstr("elementwise")));
  if (const cpu::InstructionSet set = cpu::supported_instruction_sets().front(); set.int16 || set.int8) {
    EXPECT_THAT(kernels("int8_pointwise"), ElementsAre(HasSubstr("int")));
    EXPECT_THAT(kernels("uint8_3x3"), ElementsAre(HasSubstr("int")));
  }
}

TEST(Cpu, KeepsWideInnerTensorsOutOfTheArena) {
  constexpr int64_t kSide = 100;
  GuardedRun run = prepare(*open_cpu(2), large_block(kSide));
  EXPECT_EQ(run.executable().info().steps, 1);
  EXPECT_LT(run.executable().info().arena_bytes, kSide * kSide * 96 * sizeof(float) / 8);
}

TEST(Cpu, PlansShareWeightsWhileOneIsAlive) {
  int loads = 0;
  Example e;
  const ValueId weights = e.weights({9, 1, 1, 4});
  e.output(e.node("Conv", {e.input("x", {1, kFreeSide, kFreeSide, 4}), weights}), "out");
  std::shared_ptr<const Constant>& constant = e.graph().values[weights].constant;
  constant = std::make_shared<Constant>(Constant{constant->key, [&loads, plain = constant] {
                                                   ++loads;
                                                   return plain->load();
                                                 }});
  const auto backend = open_cpu(1);
  const auto plan = [&](int64_t side) {
    const auto compiled = std::make_shared<Plan>(compile(e.graph(), {.inputs = {{"x", {1, side, side, 4}}}}));
    loads = 0;
    return backend->prepare(compiled);
  };
  std::unique_ptr<Executable> first = plan(8);
  EXPECT_EQ(loads, 1);
  plan(12);
  EXPECT_EQ(loads, 0);
  first.reset();
  plan(12);
  EXPECT_EQ(loads, 1);
}

TEST(Cpu, ExecutablesOutliveTheBackendAndRunAtOnce) {
  auto backend = open_cpu(3);
  std::array runs{prepare(*backend, large_block(24)), prepare(*backend, large_block(31))};
  backend.reset();
  const auto repeat = [](GuardedRun& run) {
    const Tensor first = run.run().front();
    for (int i = 0; i < 30; ++i) EXPECT_TRUE(same_bytes(run.run().front(), first));
  };
  std::thread other(repeat, std::ref(runs[1]));
  repeat(runs[0]);
  other.join();
}

TEST(Cpu, RefusesWhatDoesNotFitAndKeepsNoTensor) {
  GuardedRun run = prepare(*open_cpu(1), example_named("gathered_pixels"));
  std::vector<Tensor> inputs = run.inputs();
  const auto attempt = [&] { run.executable().run(inputs, run.outputs()); };
  inputs[1] = Tensor::of<int32_t>({3, 3}, {0, 0, 0, 0, 9, 0, 0, 0, 0});
  EXPECT_ERROR(attempt(), "index 9 is outside a side of 9");
  EXPECT_EQ(inputs[1].storage().use_count(), 1);
  inputs[1] = random_tensor({2}, 1);
  EXPECT_ERROR(attempt(), "input 'in1' must be int32 [3, 3], not float32 [2]");
  inputs.pop_back();
  EXPECT_ERROR(attempt(), "the plan has 2 inputs, not 1");

  EXPECT_ERROR(open_cpu(-1), "threads must be");
  const cpu::InstructionSet plain = cpu::supported_instruction_sets().back();
  EXPECT_ERROR(cpu::open_backend({.precision = Precision::Fp16}, plain), "has no fp16 arithmetic");
}

TEST(ThreadPool, RunsEachTaskOnce) {
  cpu::ThreadPool pool(4, {});
  std::array<int, 4> counts{};
  for (int round = 0; round < 400; ++round) {
    cpu::ThreadPool::Inference inference(pool);
    for (int tasks = 1; tasks <= 4; ++tasks) inference.run(tasks, [&](int task) { ++counts[task]; });
  }
  EXPECT_THAT(counts, ElementsAre(1600, 1200, 800, 400));
}

/// Whether each of this process's threads is asleep, by its folder in /proc.
std::map<std::string, bool> sleeping_threads() {
  std::map<std::string, bool> threads;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    std::getline(std::ifstream(thread.path() / "stat"), line);
    threads[thread.path()] = line.find(") S ") != std::string::npos;
  }
  return threads;
}

TEST(ThreadPool, SleepsWhileIdle) {
  const std::map<std::string, bool> others = sleeping_threads();
  cpu::ThreadPool pool(4, {});
  cpu::ThreadPool::Inference(pool).run(4, [](int) {});
  const auto workers_sleep = [&] {
    std::map<std::string, bool> workers = sleeping_threads();
    for (const auto& other : others) workers.erase(other.first);
    return workers.size() >= 3 &&
           std::ranges::all_of(workers, [](const auto& worker) { return worker.second; });
  };
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!workers_sleep()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "a worker still spins";
    std::this_thread::yield();
  }
}

TEST(BigCores, LeaveOutLittleOnesAndCountHardwareThreadsOnce) {
  const auto choose = cpu::choose_big_cores;
  const cpu::BigCores rk3588 = choose({{0, 414, 0}, {1, 414, 1}, {4, 1024, 4}, {6, 1000, 6}});
  EXPECT_EQ(rk3588.count, 2);
  EXPECT_THAT(rk3588.ids, ElementsAre(4, 6));
  const cpu::BigCores desktop = choose({{0, 0, 0}, {1, 0, 1}, {2, 0, 0}, {3, 0, 1}});
  EXPECT_EQ(desktop.count, 2);
  EXPECT_THAT(desktop.ids, IsEmpty());
  EXPECT_EQ(choose({}).count, 1);
}

}  // namespace
}  // namespace sinew::test
