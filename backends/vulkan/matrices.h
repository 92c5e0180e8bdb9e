#pragma once

#include "backends/vulkan/vulkan.h"

// VK_KHR_cooperative_matrix, which is newer than the headers and the glslang of Debian 12 and Ubuntu 22.04.

namespace sinew::vulkan {

inline constexpr std::array kMatrixExtensions{"VK_KHR_cooperative_matrix",
                                              VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
                                              VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};
inline constexpr uint32_t kFirstVersionWithMatrices = VK_MAKE_API_VERSION(0, 1, 3, 255);

/// The features that kernels on matrices need, to ask a device about or to switch on.
class MatrixFeatures {
 public:
  /// For a pNext.
  void* chain() {
    matrices_.next = &memory_model_;
    memory_model_.pNext = &subgroups_;
    return &matrices_;
  }
  bool are_present() const {
    return matrices_.cooperative_matrix && memory_model_.vulkanMemoryModel && subgroups_.computeFullSubgroups;
  }

 private:
  /// VkPhysicalDeviceCooperativeMatrixFeaturesKHR.
  struct {
    uint32_t type = 1000506000;
    void* next = nullptr;
    VkBool32 cooperative_matrix = VK_TRUE;
    VkBool32 robust_buffer_access = VK_FALSE;
  } matrices_;
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, .vulkanMemoryModel = VK_TRUE};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT,
      .computeFullSubgroups = VK_TRUE};
};

inline bool uses_matrices(const gpu::KernelSpec& spec) { return spec.constants.contains("FRAGMENT_ROWS"); }

/// The largest product that the kernels can use, of a device that has the extension.
std::optional<gpu::MatrixUnit> matrix_unit_of(VkInstance instance, VkPhysicalDevice device);

/// Rewrites what glslang makes of shaders/matrices.glsl, from NVIDIA's extension to Khronos's.
std::vector<uint32_t> with_khronos_matrices(std::span<const uint32_t> spirv);

}  // namespace sinew::vulkan
