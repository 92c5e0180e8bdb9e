// A host program that shares its Vulkan device.

#include <glib.h>

#include "backends/registry.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/gpu/vulkan_host.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

class SharedVulkan : public testing::Test {
 protected:
  std::shared_ptr<gpu::Backend> open() {
    return gpu::as_gpu(
        open_backend({.name = "vulkan", .precision = Precision::Fp32, .shared_device = shared_}));
  }

  /// Submits the host's own command buffer, as filled by `record`.
  static void submit_own(gpu::Device& device, const gpu::NativeCommand& record) {
    const auto list = device.create_list(gpu::ListUse::Once);
    const auto fence = device.create_fence();
    list->record(std::array<gpu::Command, 1>{record});
    device.submit({.lists = std::array{list.get()}, .signal = fence.get()});
    fence->wait();
    EXPECT_TRUE(fence->is_done());
  }

  std::shared_ptr<vulkan::SharedDevice> shared_ = featureless_vulkan_device();
  const SmallNetwork network_{two_heads};
};

TEST_F(SharedVulkan, LocksTheQueueAndOutlivesItsHandles) {
  std::string calls;
  shared_->lock_queue = [&] { calls += '('; };
  shared_->unlock_queue = [&] { calls += ')'; };
  const std::weak_ptr<void> owner = shared_->owner;
  auto executable = open()->prepare(network_.plan);
  shared_.reset();

  calls.clear();
  executable->run(network_.inputs, network_.host_outputs());
  EXPECT_EQ(calls, "()");
  EXPECT_FALSE(owner.expired());
  executable.reset();
  EXPECT_TRUE(owner.expired());
}

TEST_F(SharedVulkan, RecordsAPlanIntoTheHostsCommandBuffer) {
  const auto backend = open();
  auto& device = static_cast<vulkan::Device&>(*backend->device());
  const Tensor source = upload(*backend, network_.inputs[0]);
  const auto foreign = device.wrap_buffer(device.handle_of(*gpu::device_storage(source)->buffer),
                                          source.bytes(), source.storage());
  const std::array inputs{Tensor(source.type(), backend->storage_in(foreign))};
  const std::vector<Tensor> outputs = network_.device_outputs(*backend);

  const auto executable = backend->prepare(network_.plan);
  const auto list = dynamic_cast<gpu::Executable&>(*executable).record(inputs, outputs);
  submit_own(device, [&](void* commands) { list->play_into(commands); });
  EXPECT_EQ(backend->counters().submissions + backend->counters().readbacks, 0u);
  network_.check(*backend, outputs);
}

TEST_F(SharedVulkan, NamesWhatIsWrong) {
  const auto backend = open();
  auto& device = static_cast<vulkan::Device&>(*backend->device());
  EXPECT_FALSE(
      device.compile("#version 450\nvoid main() { gl_Position = vec4(0); }", VK_SHADER_STAGE_VERTEX_BIT)
          .empty());
  EXPECT_ERROR(device.compile("#version 450\nvoid main() { oops; }", VK_SHADER_STAGE_FRAGMENT_BIT),
               "'oops' : undeclared");
  EXPECT_ERROR(backend->allocate(size_t{1} << 46),
               "cannot allocate 70368744177664 bytes: out of device memory");
  EXPECT_ERROR(backend->program({.file = "conv.kernel", .group_size = {4096, 2, 1}}), "needs 8192 threads");
  EXPECT_FALSE(device.import_dmabuf(0, 64)) << "the device has no extension for it";

  shared_->queue_family = 99;
  EXPECT_ERROR(open(), "queue family 99");
  shared_->queue = VK_NULL_HANDLE;
  EXPECT_ERROR(open(), "needs its physical device, its device and a queue");
}

TEST_F(SharedVulkan, IsTakenByAutoUnlessItIsSoftware) {
  Example example = OperatorCase{"", two_heads}.example();
  const DeviceInfo chosen = choose_backend({.shared_device = shared_}, example.graph(), {})->info();
  EXPECT_FALSE(chosen.is_software);
  EXPECT_TRUE(chosen.backend == "vulkan" || open()->info().is_software);
}

// Shows that the other tests would hear of a misuse.
TEST_F(SharedVulkan, ValidationReportsAMissingBarrier) {
  const auto backend = open();
  auto& device = static_cast<vulkan::Device&>(*backend->device());
  const auto buffer = backend->allocate_buffer(64, gpu::Memory::Device);
  std::string heard;
  const auto listen = [](const char*, GLogLevelFlags, const char* text, void* to) {
    *static_cast<std::string*>(to) += text;
  };
  const guint handler = g_log_set_handler("Sinew-Vulkan", G_LOG_LEVEL_WARNING, listen, &heard);
  submit_own(device, [&](void* commands) {
    for (const int value : {1, 2})
      vkCmdFillBuffer(static_cast<VkCommandBuffer>(commands), device.handle_of(*buffer), 0, 64, value);
  });
  g_log_remove_handler("Sinew-Vulkan", handler);
  EXPECT_THAT(heard, testing::HasSubstr("WRITE_AFTER_WRITE"));
}

}  // namespace
}  // namespace sinew::test
