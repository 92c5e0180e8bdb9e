#include <future>
#include <thread>

#include "backends/gpu/context.h"
#include "backends/registry.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/support/allocations.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class GpuExecutable : public testing::TestWithParam<std::string> {
 protected:
  std::shared_ptr<gpu::Backend> open(BackendOptions options = {},
                                     const std::optional<gpu::Limits>& limits = {}) {
    if (options.precision == Precision::Auto) options.precision = Precision::Fp32;
    return gpu::make_backend(device_, options, limits);
  }

  const std::shared_ptr<PosingDevice> device_ = std::make_shared<PosingDevice>(gpu_device(GetParam()));
  const SmallNetwork heads_{two_heads};
};

TEST_P(GpuExecutable, ReplaysWithTensorsFromRotatingPools) {
  const auto backend = open();
  const auto executable = backend->prepare(heads_.plan);
  const std::vector<Tensor> blank{upload(*backend, Tensor(heads_.inputs[0].type()))};
  const std::vector<std::vector<Tensor>> inputs{
      {upload(*backend, heads_.inputs[0])}, blank, {upload(*backend, heads_.inputs[0], 36)}};
  std::vector<std::vector<Tensor>> outputs;
  for (int i = 0; i < 4; ++i)
    outputs.push_back({heads_.device_outputs(*backend)[0], heads_.host_outputs()[1]});
  const auto rotate = [&](int runs) {
    for (int run = 0; run < runs; ++run) executable->run(inputs[run % 3], outputs[run % 4]);
  };

  rotate(4);
  const BackendCounters before = backend->counters();
  const uint64_t recordings = backend->gpu_counters().recordings;
  rotate(12);
  const BackendCounters after = backend->counters();
  EXPECT_EQ(backend->gpu_counters().recordings, recordings);
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.uploads, 0u);
  EXPECT_EQ(after.readbacks - before.readbacks, 12u);
  EXPECT_EQ(after.submissions - before.submissions, 12u);
  heads_.check(*backend, outputs[3]);
  heads_.check(*backend, outputs[1]);
  EXPECT_GT(relative_error(outputs[2][1], heads_.expected[1]), 0.1) << "it ran on the blank input";
}

TEST_P(GpuExecutable, TakesNothingFromTheHeapInSteadyState) {
  // Without the validation layers, which allocate.
  const auto backend = open_backend({.name = GetParam(), .precision = Precision::Fp32, .slice_budget = 1s});
  const SmallNetwork network(head_and_tail);
  const auto executable = backend->prepare(network.plan);
  const std::vector<Tensor> outputs = network.host_outputs();
  for (int run = 0; run < 4; ++run) executable->run(network.inputs, outputs);
  EXPECT_EQ(allocations_in([&] { executable->run(network.inputs, outputs); }), 0u);
}

TEST_P(GpuExecutable, ReadsNothingBackWhenOutputsStayOnTheDevice) {
  const auto backend = open();
  const std::vector<Tensor> outputs = heads_.device_outputs(*backend);
  backend->prepare(heads_.plan)->run(heads_.inputs, outputs);
  EXPECT_EQ(backend->counters().readbacks, 0u);
  EXPECT_EQ(backend->counters().uploads, 1u);
  heads_.check(*backend, outputs);
}

TEST_P(GpuExecutable, RunsAndReportsATailWhereverItsTensorsLie) {
  device_->is_discrete = true;
  const auto backend = open();
  const SmallNetwork network(head_and_tail);
  const auto executable = backend->prepare(network.plan);
  EXPECT_THAT(executable->info().left_to_cpu, ElementsAre("ArgMax", "Add"));
  network.run_and_check(*backend, *executable);

  const std::vector<Tensor> inputs{upload(*backend, network.inputs[0]),
                                   upload(*backend, network.inputs[1], 8)};
  const std::vector<Tensor> outputs = network.device_outputs(*backend);
  executable->run(inputs, outputs);
  EXPECT_EQ(backend->counters().readbacks, 2u);
  network.check(*backend, outputs);
  EXPECT_ERROR(dynamic_cast<gpu::Executable&>(*executable).record(inputs, outputs),
               "leaves ArgMax, Add to the CPU");
}

TEST_P(GpuExecutable, BatchesShareTheirWeights) {
  const auto backend = open();
  const auto single = backend->prepare(heads_.plan);
  const auto plan = std::make_shared<const Plan>(batch(*heads_.plan, 3).value());
  const uint64_t before = backend->counters().allocations;
  const auto batched = backend->prepare(plan);
  const bool needs_staging = !gpu::with_mapped(*backend->device()->allocate(4, gpu::Memory::Device),
                                               gpu::Access::Write, [](std::byte*) {});
  EXPECT_EQ(backend->counters().allocations - before, 3u + needs_staging)
      << "activations, results and their table";
  EXPECT_EQ(batched->info().steps, single->info().steps);

  const Tensor input(plan->graph.values[plan->graph.inputs[0]].type);
  std::ranges::copy(heads_.inputs[0].values<float>(), input.part(2, 3).data<float>());
  std::vector<Tensor> outputs;
  for (const ValueId id : plan->graph.outputs) outputs.emplace_back(plan->graph.values[id].type);
  batched->run({&input, 1}, outputs);
  heads_.check(*backend, {outputs[0].part(2, 3), outputs[1].part(2, 3)});
}

TEST_P(GpuExecutable, SlicesChangeNoResultAndSettle) {
  for (const bool timestamps : {true, false}) {
    const auto backend = open({.slice_budget = 1us}, gpu::Limits{.timestamps = timestamps});
    const auto executable = backend->prepare(heads_.plan);
    heads_.run_and_check(*backend, *executable);
    EXPECT_GT(backend->counters().submissions, executable->info().steps);
    for (int run = 0; run < 2; ++run) heads_.run_and_check(*backend, *executable);
    const uint64_t recordings = backend->gpu_counters().recordings;
    heads_.run_and_check(*backend, *executable);
    EXPECT_EQ(backend->gpu_counters().recordings, recordings);

    backend->set_slice_budget(1h);
    const uint64_t submissions = backend->counters().submissions;
    heads_.run_and_check(*backend, *executable);
    EXPECT_EQ(backend->counters().submissions, submissions + 1);
  }
}

TEST_P(GpuExecutable, SubmitsOnlyWhenPumpedAndOneSliceAtATime) {
  device_->posed.needs_pumping = true;
  device_->is_discrete = true;
  int submissions = 0;
  device_->on_submit = [&, pumper = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), pumper);
    ++submissions;
  };
  const auto backend = open({.slice_budget = 5us});
  const auto executable = backend->prepare(heads_.plan);
  EXPECT_EQ(submissions, 0);
  auto run = std::async(std::launch::async, [&] { heads_.run_and_check(*backend, *executable); });
  while (run.wait_for(100us) != std::future_status::ready) {
    const int before = submissions;
    backend->pump();
    EXPECT_LE(submissions, before + 1);
  }
  EXPECT_GT(submissions, 2);
}

TEST_P(GpuExecutable, RecordsWhileAnotherThreadWaitsToBePumped) {
  device_->posed.needs_pumping = true;
  device_->is_discrete = true;
  const auto backend = open();
  const auto waiting = backend->prepare(heads_.plan);
  const auto recorded = backend->prepare(heads_.plan);
  const std::vector<Tensor> inputs{upload(*backend, heads_.inputs[0])};
  auto run = std::async(std::launch::async, [&] { heads_.run_and_check(*backend, *waiting); });
  EXPECT_EQ(run.wait_for(30ms), std::future_status::timeout);
  EXPECT_TRUE(dynamic_cast<gpu::Executable&>(*recorded).record(inputs, heads_.device_outputs(*backend)));
  while (run.wait_for(100us) != std::future_status::ready) backend->pump();
}

TEST_P(GpuExecutable, ThreadsShareOneBackEnd) {
  device_->is_discrete = true;
  const auto backend = open({.slice_budget = 20us});
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&] {
      const auto executable = backend->prepare(heads_.plan);
      for (int run = 0; run < 4; ++run) heads_.run_and_check(*backend, *executable);
    });
  }
}

TEST_P(GpuExecutable, CutsDispatchesThatHaveTooManyGroups) {
  const auto backend = open({}, gpu::Limits{.group_count = 2});
  const auto executable = backend->prepare(heads_.plan);
  heads_.run_and_check(*backend, *executable);
  EXPECT_GT(backend->gpu_counters().dispatches, executable->info().steps);
}

TEST_P(GpuExecutable, ProfilesEachStepInOrder) {
  for (const bool timestamps : {true, false}) {
    const auto backend = open({}, gpu::Limits{.timestamps = timestamps});
    const std::vector<Tensor> outputs = heads_.host_outputs();
    std::vector<std::string> kernels;
    double end_ms = 0;
    for (const StepTime& step : backend->prepare(heads_.plan)->profile(heads_.inputs, outputs)) {
      kernels.push_back(step.kernel.substr(0, step.kernel.find(' ')));
      EXPECT_GT(step.running_ms, 0);
      EXPECT_GE(step.queued_ms + step.submitted_ms, 0);
      EXPECT_GE(step.start_ms, end_ms - 1e-3);
      end_ms = step.start_ms + step.running_ms;
    }
    EXPECT_THAT(kernels, ElementsAre("import", "conv", "pointwise", "pointwise", "export"));
    heads_.check(*backend, outputs);
  }
}

TEST_P(GpuExecutable, RunsStyleTransferWithoutTheHost) {
  const SmallNetwork network(style_transfer);
  for (const auto& [precision, tolerance] : {std::pair{Precision::Fp32, 1e-4}, {Precision::Fp16, 1e-2}}) {
    const auto backend = open({.precision = precision});
    const std::vector<Tensor> outputs = network.device_outputs(*backend);
    backend->prepare(network.plan)->run(std::array{backend->upload(network.inputs[0])}, outputs);
    EXPECT_EQ(backend->counters().readbacks, 0u);
    network.check(*backend, outputs, tolerance);
  }
}

TEST_P(GpuExecutable, NamesTheDeviceWhenMemoryRunsOut) {
  const std::string name = device_->traits().name;
  EXPECT_ERROR(open()->allocate(size_t{1} << 46), name);
  const auto small = open({}, gpu::Limits{.binding_bytes = 4096});
  EXPECT_ERROR(small->prepare(heads_.plan),
               name + ": a tensor takes 9360 bytes, and a kernel can address 4096");
  EXPECT_EQ(small->counters().allocations, 0u);
}

TEST_P(GpuExecutable, OutlivesTheFailureOfAnyOneAllocation) {
  device_->is_discrete = true;
  const SmallNetwork network(head_and_tail);
  int count = 0;
  for (int failing = 1; failing == 1 || count >= failing - 1; ++failing) {
    count = 0;
    device_->on_allocate = [&] {
      if (++count == failing) fail("out of device memory");
    };
    const auto backend = open();
    std::unique_ptr<Executable> executable;
    const auto attempt = [&] {
      if (!executable) executable = backend->prepare(network.plan);
      network.run_and_check(*backend, *executable);
    };
    try {
      attempt();
      EXPECT_LT(count, failing);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("out of device memory"));
      attempt();
    }
  }
  EXPECT_GT(count, 5);
}

TEST_P(GpuExecutable, BatchesOfEverySizeTakeTurnsInOneArena) {
  device_->is_discrete = true;
  const auto backend = open();
  const SmallNetwork network([](Example& e) {
    const ValueId wide = e.node("Conv", {e.in({1, 8, 8, 1}), e.weights({256, 1, 1, 1})});
    return e.node("Conv", {e.node("Relu", {wide}), e.weights({1, 1, 1, 256})});
  });
  const auto single = backend->prepare(network.plan);
  std::vector<std::unique_ptr<Executable>> batches;
  for (int items = 2; items <= 8; ++items)
    batches.push_back(backend->prepare(std::make_shared<Plan>(batch(*network.plan, items).value())));
  for (int64_t items = 2; items <= 8; ++items) {
    network.run_and_check(*backend, *single);
    const TensorType type{DType::Float32, {items, 8, 8, 1}};
    batches[items - 2]->run(std::array{Tensor(type)}, std::array{Tensor(type)});
  }
  EXPECT_LT(*device_->hidden_bytes, 1.2 * batches.back()->info().arena_bytes);
}

TEST_P(GpuExecutable, GivesEachOfManyOutputsItsOwnNumbers) {
  const SmallNetwork network([](Example& e) {
    ValueId x = e.in({1, 2, 1, 3});
    for (int64_t layer = 0; layer < 21; ++layer) {
      const int64_t from = 3 + layer % 5, to = 3 + (layer + 1) % 5;
      x = e.output(e.node("Conv", {x, e.weights({to, 1, 1, from})}), concat("layer", layer));
    }
    return e.node("Conv", {x, e.weights({1, 1, 1, 4})});
  });
  const auto backend = open();
  std::vector<Tensor> outputs = network.host_outputs();
  outputs[6] = network.device_outputs(*backend)[6];
  backend->prepare(network.plan)->run(network.inputs, outputs);
  network.check(*backend, outputs, 1e-4);
}

TEST_P(GpuExecutable, TakesAsFewAllocationsForManyLayersAsForOne) {
  const auto allocations_for = [&](int layers) {
    const SmallNetwork network([=](Example& e) {
      ValueId x = e.in({1, 2, 1, 3});
      for (int layer = 0; layer < layers; ++layer)
        x = e.node("Tanh", {e.node("Conv", {x, e.weights({3, 1, 1, 3})})});
      return x;
    });
    const auto backend = open();
    network.run_and_check(*backend, *backend->prepare(network.plan), 1e-3);
    return backend->counters().allocations;
  };
  EXPECT_EQ(allocations_for(50), allocations_for(1));
}

TEST_P(GpuExecutable, PassesOnAFailureOfTheDeviceAndBlocksNobody) {
  const auto backend = open();
  const auto executable = backend->prepare(heads_.plan);
  device_->on_submit = [] { fail("the device was lost"); };
  EXPECT_ERROR(executable->run(heads_.inputs, heads_.host_outputs()), "the device was lost");
  device_->on_submit = [] {};
  heads_.run_and_check(*backend, *executable);
}

TEST_P(GpuExecutable, RefusesTensorsThatItCannotUse) {
  const auto backend = open();
  const auto executable = backend->prepare(heads_.plan);
  const TensorType type = heads_.inputs[0].type();
  const auto run = [&](const Tensor& input) { executable->run({&input, 1}, heads_.host_outputs()); };
  EXPECT_ERROR(run(Tensor({DType::Float32, {1, 2}})), "'in0' must be float32 [1, 17, 15, 3]");
  EXPECT_ERROR(run(Tensor(type, backend->allocate(16))), "overruns its buffer");
  const auto other = gpu::make_backend(gpu_device(GetParam()), {});
  EXPECT_ERROR(run(Tensor(type, other->allocate(type.bytes()))), "neither on the host nor on");
}

INSTANTIATE_TEST_SUITE_P(, GpuExecutable, testing::ValuesIn(gpu_backends()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sinew::test
