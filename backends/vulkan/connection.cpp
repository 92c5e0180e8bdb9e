#include "backends/vulkan/connection.h"

#include "backends/vulkan/matrices.h"

namespace sinew::vulkan {
namespace {

gpu::Limits limits_of(const VkPhysicalDeviceLimits& limits, bool shader_float16) {
  return {
      .group_size = static_cast<int>(
          std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])),
      .group_count = *std::min_element(limits.maxComputeWorkGroupCount, limits.maxComputeWorkGroupCount + 3),
      .shared_bytes = limits.maxComputeSharedMemorySize,
      .buffer_bindings = static_cast<int>(std::min(limits.maxPerStageDescriptorStorageBuffers, 32u)),
      .binding_bytes = limits.maxStorageBufferRange,
      .offset_alignment = std::max<size_t>(
          {limits.minStorageBufferOffsetAlignment, limits.minTexelBufferOffsetAlignment, 16}),
      .texels = limits.maxTexelBufferElements,
      .half_arithmetic = shader_float16,
      .timestamps = limits.timestampComputeAndGraphics == VK_TRUE,
  };
}

gpu::Traits traits_of_shared(const SharedDevice& handles) {
  if (!handles.physical_device || !handles.device || !handles.queue) {
    fail(ErrorKind::Device, "a shared Vulkan device needs its physical device, its device and a queue");
  }
  gpu::Traits traits = traits_of(handles.physical_device, handles.shader_float16);
  traits.needs_pumping = handles.needs_pumping;
  if (handles.cooperative_matrices)
    traits.matrices = matrix_unit_of(handles.instance, handles.physical_device);
  return traits;
}

}  // namespace

std::string describe(VkResult result) {
  switch (result) {
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return "out of device memory";
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return "out of host memory";
    case VK_ERROR_TOO_MANY_OBJECTS:
      return "too many objects";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return "no Vulkan driver is installed";
    case VK_ERROR_INITIALIZATION_FAILED:
      return "the driver did not start";
    case VK_ERROR_LAYER_NOT_PRESENT:
      return "the validation layers are not installed";
    default:
      return concat("Vulkan error ", result);
  }
}

gpu::Traits traits_of(VkPhysicalDevice physical_device, bool shader_float16) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical_device, &properties);
  const std::vector<int> uuid(properties.pipelineCacheUUID, properties.pipelineCacheUUID + VK_UUID_SIZE);
  const bool is_software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  return {
      .backend = "vulkan",
      .name = properties.deviceName,
      .driver = concat(properties.driverVersion, " ", join(uuid, ".")),
      .prelude = "prelude.glsl",
      .is_software = is_software,
      .vendor = is_software ? gpu::Vendor::Software : gpu::vendor_with_id(properties.vendorID),
      .limits = limits_of(properties.limits, shader_float16),
  };
}

Connection::Connection(SharedDevice shared)
    : handles(std::move(shared)),
      device(handles.device),
      traits(traits_of_shared(handles)),
      hang_watch(traits) {
  vkGetPhysicalDeviceProperties(handles.physical_device, &properties);
  vkGetPhysicalDeviceMemoryProperties(handles.physical_device, &memory);

  const auto families =
      enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, handles.physical_device);
  if (handles.queue_family >= families.size() ||
      !(families[handles.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
    fail(ErrorKind::Device, traits.name, ": queue family ", handles.queue_family,
         " cannot run compute shaders");
  }
  timestamp_bits = families[handles.queue_family].timestampValidBits;
  traits.limits.timestamps = timestamp_bits > 0;
}

void Connection::check(VkResult result, std::string_view doing) const {
  if (result < VK_SUCCESS)
    fail(ErrorKind::Device, "Vulkan device ", traits.name, ": cannot ", doing, ": ", describe(result));
}

}  // namespace sinew::vulkan
