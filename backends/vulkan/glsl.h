#pragma once

#include "backends/vulkan/connection.h"

namespace sinew::vulkan {

/// `name` is for messages.
std::vector<uint32_t> compile_glsl(const Connection& connection, const std::string& name,
                                   const std::string& glsl, VkShaderStageFlagBits stage);

}  // namespace sinew::vulkan
