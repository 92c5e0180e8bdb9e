#pragma once

#include "backends/vulkan/vulkan.h"

namespace sinew::test {

/// A device as GStreamer 1.22 opens it, with no feature and one queue, under the validation layers.
std::shared_ptr<vulkan::SharedDevice> featureless_vulkan_device();

}  // namespace sinew::test
