#include "gst-plugins/memory/vulkan/shared_queue.h"

#include <mutex>

#include "gst-plugins/base/handles.h"

namespace sinew::gst {
namespace {

bool can_compute(const GstVulkanDevice* device, guint32 family) {
  return device->physical_device->queue_family_props[family].queueFlags & VK_QUEUE_COMPUTE_BIT;
}

// A queue's lock belongs to its wrapper, and the device makes a new wrapper each time it is asked. So only
// a context query gives the lock that the neighbours take.
Object<GstVulkanQueue> find_queue(GstElement* element, GstVulkanDevice* device) {
  GstVulkanQueue* found = nullptr;
  gst_vulkan_queue_run_context_query(element, &found);
  Object<GstVulkanQueue> queue(found);
  if (queue && queue->device == device && can_compute(device, queue->family)) return queue;

  queue.reset();
  const auto take_first = [](GstVulkanDevice* owner, GstVulkanQueue* each, gpointer result) -> gboolean {
    if (!can_compute(owner, each->family)) return true;
    static_cast<Object<GstVulkanQueue>*>(result)->reset(GST_VULKAN_QUEUE(gst_object_ref(each)));
    return false;
  };
  gst_vulkan_device_foreach_queue(device, take_first, &queue);
  if (!queue) fail("the frames' Vulkan device has no queue that runs compute shaders");
  return queue;
}

std::shared_ptr<vulkan::SharedDevice> describe(const std::shared_ptr<GstVulkanQueue>& queue) {
  auto shared = std::make_shared<vulkan::SharedDevice>();
  shared->instance = queue->device->instance->instance;
  shared->physical_device = gst_vulkan_device_get_physical_device(queue->device);
  shared->device = queue->device->device;
  shared->queue = queue->queue;
  shared->queue_family = queue->family;
  shared->lock_queue = [queue] { gst_vulkan_queue_submit_lock(queue.get()); };
  shared->unlock_queue = [queue] { gst_vulkan_queue_submit_unlock(queue.get()); };
  // vulkansink presents without that lock.
  shared->needs_pumping = true;
  shared->owner = queue;
  return shared;
}

}  // namespace

std::shared_ptr<vulkan::SharedDevice> share_queue(GstElement* element, GstVulkanDevice* device) {
  const std::shared_ptr<GstVulkanQueue> queue = find_queue(element, device);
  static std::mutex mutex;
  static std::map<VkQueue, std::weak_ptr<vulkan::SharedDevice>> known;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<vulkan::SharedDevice> shared = known[queue->queue].lock();
  if (!shared) known[queue->queue] = shared = describe(queue);
  return shared;
}

}  // namespace sinew::gst
