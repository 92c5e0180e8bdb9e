#pragma once

#include "backends/vulkan/vulkan.h"
#include "gst-plugins/memory/vulkan/compat.h"

namespace sinew::gst {

/// The queue that the element's neighbours use on this device. Callers with one queue get one object.
std::shared_ptr<vulkan::SharedDevice> share_queue(GstElement* element, GstVulkanDevice* device);

}  // namespace sinew::gst
