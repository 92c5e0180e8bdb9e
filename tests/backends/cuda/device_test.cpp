#include <sys/uio.h>
#include <unistd.h>

#include "backends/cuda/api.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/shaders.h"
#include "backends/modules.h"
#include "backends/registry.h"
#include "tests/backends/cuda/support.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using gpu::Lane;
using gpu::ListUse;
using gpu::Memory;
using stand_in::Kind;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;

constexpr int kCount = 200;
constexpr size_t kBytes = kCount * sizeof(float);

constexpr const char* kScale = R"(
#define BINDINGS(X) X(0, READ, FLOAT, source) X(1, WRITE, FLOAT, result)
PARAMETERS(int count; float gain;)
KERNEL {
  int i = GROUP_ID_X * GROUP_SIZE_X + LOCAL_ID_X;
  if (i < p.count) STORE(result, i, LOAD(source, i) * p.gain);
})";

std::string whole_text(const char* kernel) {
  return "#define GROUP_SIZE_X 64\n#define GROUP_SIZE_Y 1\n#define GROUP_SIZE_Z 1\n" +
         gpu::shader_file("prelude.cu") + kernel;
}

/// A device, and a kernel on it that scales numbers.
struct Rig {
  explicit Rig(std::shared_ptr<gpu::Device> opened = load_driver("cuda").open(0))
      : device(std::static_pointer_cast<cuda::Device>(std::move(opened))) {}

  std::shared_ptr<gpu::Program> build(const char* kernel, std::span<const std::byte> binary = {}) const {
    return device->build({.file = "test.kernel"}, whole_text(kernel), binary);
  }

  gpu::Binding allocate(Memory memory) const { return {device->allocate(kBytes, memory), 0, kBytes}; }

  gpu::Binding ones(Memory memory) const {
    const gpu::Binding binding = allocate(memory);
    std::fill_n(numbers(binding), kCount, 1.0f);
    return binding;
  }

  static float* numbers(const gpu::Binding& binding) {
    return reinterpret_cast<float*>(binding.buffer->map(gpu::Access::ReadWrite));
  }
  static std::vector<float> read(const gpu::Binding& binding) {
    return {numbers(binding), numbers(binding) + kCount};
  }

  gpu::Dispatch scaling(const gpu::Binding& from, const gpu::Binding& to, float gain) const {
    return {scale, {from, to}, gpu::parameter_words(kCount, gain), {4, 1, 1}};
  }

  gpu::CommandList* record(const std::vector<gpu::Command>& commands, ListUse use = ListUse::Once) {
    lists.emplace_back(device->create_list(use))->record(commands);
    return lists.back().get();
  }

  gpu::Fence& submit(gpu::CommandList* list, Lane lane = Lane::Inference, gpu::Fence* after = nullptr) {
    gpu::Fence* signal = fences.emplace_back(device->create_fence()).get();
    device->submit({lane, {&list, 1}, {&after, after ? 1u : 0u}, signal});
    return *signal;
  }

  std::shared_ptr<cuda::Device> device;
  std::shared_ptr<gpu::Program> scale = build(kScale);
  std::vector<std::unique_ptr<gpu::CommandList>> lists;
  std::vector<std::shared_ptr<gpu::Fence>> fences;
};

void expect_kernels_to_read(Rig& rig, Memory memory) {
  const gpu::Binding source = rig.ones(memory);
  const gpu::Binding copy = rig.allocate(Memory::Device);
  const gpu::Binding result = rig.allocate(Memory::Readback);
  for (const ListUse use : {ListUse::Once, ListUse::Replayed}) {
    for (const bool in_place : {true, false}) {
      gpu::CommandList* list =
          rig.record({gpu::Copy{source, copy}, rig.scaling(in_place ? source : copy, result, 3)}, use);
      for (const float level : {2.0f, 5.0f}) {
        std::fill_n(Rig::numbers(source), kCount, level);
        rig.submit(list, Lane::Frames).wait();
        EXPECT_THAT(Rig::read(result), Each(3 * level));
      }
    }
  }
}

TEST_F(AnyCuda, KernelsReadEveryKindOfHostMemory) {
  Rig rig;
  for (const Memory memory : {Memory::Pinned, Memory::Mapped, Memory::Managed})
    expect_kernels_to_read(rig, memory);
  EXPECT_EQ(Rig::numbers(rig.allocate(Memory::Device)), nullptr);
}

TEST_F(AnyCuda, OneLaneWaitsForTheOtherWithoutTheHost) {
  Rig rig;
  const gpu::Binding middle = rig.allocate(Memory::Device);
  const gpu::Binding result = rig.allocate(Memory::Readback);
  gpu::Fence& written =
      rig.submit(rig.record({rig.scaling(rig.ones(Memory::Mapped), middle, 2)}), Lane::Frames);
  rig.submit(rig.record({rig.scaling(middle, result, 2)}), Lane::Inference, &written).wait();
  EXPECT_THAT(Rig::read(result), Each(4));
  EXPECT_TRUE(written.is_done());
}

TEST_F(AnyCuda, TimesEachCommand) {
  Rig rig;
  const gpu::Dispatch step = rig.scaling(rig.ones(Memory::Mapped), rig.allocate(Memory::Device), 2);
  gpu::CommandList* list = rig.record({step, step}, ListUse::Timed);
  rig.submit(list).wait();
  const std::vector<gpu::CommandTimes> times = list->times();
  ASSERT_EQ(times.size(), 2);
  EXPECT_LT(times[0].started, times[0].ended);
  EXPECT_EQ(times[0].ended, times[1].started);
}

TEST_F(AnyCuda, WorksInTheHostProgramsContextAndStream) {
  Rig host;
  const auto shared = std::make_shared<cuda::SharedDevice>();
  shared->context = host.device->context();
  Rig guest(load_driver("cuda").adopt(shared));
  const gpu::Binding result = host.allocate(Memory::Readback);
  const gpu::Binding wrapped{
      guest.device->wrap_buffer(host.device->address_of(*result.buffer), kBytes, nullptr)};

  guest.record({guest.scaling(guest.ones(Memory::Managed), wrapped, 7)}, ListUse::Replayed)
      ->play_into(host.device->stream(Lane::Frames));
  host.device->order(host.device->stream(Lane::Frames), host.device->stream(Lane::Inference));
  host.submit(host.record({})).wait();
  EXPECT_THAT(Rig::read(result), Each(7));

  EXPECT_EQ(load_driver("cuda").adopt(std::make_shared<SharedDevice>()), nullptr);
  EXPECT_EQ(Rig(load_driver("cuda").adopt(std::make_shared<cuda::SharedDevice>())).device->context(),
            shared->context);
  EXPECT_ERROR(guest.device->wrap_buffer(4100, 16, nullptr), "multiple of 16");
}

TEST_F(AnyCuda, ReusesABinaryOrSaysThatTheDriverRefusesIt) {
  Rig rig;
  const std::vector<std::byte> binary = rig.scale->binary();
  EXPECT_EQ(rig.build("not a kernel, so only the binary can serve", binary)->binary(), binary);
  EXPECT_ERROR(rig.build(kScale, std::as_bytes(std::span("stale"))), "cannot load test.kernel");
}

TEST_F(AnyCuda, ExplainsAKernelThatCannotBeBuilt) {
  Rig rig;
  EXPECT_ERROR(rig.build("int x = no_such_name;"), "no_such_name");
  EXPECT_ERROR(rig.device->build({.file = "wide.kernel", .group_size = {64, 64, 1}}, "", {}), "4096 threads");
}

struct Board {
  const char* pose;
  cuda::MemoryModel model;
  Kind mapped;
  bool attaches;
  bool prefetches;
};

TEST_F(OnStandIn, EachBoardIsRecognisedAndGetsItsOwnKindsOfMemory) {
  for (const Board& board : {Board{"discrete", cuda::MemoryModel::Discrete, Kind::Pinned, false, true},
                             {"tx2", cuda::MemoryModel::Incoherent, Kind::Pinned, true, false},
                             {"orin", cuda::MemoryModel::IoCoherent, Kind::Pinned, true, false},
                             {"thor", cuda::MemoryModel::Coherent, Kind::Registered, false, false}}) {
    SCOPED_TRACE(board.pose);
    driver.pose_as(board.pose);
    Rig rig;
    EXPECT_EQ(rig.device->memory_model(), board.model);
    rig.allocate(Memory::Mapped);
    EXPECT_EQ(driver.counts().allocations[static_cast<size_t>(board.mapped)], 1);

    for (const Memory memory : {Memory::Mapped, Memory::Managed}) expect_kernels_to_read(rig, memory);
    EXPECT_EQ(driver.counts().attachments > 0, board.attaches);
    EXPECT_EQ(driver.counts().prefetches > 0, board.prefetches);
  }
}

Example small_network() {
  Example example;
  const ValueId hidden = example.node("Conv", {example.in({1, 12, 12, 3}), example.weights({8, 3, 3, 3})});
  example.output(example.node("Conv", {hidden, example.weights({5, 1, 1, 8})}), "result");
  return example;
}

TEST_F(OnStandIn, ACardThatIsTooOldIsNamedAndHidesNoOther) {
  driver.add_old_card();
  const BackendStatus listed = list_backends().back();
  ASSERT_EQ(listed.devices.size(), 1u);
  EXPECT_EQ(listed.devices[0].device, "Stand-in discrete card");
  EXPECT_THAT(listed.problem,
              testing::MatchesRegex("Stand-in old card: NVRTC .* no longer compiles for sm_20.*"));
  EXPECT_EQ(open_backend({.name = "cuda"})->info().device, "Stand-in discrete card");
  EXPECT_EQ(load_driver("cuda").adopt(std::make_shared<cuda::SharedDevice>())->traits().name,
            "Stand-in discrete card");
  EXPECT_ERROR(load_driver("cuda").open(0), listed.problem);
}

TEST_F(OnStandIn, AnInferenceIsOneGraphLaunchAndNothingElse) {
  Example example = small_network();
  const auto backend = open_backend({.name = "cuda"});
  GuardedRun run(*backend, example.graph(), example.inputs());
  run.run();
  driver.pose_as("discrete");
  for (int i = 0; i < 3; ++i) run.run();

  const stand_in::Counts counts = driver.counts();
  EXPECT_EQ(counts.graph_launches, 3);
  EXPECT_EQ(counts.graphs_built + counts.kernel_launches + counts.copies + counts.null_stream_calls, 0);
  EXPECT_THAT(counts.allocations, Each(0));
}

TEST_F(OnStandIn, NamesTheDeviceAndTheCauseOfAFailure) {
  Rig rig;
  EXPECT_EQ(driver.counts().blocking_streams, 0);
  gpu::CommandList* list =
      rig.record({rig.scaling(rig.ones(Memory::Mapped), rig.allocate(Memory::Device), 2)});
  driver.limit_allocations(100);
  EXPECT_ERROR(rig.allocate(Memory::Device),
               "Stand-in discrete card (CUDA) cannot allocate 800 bytes of device memory: out of memory");
  gpu::Fence& fence = rig.submit(list);
  driver.lose_device();
  EXPECT_ERROR(fence.wait(), "cannot finish its work: illegal memory access");
  EXPECT_ERROR(fence.is_done(), "CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_ERROR(load_driver("cuda").open(1), "there is no CUDA device 1");
}

TEST_F(OnStandIn, HasTensorCoresFromVoltaOn) {
  EXPECT_TRUE(load_driver("cuda").devices().at(0).matrices);
  driver.pose_as("tx2");
  EXPECT_FALSE(load_driver("cuda").devices().at(0).matrices);
}

// In a process of its own, since nothing of a device that has hung is freed.
TEST(OnAHungStandIn, AWaitEndsInAnErrorAndNothingWaitsAgain) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  const auto hang = [] {
    stand_in::Control& driver = cuda_stand_in();
    setenv("SINEW_GPU_TIMEOUT", "0.05", true);
    {
      Rig rig;
      gpu::CommandList* list =
          rig.record({rig.scaling(rig.ones(Memory::Mapped), rig.allocate(Memory::Device), 2)});
      gpu::Fence& fence = rig.submit(list);
      driver.hang();
      EXPECT_ERROR(fence.wait(), "is lost: its work did not finish in 0.05 s");
      EXPECT_ERROR(rig.submit(list), "is lost");
    }
    _exit(testing::Test::HasFailure());
  };
  EXPECT_EXIT(hang(), testing::ExitedWithCode(0), "");
}

// The rest show that the stand-in catches the mistakes that it is there for.

TEST_F(OnStandIn, WorkIsNotDoneUntilItIsWaitedFor) {
  Rig rig;
  const gpu::Binding result = rig.ones(Memory::Readback);
  gpu::Fence& fence =
      rig.submit(rig.record({rig.scaling(rig.ones(Memory::Mapped), result, 2)}), Lane::Frames);
  rig.submit(rig.record({}), Lane::Inference).wait();
  EXPECT_FALSE(fence.is_done());
  EXPECT_THAT(Rig::read(result), Each(1));
  fence.wait();
  EXPECT_THAT(Rig::read(result), Each(2));
}

TEST_F(OnStandIn, TheHostCannotTouchWhatTheGpuOwns) {
  driver.pose_as("tx2");
  Rig rig;
  const gpu::Binding on_device = rig.allocate(Memory::Device);
  const gpu::Binding managed = rig.ones(Memory::Managed);
  // A system call reports what would crash a plain read.
  const auto is_readable = [&](const gpu::Binding& binding) {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{reinterpret_cast<void*>(rig.device->address_of(*binding.buffer)), 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
  };
  EXPECT_FALSE(is_readable(on_device));
  gpu::Fence& fence = rig.submit(rig.record({rig.scaling(managed, on_device, 2)}));
  EXPECT_FALSE(is_readable(managed));
  fence.wait();
  EXPECT_TRUE(is_readable(managed));
}

TEST_F(OnStandIn, RefusesWhatTheDriverWould) {
  driver.pose_as("orin");
  Rig rig;
  cuda::Address address = 0;
  EXPECT_NE(cuda::api().cuMemAlloc_v2(&address, 16), cuda::kSuccess);
  EXPECT_THAT(driver.take_violations(), Contains("no context is current"));

  const gpu::Binding managed = rig.ones(Memory::Managed);
  const gpu::Binding unattached{
      rig.device->wrap_buffer(rig.device->address_of(*managed.buffer), kBytes, nullptr)};
  EXPECT_THROW(rig.submit(rig.record({rig.scaling(unattached, rig.allocate(Memory::Device), 1)})).wait(),
               Error);
  EXPECT_THAT(driver.take_violations(), Contains(HasSubstr("not attached")));

  driver.pose_as("orin");
  rig.scale = rig.build(R"(
#define BINDINGS(X) X(0, READ, FLOAT, source) X(1, WRITE, FLOAT, result)
PARAMETERS(int count;)
KERNEL { if (LOCAL_ID_X > 40) BARRIER(); })");
  EXPECT_THROW(rig.submit(rig.record({rig.scaling(managed, rig.allocate(Memory::Device), 1)})).wait(), Error);
  EXPECT_THAT(driver.take_violations(), Contains(HasSubstr("barrier")));
}

}  // namespace
}  // namespace sinew::test
