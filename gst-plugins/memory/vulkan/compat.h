#pragma once

// All that differs between versions of GStreamer's Vulkan library.

#include <gst/gst.h>
#include <gst/video/video.h>
#include <vulkan/vulkan.h>

#include <utility>

// Some of its headers do not declare their linkage.
extern "C" {
#include <gst/vulkan/vulkan.h>
}

namespace sinew::gst::compat {

/// From 1.24, each use of an image waits for its semaphore to reach a value, and signals the next.
struct Timeline {
  VkSemaphore semaphore = VK_NULL_HANDLE;
  guint64 value = 0;
};

// From 1.30 the semaphore is an object of its own, and it and the image's state each have a lock.
#if __has_include(<gst/vulkan/gstvktimelinesemaphore.h>)

template <typename Change>
void with_barrier(GstVulkanImageMemory& image, Change change) {
  GstVulkanBarrierImageInfo before{};
  GstVulkanBarrierImageInfo after{};
  gst_vulkan_image_memory_lock(&image);
  gst_vulkan_image_memory_peek_barrier_unlocked(&image, &before);
  gst_vulkan_barrier_image_info_copy_into(&before, &after);
  change(after);
  gst_vulkan_image_memory_compare_exchange_barrier_unlocked(&image, &before, &after);
  gst_vulkan_image_memory_unlock(&image);
  gst_vulkan_barrier_image_info_clear(&before);
  gst_vulkan_barrier_image_info_clear(&after);
}

/// Gives the value from before the steps.
inline Timeline advance_timeline(GstVulkanImageMemory& image, guint64 steps) {
  GstVulkanTimelineSemaphore* timeline = image.timeline_semaphore;
  if (!timeline) return {};
  gst_vulkan_timeline_semaphore_lock(timeline);
  const guint64 value = gst_vulkan_timeline_semaphore_peek_unlocked(timeline);
  gst_vulkan_timeline_semaphore_compare_exchange_unlocked(timeline, value, value + steps);
  gst_vulkan_timeline_semaphore_unlock(timeline);
  return {reinterpret_cast<VkSemaphore>(timeline->semaphore->handle), value};
}

#else

template <typename Change>
void with_barrier(GstVulkanImageMemory& image, Change change) {
  change(image.barrier);
}

inline Timeline advance_timeline([[maybe_unused]] GstVulkanImageMemory& image,
                                 [[maybe_unused]] guint64 steps) {
#if GST_CHECK_VERSION(1, 24, 0)
  GstVulkanBarrierMemoryInfo& state = image.barrier.parent;
  if (state.semaphore)
    return {state.semaphore, std::exchange(state.semaphore_value, state.semaphore_value + steps)};
#endif
  return {};
}

#endif

inline Timeline timeline_of(GstVulkanImageMemory& image) { return advance_timeline(image, 0); }

inline VkImageLayout layout_of(GstVulkanImageMemory& image) {
  VkImageLayout layout{};
  with_barrier(image, [&](const GstVulkanBarrierImageInfo& barrier) { layout = barrier.image_layout; });
  return layout;
}

/// Tells the next element what to wait for. The masks are 32 bits wide until 1.22, and 64 from 1.24.
inline void note_use(GstVulkanImageMemory& image, VkImageLayout layout, VkPipelineStageFlags stages,
                     VkAccessFlags access) {
  with_barrier(image, [&](GstVulkanBarrierImageInfo& barrier) {
    barrier.image_layout = layout;
    barrier.parent.pipeline_stages = stages;
    barrier.parent.access_flags = access;
  });
  advance_timeline(image, 1);
}

}  // namespace sinew::gst::compat
