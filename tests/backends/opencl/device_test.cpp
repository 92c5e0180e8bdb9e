// The OpenCL device: sharing it, its extensions and its errors.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/modules.h"
#include "backends/opencl/api.h"
#include "backends/opencl/opencl.h"
#include "backends/registry.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/opencl/stand_in.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

class OpenClDevice : public testing::Test {
 protected:
  ~OpenClDevice() override { opencl_stand_in = {}; }

  static std::shared_ptr<gpu::Backend> open_with(const std::string& extensions) {
    opencl_stand_in = {.extensions = extensions};
    return gpu::make_backend(load_driver("opencl").open(0), {.precision = Precision::Fp32});
  }

  static std::shared_ptr<gpu::Backend> share(cl_command_queue queue) {
    const auto shared = std::make_shared<opencl::SharedDevice>();
    shared->queue = queue;
    return gpu::as_gpu(
        open_backend({.name = "opencl", .precision = Precision::Fp32, .shared_device = shared}));
  }

  opencl::OwnedQueue make_queue(cl_command_queue_properties properties = 0) const {
    return opencl::OwnedQueue(clCreateCommandQueue(host_.context(), host_.id(), properties, nullptr));
  }

  /// Runs the network on an input that lies in a file.
  void run_on_dmabuf(gpu::Backend& backend) const {
    const Tensor& input = network_.inputs[0];
    const int fd = memfd_create("frame", 0);
    ASSERT_EQ(write(fd, input.data(), input.bytes()), input.bytes());
    const auto buffer = backend.device()->import_dmabuf(fd, input.bytes());
    EXPECT_EQ(close(fd), 0) << "the caller keeps its descriptor";
    ASSERT_TRUE(buffer);
    const std::vector<Tensor> outputs = network_.host_outputs();
    backend.prepare(network_.plan)
        ->run(std::array{Tensor(input.type(), backend.storage_in(buffer))}, outputs);
    network_.check(backend, outputs);
    EXPECT_EQ(backend.counters().uploads, 0u);
  }

  opencl::Device& host_ = static_cast<opencl::Device&>(*gpu_device("opencl"));
  const std::string label_ = "opencl device " + host_.traits().name;
  const SmallNetwork network_{two_heads};
};

TEST_F(OpenClDevice, QueuesAPlanOnTheHostsQueueAndBuffers) {
  const opencl::OwnedQueue queue = make_queue();
  const auto backend = share(queue.get());
  auto& device = static_cast<opencl::Device&>(*backend->device());
  EXPECT_EQ(device.queue(gpu::Lane::Inference), queue.get());
  EXPECT_FALSE(device.traits().limits.timestamps);

  const Tensor& input = network_.inputs[0];
  const opencl::OwnedMemory memory(
      clCreateBuffer(host_.context(), CL_MEM_COPY_HOST_PTR, input.bytes(), input.data(), nullptr));
  const std::array inputs{Tensor(input.type(), backend->storage_in(device.wrap_buffer(memory.get())))};
  const std::vector<Tensor> outputs = network_.device_outputs(*backend);
  const auto executable = backend->prepare(network_.plan);
  const auto list = dynamic_cast<gpu::Executable&>(*executable).record(inputs, outputs);
  list->play_into(queue.get());
  EXPECT_EQ(backend->counters().submissions + backend->counters().readbacks, 0u);
  network_.check(*backend, outputs);
}

TEST_F(OpenClDevice, RefusesObjectsThatItCannotShare) {
  EXPECT_ERROR(share(nullptr), "needs a valid queue");
  EXPECT_ERROR(share(make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).get()), "out of order");
  const auto other = open_with("");
  const auto buffer = other->allocate_buffer(16, gpu::Memory::Device);
  cl_mem handle = static_cast<opencl::Device&>(*other->device()).handle_of(*buffer);
  EXPECT_ERROR(host_.wrap_buffer(handle), "belongs to another context");
  EXPECT_ERROR(host_.wrap_texture(handle), "cannot wrap a two-dimensional image");
}

TEST_F(OpenClDevice, NeitherSubmittingNorMappingWaitsForInference) {
  const opencl::OwnedEvent gate(clCreateUserEvent(host_.context(), nullptr));
  const auto list = host_.create_list(gpu::ListUse::Once);
  list->record(std::array<gpu::Command, 1>{[event = gate.get()](void* queue) {
    clEnqueueBarrierWithWaitList(static_cast<cl_command_queue>(queue), 1, &event, nullptr);
  }});
  const auto inference = host_.create_fence();
  const auto frame = host_.create_fence();
  const auto dependent = host_.create_fence();
  host_.submit({gpu::Lane::Inference, std::array{list.get()}, {}, inference.get()});
  host_.submit({gpu::Lane::Frames, {}, {}, frame.get()});
  host_.submit({gpu::Lane::Frames, {}, std::array{inference.get()}, dependent.get()});
  frame->wait();
  const auto buffer = host_.allocate(16, gpu::Memory::Mapped);
  EXPECT_TRUE(buffer->map(gpu::Access::Write));
  buffer->unmap();
  EXPECT_FALSE(inference->is_done() || dependent->is_done());

  clSetUserEventStatus(gate.get(), CL_COMPLETE);
  dependent->wait();
  EXPECT_TRUE(inference->is_done());
  EXPECT_EQ(opencl_stand_in.calls, "") << "nothing calls clFinish";
}

TEST_F(OpenClDevice, AWaitThatRunsOutLosesTheDevice) {
  setenv("SINEW_GPU_TIMEOUT", "0.05", true);
  const auto device = std::static_pointer_cast<opencl::Device>(load_driver("opencl").open(0));
  unsetenv("SINEW_GPU_TIMEOUT");
  const opencl::OwnedEvent gate(clCreateUserEvent(device->context(), nullptr));
  cl_event event = gate.get();
  clEnqueueBarrierWithWaitList(device->queue(gpu::Lane::Inference), 1, &event, nullptr);
  const auto fence = device->create_fence();
  device->submit({.signal = fence.get()});
  EXPECT_ERROR(fence->wait(), "is lost: its work did not finish in 0.05 s");
  EXPECT_ERROR(device->submit({.signal = fence.get()}), "is lost");
  clSetUserEventStatus(event, CL_COMPLETE);
}

TEST_F(OpenClDevice, InfersAtLowPriorityWhereOffered) {
  const auto backend = open_with("cl_khr_priority_hints");
  network_.run_and_check(*backend, *backend->prepare(network_.plan));
  EXPECT_EQ(opencl_stand_in.calls, "low");
}

TEST_F(OpenClDevice, ImportsADmabufAsKhronosSpecifies) {
  run_on_dmabuf(*open_with("cl_khr_external_memory_dma_buf cl_arm_import_memory_dma_buf"));
  EXPECT_EQ(opencl_stand_in.calls, "khronos acquire release");
}

TEST_F(OpenClDevice, ImportsADmabufAsArmSpecifies) {
  const auto backend = open_with("cl_arm_import_memory_dma_buf");
  run_on_dmabuf(*backend);
  EXPECT_EQ(opencl_stand_in.calls, "arm");
  EXPECT_EQ(fcntl(opencl_stand_in.fd, F_GETFD), -1) << "the copy of the descriptor is closed";
  EXPECT_FALSE(backend->device()->import_dmabuf(-1, 64));
}

TEST_F(OpenClDevice, NamesItselfAndTheCauseOfAFailure) {
  const gpu::KernelSpec spec{.file = "broken.kernel"};
  const auto build = [&] { host_.build(spec, "kernel void sinew_kernel() { oops; }", {}); };
  EXPECT_ERROR(build(), label_ + ": cannot build broken.kernel");
  EXPECT_ERROR(build(), "undeclared identifier 'oops'");
  EXPECT_ERROR(host_.allocate(size_t{1} << 46, gpu::Memory::Device),
               label_ + ": cannot allocate 70368744177664 bytes: its largest buffer has");
}

// The loader reads its list of drivers once, so this needs a new process.
TEST(OpenClDeathTest, SaysWhenThereIsNoPlatform) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  const auto open = [] {
    setenv("OCL_ICD_VENDORS", "/no/such/driver.so", 1);
    try {
      open_backend({.name = "opencl"});
    } catch (const Error& error) {
      std::cerr << error.what();
      std::_Exit(1);
    }
  };
  EXPECT_EXIT(open(), testing::ExitedWithCode(1),
              "opencl back end: OpenCL has no platform.*/etc/OpenCL/vendors");
}

}  // namespace
}  // namespace sinew::test
