#pragma once

#include "backends/gpu/frames/device_image.h"
#include "backends/vulkan/vulkan.h"
#include "gst-plugins/memory/vulkan/compat.h"

namespace sinew::gst {

enum class Purpose { Sample, CopyFrom, CopyTo };

VkImageLayout layout_for(Purpose purpose);

/// What one submission does with GStreamer's images. Their recorded state changes once it has been submitted.
class ImageUse {
 public:
  /// The barrier that makes an image ready.
  gpu::NativeCommand prepare(GstVulkanImageMemory* image, Purpose purpose);
  /// Makes the handover hold the images and submit with their semaphores.
  void finish(gpu::Handover& handover, vulkan::Device& device) &&;

 private:
  struct Entry {
    std::shared_ptr<GstVulkanImageMemory> image;
    Purpose purpose;
  };

  void submit(vulkan::Device& device, const gpu::Submission& submission) const;

  std::vector<Entry> entries_;
};

}  // namespace sinew::gst
