#include "backends/vulkan/connection.h"

namespace sinew::vulkan {
namespace {

constexpr uint32_t kQualcomm = 0x5143;
constexpr uint32_t kNvidia = 0x10de;
constexpr uint32_t kAmd = 0x1002;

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
  return {
      .backend = "vulkan",
      .name = properties.deviceName,
      .driver = concat(properties.driverVersion, " ", join(uuid, ".")),
      .prelude = "prelude.glsl",
      .is_software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
      .prefers_shared_memory = properties.vendorID == kNvidia || properties.vendorID == kAmd,
      .prefers_texels = properties.vendorID == kQualcomm,
      .limits = limits_of(properties.limits, shader_float16),
  };
}

Connection::Connection(SharedDevice shared) : handles(std::move(shared)), device(handles.device) {
  if (!handles.physical_device || !device || !handles.queue) {
    fail(ErrorKind::Device, "a shared Vulkan device needs its physical device, its device and a queue");
  }
  traits = traits_of(handles.physical_device, handles.shader_float16);
  traits.needs_pumping = handles.needs_pumping;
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
