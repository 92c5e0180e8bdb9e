// The application's side of the example: plain Vulkan, which knows nothing of Sinew.
#pragma once

#include <vulkan/vulkan.h>

#include <cstring>
#include <stdexcept>
#include <string>

inline void check(VkResult result) {
  if (result < VK_SUCCESS) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

/// Stands in for a game: each frame it puts a picture of four-byte pixels into an image.
class Renderer {
 public:
  /// What each frame leaves the image in.
  static constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

  Renderer(VkPhysicalDevice physical, VkDevice device, uint32_t family, VkExtent2D size, VkFormat format)
      : physical_(physical), device_(device), size_(size) {
    vkGetDeviceQueue(device, family, 0, &queue_);
    make_image(format);
    make_staging();
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = family};
    check(vkCreateCommandPool(device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo commands{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = pool_,
                                               .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device, &commands, &commands_));
    const VkFenceCreateInfo fence{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(vkCreateFence(device, &fence, nullptr, &fence_));
    record();
  }

  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;

  ~Renderer() {
    vkQueueWaitIdle(queue_);
    vkDestroyFence(device_, fence_, nullptr);
    vkDestroyCommandPool(device_, pool_, nullptr);
    vkDestroyBuffer(device_, staging_, nullptr);
    vkDestroyImage(device_, image_, nullptr);
    vkFreeMemory(device_, staging_memory_, nullptr);
    vkFreeMemory(device_, image_memory_, nullptr);
  }

  VkImage image() const { return image_; }
  size_t frame_bytes() const { return size_t{4} * size_.width * size_.height; }

  void submit_frame(const void* pixels) {
    std::memcpy(mapped_, pixels, frame_bytes());
    const VkSubmitInfo submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    check(vkQueueSubmit(queue_, 1, &submit, fence_));
  }

  /// Where a windowed application would present.
  void wait_for_frame() {
    check(vkWaitForFences(device_, 1, &fence_, VK_TRUE, UINT64_MAX));
    check(vkResetFences(device_, 1, &fence_));
  }

 private:
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) const {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & flags) != flags)
        continue;
      const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
      VkDeviceMemory result = VK_NULL_HANDLE;
      check(vkAllocateMemory(device_, &info, nullptr, &result));
      return result;
    }
    throw std::runtime_error("the device has no suitable memory");
  }

  void make_image(VkFormat format) {
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = format,
                                 .extent = {size_.width, size_.height, 1},
                                 .mipLevels = 1,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT};
    check(vkCreateImage(device_, &info, nullptr, &image_));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device_, image_, &needs);
    image_memory_ = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    check(vkBindImageMemory(device_, image_, image_memory_, 0));
  }

  void make_staging() {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = frame_bytes(),
                                  .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    check(vkCreateBuffer(device_, &info, nullptr, &staging_));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, staging_, &needs);
    staging_memory_ =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    check(vkBindBufferMemory(device_, staging_, staging_memory_, 0));
    check(vkMapMemory(device_, staging_memory_, 0, VK_WHOLE_SIZE, 0, &mapped_));
  }

  void record() {
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &begin));
    const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                       .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                       .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
                                       .newLayout = kLayout,
                                       .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                       .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                       .image = image_,
                                       .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                         nullptr, 0, nullptr, 1, &barrier);
    const VkBufferImageCopy whole{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                  .imageExtent = {size_.width, size_.height, 1}};
    vkCmdCopyBufferToImage(commands_, staging_, image_, kLayout, 1, &whole);
    check(vkEndCommandBuffer(commands_));
  }

  VkPhysicalDevice physical_;
  VkDevice device_;
  VkExtent2D size_;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkImage image_ = VK_NULL_HANDLE;
  VkDeviceMemory image_memory_ = VK_NULL_HANDLE;
  VkBuffer staging_ = VK_NULL_HANDLE;
  VkDeviceMemory staging_memory_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
};
