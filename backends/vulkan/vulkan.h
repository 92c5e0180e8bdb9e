#pragma once

#include <vulkan/vulkan.h>

#include "backends/gpu/device.h"

// What a host program needs to share its Vulkan objects with Sinew. Nothing here has to be linked.

namespace sinew::vulkan {

/// Goes in BackendOptions::shared_device. Vulkan 1.0 with no feature or extension is enough.
struct SharedDevice final : sinew::SharedDevice {
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// Its family supports compute.
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;

  /// Whether the device was created with `shaderFloat16`.
  bool shader_float16 = false;
  /// Whether it was created with that, `cooperativeMatrix`, `vulkanMemoryModel` and `computeFullSubgroups`,
  /// from an instance of Vulkan 1.1.
  bool cooperative_matrices = false;
  /// Whether it was created with VK_KHR_external_memory_fd and VK_EXT_external_memory_dma_buf.
  bool dmabuf_import = false;
  /// Whether it was created with VK_EXT_queue_family_foreign.
  bool foreign_queue_family = false;

  /// Called around each use of the queue, where set.
  std::function<void()> lock_queue;
  std::function<void()> unlock_queue;
  /// Whether only the thread that calls Backend::pump may submit, as when another user of the queue takes
  /// no lock.
  bool needs_pumping = false;
  /// Held until Sinew has destroyed its last object on the device.
  std::shared_ptr<void> owner;
};

/// The semaphores of one submission.
struct Semaphores {
  std::span<const VkSemaphore> wait;
  std::span<const VkPipelineStageFlags> wait_stages;
  std::span<const VkSemaphore> signal;
  /// The pNext of VkSubmitInfo, for timeline values.
  const void* next = nullptr;
};

/// What gpu::Backend::device is on the Vulkan back end. Both lanes are one queue.
class Device : public gpu::Device {
 public:
  /// The handles in use, whether shared or Sinew's own.
  virtual const SharedDevice& handles() const = 0;

  /// The buffer needs STORAGE usage, or TRANSFER usage for a Copy. `owner` is held as long as the result.
  virtual std::shared_ptr<gpu::Buffer> wrap_buffer(VkBuffer buffer, size_t bytes,
                                                   std::shared_ptr<void> owner) = 0;
  /// The image needs SAMPLED usage. The caller brings it to `layout`, with a gpu::NativeCommand.
  virtual std::shared_ptr<gpu::Texture> wrap_texture(VkImageView view, VkImageLayout layout,
                                                     std::shared_ptr<void> owner) = 0;
  /// Buffers that the device allocated have STORAGE, VERTEX and both TRANSFER usages.
  virtual VkBuffer handle_of(const gpu::Buffer& buffer) const = 0;

  /// SPIR-V 1.0 from whole GLSL, for the caller's own vertex and fragment shaders.
  virtual std::vector<uint32_t> compile(const std::string& glsl, VkShaderStageFlagBits stage) = 0;
  virtual void submit_with(const gpu::Submission& submission, const Semaphores& semaphores) = 0;
};

}  // namespace sinew::vulkan
