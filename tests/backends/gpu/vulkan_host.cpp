#include "tests/backends/gpu/vulkan_host.h"

#include "tests/backends/gpu/devices.h"

namespace sinew::test {

std::shared_ptr<vulkan::SharedDevice> featureless_vulkan_device() {
  const vulkan::SharedDevice& own = static_cast<vulkan::Device&>(*gpu_device("vulkan")).handles();
  const auto shared = std::make_shared<vulkan::SharedDevice>();
  shared->instance = own.instance;
  shared->physical_device = own.physical_device;
  shared->queue_family = own.queue_family;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, own.queue_family, 1, &priority};
  const VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
  if (vkCreateDevice(own.physical_device, &info, nullptr, &shared->device) != VK_SUCCESS)
    fail("no Vulkan device");
  vkGetDeviceQueue(shared->device, own.queue_family, 0, &shared->queue);
  shared->owner =
      std::shared_ptr<VkDevice_T>(shared->device, [](VkDevice device) { vkDestroyDevice(device, nullptr); });
  return shared;
}

}  // namespace sinew::test
