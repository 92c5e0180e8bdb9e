// The kinds of memory that real GPUs have, and a software driver lacks. This program replaces some of the
// loader's functions, which serve every kind from the driver's first.

#include "backends/gpu/backend.h"
#include "backends/registry.h"
#include "tests/backends/gpu/vulkan_host.h"
#include "tests/support/data.h"
#include "tests/support/replacing.h"

namespace {

constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kLocal = kCoherent | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr std::array<VkMemoryPropertyFlags, 4> kTypes{kCoherent, kLocal,
                                                      kLocal | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD,
                                                      kVisible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT};

struct {
  bool is_posing = false;
  /// How many more allocations the local heap takes.
  int local_room = 0;
  /// The type of each allocation, and a letter for each flush and invalidation.
  std::string calls;
  bool is_hung = false;
} integrated;

}  // namespace

EXPORTED void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  if (integrated.is_posing) properties->limits.maxMemoryAllocationCount = 3;
}

EXPORTED void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                                  VkPhysicalDeviceMemoryProperties* memory) {
  REAL(vkGetPhysicalDeviceMemoryProperties)(device, memory);
  if (!integrated.is_posing) return;
  memory->memoryTypeCount = 0;
  for (const VkMemoryPropertyFlags flags : kTypes)
    memory->memoryTypes[memory->memoryTypeCount++] = {flags, 0};
}

EXPORTED void vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  REAL(vkGetBufferMemoryRequirements)(device, buffer, needs);
  if (integrated.is_posing) needs->memoryTypeBits = (1 << kTypes.size()) - 1;
}

EXPORTED VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* asked,
                                   const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  VkMemoryAllocateInfo info = *asked;
  if (integrated.is_posing) {
    if (kTypes.at(info.memoryTypeIndex) == kLocal && integrated.local_room-- <= 0)
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    integrated.calls += std::to_string(info.memoryTypeIndex);
    info.memoryTypeIndex = 0;
  }
  return REAL(vkAllocateMemory)(device, &info, callbacks, memory);
}

EXPORTED VkResult vkFlushMappedMemoryRanges(VkDevice device, uint32_t count,
                                            const VkMappedMemoryRange* ranges) {
  if (integrated.is_posing) integrated.calls += "f";
  return REAL(vkFlushMappedMemoryRanges)(device, count, ranges);
}

EXPORTED VkResult vkInvalidateMappedMemoryRanges(VkDevice device, uint32_t count,
                                                 const VkMappedMemoryRange* ranges) {
  if (integrated.is_posing) integrated.calls += "i";
  return REAL(vkInvalidateMappedMemoryRanges)(device, count, ranges);
}

EXPORTED VkResult vkWaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                                  uint64_t timeout) {
  const VkResult result = REAL(vkWaitForFences)(device, count, fences, all, timeout);
  if (!integrated.is_hung) return result;
  integrated.calls += "w" + std::to_string(timeout / 1'000'000'000);
  return VK_TIMEOUT;
}

namespace sinew::test {
namespace {

using gpu::Memory;

class VulkanMemory : public testing::Test {
 protected:
  VulkanMemory() {
    const auto shared = featureless_vulkan_device();
    integrated = {.is_posing = true, .local_room = 1};
    backend_ = gpu::as_gpu(open_backend({.name = "vulkan", .shared_device = shared}));
  }
  ~VulkanMemory() override { integrated = {}; }

  std::shared_ptr<gpu::Buffer> allocate(Memory memory) const { return backend_->allocate_buffer(64, memory); }

  std::shared_ptr<gpu::Backend> backend_;
};

TEST_F(VulkanMemory, AFullHeapGivesWayToTheNextPlainOne) {
  const std::array buffers{allocate(Memory::Device), allocate(Memory::Device)};
  EXPECT_EQ(integrated.calls, "10");
}

TEST_F(VulkanMemory, CachesThatAreNotCoherentAreHandedOver) {
  const auto buffer = allocate(Memory::Mapped);
  EXPECT_FALSE(buffer->is_coherent());
  for (const gpu::Access access : {gpu::Access::Read, gpu::Access::Write}) {
    buffer->map(access);
    buffer->unmap();
  }
  EXPECT_EQ(integrated.calls, "3iif");
}

TEST_F(VulkanMemory, AWaitThatRunsOutLosesTheDeviceAndNothingWaitsAgain) {
  const BackendOptions options{.name = "vulkan", .shared_device = featureless_vulkan_device()};
  setenv("SINEW_GPU_TIMEOUT", "soon", true);
  EXPECT_ERROR(open_backend(options), "SINEW_GPU_TIMEOUT is 'soon'");
  setenv("SINEW_GPU_TIMEOUT", "7", true);
  const auto device = gpu::as_gpu(open_backend(options))->device();
  unsetenv("SINEW_GPU_TIMEOUT");
  integrated.is_hung = true;
  {
    const auto fence = device->create_fence();
    device->submit({.signal = fence.get()});
    EXPECT_ERROR(fence->wait(), "is lost: its work did not finish in 7 s");
    EXPECT_ERROR(device->submit({.signal = device->create_fence().get()}), "is lost");
  }
  EXPECT_EQ(integrated.calls, "w7");
}

TEST_F(VulkanMemory, KeepsToTheDriversCountOfAllocations) {
  std::vector buffers{allocate(Memory::Pinned), allocate(Memory::Pinned), allocate(Memory::Pinned)};
  EXPECT_ERROR(allocate(Memory::Pinned), "cannot allocate more than 3 buffers");
  buffers.pop_back();
  EXPECT_TRUE(allocate(Memory::Pinned));
}

}  // namespace
}  // namespace sinew::test
