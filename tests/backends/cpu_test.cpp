// What the CPU back end promises beyond right answers.
#include <time.h>

#include <random>
#include <thread>

#include "backends/cpu/backend.h"
#include "backends/cpu/processor.h"
#include "backends/cpu/thread_pool.h"
#include "core/runtime/operator.h"
#include "tests/backends/guarded_run.h"
#include "tests/backends/operator_cases.h"
#include "tests/core/compile/random_graph.h"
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
  const auto one = open_cpu(1), five = open_cpu(5);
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
  EXPECT_THAT(kernels("value_used_twice"), ElementsAre(HasSubstr("elementwise")));
  if (cpu::supported_instruction_sets().front().integer) {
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

/// Layers of random geometry, on an image large enough for them to be chained.
Example random_stack(unsigned seed) {
  std::minstd_rand random(seed * 7919 + 1);
  const auto from = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() / 7) % (high - low + 1);
  };
  Example e;
  Shape shape{from(1, 2), from(20, 50), from(20, 70), from(1, 20)};
  ValueId x = e.in(shape);
  for (int layers = from(2, 5); layers > 0; --layers) {
    const Ints taps{from(1, 5), from(1, 5)};
    const Attributes window{{"kernel_shape", taps},
                            {"strides", Ints{from(1, 3), from(1, 2)}},
                            {"dilations", Ints{from(1, 2), from(2, 4) / 2}},
                            {"pads", Ints{from(0, 6), from(0, 2), from(0, 6), from(0, 2)}}};
    Attributes depthwise = window;
    depthwise["group"] = shape[3];
    const bool has_room = std::min(shape[1], shape[2]) > 12, may_grow = shape[1] * shape[2] < 1500;
    const int64_t kind = from(0, 5), out = from(1, 20);
    if (kind == 0 && has_room) {
      x = e.node("Conv", {x, e.weights({out, taps[0], taps[1], shape[3]})}, window);
    } else if (kind == 1 && has_room) {
      x = e.node("Conv", {x, e.weights({shape[3], taps[0], taps[1], 1})}, depthwise);
    } else if (kind == 2 && has_room && may_grow) {
      x = e.node("ConvTranspose", {x, e.weights({out, taps[0], taps[1], shape[3]})}, window);
    } else if (kind == 3) {
      x = e.node("MaxPool", {x}, {{"kernel_shape", taps}, {"auto_pad", std::string("SAME_LOWER")}});
    } else if (kind == 4) {
      const ValueId sizes = e.ints({shape[0], from(5, 60), from(5, 60), shape[3]});
      x = e.node("Resize", {x, kAbsent, kAbsent, sizes},
                 {{"mode", std::string(from(0, 1) ? "linear" : "nearest")}});
    } else {
      x = e.node("Conv", {x, e.weights({out, 1, 1, shape[3]}), e.weights({out})});
    }
    const Graph planned = compile(e.graph(), {{e.graph().values[x].name}}).graph;
    shape = planned.values[planned.outputs[0]].type.shape;
    if (from(0, 2) == 0) x = e.node(from(0, 1) ? "Relu" : "LeakyRelu", {x});
    if (from(0, 3) == 0) x = e.node("Add", {x, e.in(shape)});
  }
  e.output(x, "out");
  return e;
}

/// SINEW_TEST_SEEDS asks for a longer search.
unsigned seeds(unsigned usual) {
  const char* wanted = std::getenv("SINEW_TEST_SEEDS");
  return wanted ? std::atoi(wanted) : usual;
}

void expect_as_defined(unsigned seed, const Graph& graph, const std::map<std::string, Tensor>& inputs) {
  static const std::vector<cpu::InstructionSet> sets = cpu::supported_instruction_sets();
  const BackendOptions options{.threads = static_cast<int>(1 + seed % 5), .precision = Precision::Fp32};
  GuardedRun run(*cpu::open_backend(options, sets[seed % sets.size()]), graph, inputs);
  const std::vector<Tensor> expected = evaluate(graph, inputs, {}), actual = run.run();
  for (size_t i = 0; i < actual.size(); ++i)
    EXPECT_LT(relative_error(actual[i], expected[i]), 1e-4) << "seed " << seed;
}

TEST(Cpu, RunsRandomStacksOfLayers) {
  for (unsigned seed = 0; seed < seeds(60); ++seed) {
    Example example = random_stack(seed);
    expect_as_defined(seed, example.graph(), example.inputs());
  }
}

TEST(Cpu, RunsRandomGraphs) {
  for (unsigned seed = 0; seed < seeds(100); ++seed) {
    const Graph graph = random_graph(seed, 20);
    expect_as_defined(seed, graph, {{"x", random_tensor(graph.values[graph.find("x")].type.shape, seed)}});
  }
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

TEST(ThreadPool, UsesNoProcessorTimeWhileIdle) {
  using namespace std::chrono_literals;
  cpu::ThreadPool pool(4, {});
  cpu::ThreadPool::Inference(pool).run(4, [](int) {});
  const clock_t before = clock();
  std::this_thread::sleep_for(300ms);
  EXPECT_LT(clock() - before, CLOCKS_PER_SEC / 50);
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
