#pragma once

#include "backends/vulkan/vulkan.h"

namespace sinew::vulkan {

/// SPIR-V 1.0. The device and the name are for messages.
std::vector<uint32_t> compile_glsl(const gpu::Traits& device, const std::string& name,
                                   const std::string& glsl, VkShaderStageFlagBits stage);

/// A kernel of the dialect, from the text that Device::build is given. One on matrices is SPIR-V 1.3.
std::vector<uint32_t> compile_kernel(const gpu::Traits& device, const gpu::KernelSpec& spec,
                                     const std::string& text);

}  // namespace sinew::vulkan
