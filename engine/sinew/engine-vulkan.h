/* Sinew on the application's own Vulkan device. */
#ifndef SINEW_ENGINE_VULKAN_H
#define SINEW_ENGINE_VULKAN_H

#include <sinew/engine.h>
#include <vulkan/vulkan.h>

/* Vulkan 1.0 with no feature or extension is enough. The handles outlive all that Sinew makes on them. */
typedef struct SinewVulkanDevice {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  /* Its family supports compute. */
  VkQueue queue;
  uint32_t queue_family;
  /* Whether the device was created with shaderFloat16. */
  bool shader_float16;
  void* reserved[4];
} SinewVulkanDevice;

/* Sinew uses the queue only during calls to Sinew, so it needs no lock. Each poll submits at most one slice,
 * and nothing advances between polls. */
SINEW_ENGINE_API SinewDevice* sinew_device_from_vulkan(const SinewVulkanDevice* vulkan,
                                                       const SinewDeviceOptions* options);

/* Two-dimensional, with one sample and SAMPLED usage. Its first level and layer are read. */
typedef struct SinewVulkanImage {
  VkImage image;
  /* R8G8B8A8 or B8G8R8A8, as UNORM or SRGB. */
  VkFormat format;
  uint32_t width;
  uint32_t height;
  /* The layout that submitted work leaves it in. Sinew puts that back. */
  VkImageLayout layout;
  void* reserved[4];
} SinewVulkanImage;

/* As sinew_tracker_submit. The image is read on the queue, after all that has been submitted and before all
 * that follows, with the barriers that this takes. */
SINEW_ENGINE_API SinewStatus sinew_tracker_submit_vulkan(SinewTracker* tracker, const SinewVulkanImage* image,
                                                         int64_t time_ns);

/* A range of a buffer with STORAGE usage, and for sinew_plan_submit both TRANSFER usages too. The offset is
 * a multiple of four, and the range holds its tensor rounded up to that. */
SINEW_ENGINE_API SinewBuffer* sinew_buffer_from_vulkan(SinewDevice* device, VkBuffer buffer, size_t offset,
                                                       size_t bytes);

/* Adds the commands, with a barrier on each side, outside a render pass. They change the compute pipeline,
 * its descriptor sets and the push constants. */
SINEW_ENGINE_API bool sinew_commands_add_to_vulkan(SinewCommands* commands, VkCommandBuffer target);

#endif
