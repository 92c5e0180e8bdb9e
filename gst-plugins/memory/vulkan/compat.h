#pragma once

// All that differs between versions of GStreamer's Vulkan library.

#include <gst/gst.h>
#include <gst/video/video.h>
#include <vulkan/vulkan.h>

// Some of its headers do not declare their linkage.
extern "C" {
#include <gst/vulkan/vulkan.h>
}

namespace sinew::gst::compat {

inline VkImageLayout layout_of(const GstVulkanImageMemory& image) { return image.barrier.image_layout; }

/// Tells the next element what to wait for. The masks are 32 bits wide until 1.22, and 64 from 1.24.
inline void note_use(GstVulkanImageMemory& image, VkImageLayout layout, VkPipelineStageFlags stages,
                     VkAccessFlags access) {
  image.barrier.image_layout = layout;
  image.barrier.parent.pipeline_stages = stages;
  image.barrier.parent.access_flags = access;
}

/// From 1.24, each use of an image waits for its semaphore to reach a value, and signals the next.
struct Timeline {
  VkSemaphore semaphore = VK_NULL_HANDLE;
  guint64* value = nullptr;
};

inline Timeline timeline_of([[maybe_unused]] GstVulkanImageMemory& image) {
#if GST_CHECK_VERSION(1, 24, 0)
  return {image.barrier.parent.semaphore, &image.barrier.parent.semaphore_value};
#else
  return {};
#endif
}

}  // namespace sinew::gst::compat
