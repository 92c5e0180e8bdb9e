// DMA-BUF import, which a software driver lacks. This program replaces some of the loader's functions, so
// that a file stands in for the DMA-BUF. As Vulkan allows, its bytes appear only once a queue has acquired
// them.

#include <sys/mman.h>
#include <unistd.h>

#include "backends/gpu/backend.h"
#include "backends/registry.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/gpu/vulkan_host.h"
#include "tests/support/data.h"
#include "tests/support/replacing.h"

namespace {

using Transfer = std::pair<uint32_t, uint32_t>;

struct {
  bool is_posing = false;
  VkDevice device = VK_NULL_HANDLE;
  int file = -1;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  size_t bytes = 0;
  /// From which queue family to which.
  std::vector<Transfer> transfers;
} camera;

bool is_outside(uint32_t family) {
  return family == VK_QUEUE_FAMILY_FOREIGN_EXT || family == VK_QUEUE_FAMILY_EXTERNAL;
}

void reveal_file() {
  void* address = nullptr;
  ASSERT_EQ(vkMapMemory(camera.device, camera.memory, 0, VK_WHOLE_SIZE, 0, &address), VK_SUCCESS);
  EXPECT_GT(pread(camera.file, address, camera.bytes, 0), 0);
  vkUnmapMemory(camera.device, camera.memory);
}

VkResult describe_file(VkDevice, VkExternalMemoryHandleTypeFlagBits, int,
                       VkMemoryFdPropertiesKHR* properties) {
  properties->memoryTypeBits = 1;
  return VK_SUCCESS;
}

}  // namespace

EXPORTED PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice device, const char* name) {
  if (camera.is_posing && std::string_view(name) == "vkGetMemoryFdPropertiesKHR")
    return reinterpret_cast<PFN_vkVoidFunction>(describe_file);
  return REAL(vkGetDeviceProcAddr)(device, name);
}

EXPORTED VkResult vkCreateBuffer(VkDevice device, const VkBufferCreateInfo* asked,
                                 const VkAllocationCallbacks* callbacks, VkBuffer* buffer) {
  VkBufferCreateInfo info = *asked;
  if (camera.is_posing) info.pNext = nullptr;
  return REAL(vkCreateBuffer)(device, &info, callbacks, buffer);
}

EXPORTED VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* asked,
                                   const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  if (!camera.is_posing || !asked->pNext) return REAL(vkAllocateMemory)(device, asked, callbacks, memory);
  VkMemoryAllocateInfo info = *asked;
  camera.file = static_cast<const VkImportMemoryFdInfoKHR*>(std::exchange(info.pNext, nullptr))->fd;
  const VkResult result = REAL(vkAllocateMemory)(device, &info, callbacks, memory);
  camera.device = device;
  camera.memory = *memory;
  camera.bytes = info.allocationSize;
  return result;
}

EXPORTED void vkCmdPipelineBarrier(VkCommandBuffer target, VkPipelineStageFlags before,
                                   VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t memory_count,
                                   const VkMemoryBarrier* memories, uint32_t buffer_count,
                                   const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                                   const VkImageMemoryBarrier* images) {
  std::vector barriers(buffers, buffers + buffer_count);
  for (VkBufferMemoryBarrier& buffer : std::span(barriers).first(camera.is_posing ? buffer_count : 0)) {
    camera.transfers.emplace_back(buffer.srcQueueFamilyIndex, buffer.dstQueueFamilyIndex);
    if (is_outside(buffer.srcQueueFamilyIndex)) reveal_file();
    // The real device has not enabled the extension for foreign owners.
    for (uint32_t* family : {&buffer.srcQueueFamilyIndex, &buffer.dstQueueFamilyIndex}) {
      if (is_outside(*family)) *family = VK_QUEUE_FAMILY_EXTERNAL;
    }
  }
  REAL(vkCmdPipelineBarrier)
  (target, before, after, flags, memory_count, memories, buffer_count, barriers.data(), image_count, images);
}

namespace sinew::test {
namespace {

class VulkanDmabuf : public testing::TestWithParam<uint32_t> {
 protected:
  VulkanDmabuf() { camera = {.is_posing = true}; }
  ~VulkanDmabuf() override {
    EXPECT_EQ(close(camera.file), 0) << "the driver was given a descriptor of its own";
    camera = {};
  }
};

TEST_P(VulkanDmabuf, IsTakenFromItsOwnerReadInPlaceAndGivenBack) {
  const uint32_t owner = GetParam();
  const auto shared = featureless_vulkan_device();
  shared->dmabuf_import = true;
  shared->foreign_queue_family = owner == VK_QUEUE_FAMILY_FOREIGN_EXT;
  const auto backend =
      gpu::as_gpu(open_backend({.name = "vulkan", .precision = Precision::Fp32, .shared_device = shared}));

  const SmallNetwork network{two_heads};
  const Tensor& input = network.inputs[0];
  const int fd = memfd_create("frame", 0);
  ASSERT_EQ(write(fd, input.data(), input.bytes()), input.bytes());
  const auto buffer = backend->device()->import_dmabuf(fd, input.bytes());
  EXPECT_EQ(close(fd), 0) << "the caller keeps its descriptor";
  ASSERT_TRUE(buffer);

  const std::vector<Tensor> outputs = network.host_outputs();
  backend->prepare(network.plan)->run(std::array{Tensor(input.type(), backend->storage_in(buffer))}, outputs);
  network.check(*backend, outputs);
  EXPECT_EQ(backend->counters().uploads, 0u);
  EXPECT_THAT(camera.transfers, testing::ElementsAre(Transfer(owner, shared->queue_family),
                                                     Transfer(shared->queue_family, owner)));
}

INSTANTIATE_TEST_SUITE_P(, VulkanDmabuf,
                         testing::Values(VK_QUEUE_FAMILY_FOREIGN_EXT, VK_QUEUE_FAMILY_EXTERNAL),
                         [](const auto& info) { return info.index == 0 ? "foreign" : "external"; });

}  // namespace
}  // namespace sinew::test
