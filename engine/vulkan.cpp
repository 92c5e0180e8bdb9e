#include "backends/vulkan/vulkan.h"

#include <dlfcn.h>
#include <sinew/engine-vulkan.h>

#include "core/image/host_frame.h"
#include "engine/plan.h"
#include "engine/tracker.h"

using namespace sinew;
using namespace sinew::engine;

namespace {

constexpr VkImageSubresourceRange kFirstPicture{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
constexpr VkImageLayout kReadingLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

/// The library must load where Vulkan is not installed, so it does not link to it.
struct Functions {
  template <typename Function>
  static Function find(const char* name) {
    static void* const loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    void* function = loader ? dlsym(loader, name) : nullptr;
    if (!function) fail("cannot find ", name, " in libvulkan.so.1");
    return reinterpret_cast<Function>(function);
  }

  PFN_vkCmdPipelineBarrier barrier = find<PFN_vkCmdPipelineBarrier>("vkCmdPipelineBarrier");
  PFN_vkCreateImageView create_view = find<PFN_vkCreateImageView>("vkCreateImageView");
  PFN_vkDestroyImageView destroy_view = find<PFN_vkDestroyImageView>("vkDestroyImageView");
};

const Functions& functions() {
  static const Functions found;
  return found;
}

/// Sinew cannot know what the application does on either side, so it orders everything.
void full_barrier(VkCommandBuffer target, const VkImageMemoryBarrier* image = nullptr) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                               kAnyAccess};
  functions().barrier(target, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                      &memory, 0, nullptr, image ? 1 : 0, image);
}

gpu::NativeCommand transition(VkImage image, VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = kAnyAccess,
                                     .oldLayout = from,
                                     .newLayout = to,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = image,
                                     .subresourceRange = kFirstPicture};
  return [barrier](void* target) { full_barrier(static_cast<VkCommandBuffer>(target), &barrier); };
}

bool is_srgb(VkFormat format) {
  return format == VK_FORMAT_R8G8B8A8_SRGB || format == VK_FORMAT_B8G8R8A8_SRGB;
}

void check(const SinewVulkanImage& image) {
  if (image.image == VK_NULL_HANDLE) fail("the VkImage is NULL");
  if (!is_srgb(image.format) && image.format != VK_FORMAT_R8G8B8A8_UNORM &&
      image.format != VK_FORMAT_B8G8R8A8_UNORM)
    fail("VkFormat ", image.format, " cannot be read; use R8G8B8A8 or B8G8R8A8, as UNORM or SRGB");
  if (image.layout == VK_IMAGE_LAYOUT_UNDEFINED || image.layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
    fail("the image has no layout; give the one that your submitted work leaves it in");
}

std::shared_ptr<gpu::Texture> texture_of(vulkan::Device& device, const SinewVulkanImage& image) {
  const VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = image.image,
                                   .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                   .format = image.format,
                                   .subresourceRange = kFirstPicture};
  const VkDevice handle = device.handles().device;
  VkImageView view = VK_NULL_HANDLE;
  if (const VkResult result = functions().create_view(handle, &info, nullptr, &view); result != VK_SUCCESS)
    fail("cannot make a view of the image: VkResult ", result);
  std::shared_ptr<void> owner(handle,
                              [view](VkDevice maker) { functions().destroy_view(maker, view, nullptr); });
  return device.wrap_texture(view, kReadingLayout, std::move(owner));
}

}  // namespace

SinewDevice* sinew_device_from_vulkan(const SinewVulkanDevice* vulkan, const SinewDeviceOptions* options) {
  return guarded([&] {
    const auto shared = std::make_shared<vulkan::SharedDevice>();
    shared->instance = required(required(vulkan, "SinewVulkanDevice")->instance, "VkInstance");
    shared->physical_device = required(vulkan->physical_device, "VkPhysicalDevice");
    shared->device = required(vulkan->device, "VkDevice");
    shared->queue = required(vulkan->queue, "VkQueue");
    shared->queue_family = vulkan->queue_family;
    shared->shader_float16 = vulkan->shader_float16;
    shared->needs_pumping = true;
    return new SinewDevice{std::make_shared<Device>("vulkan", options, shared)};
  });
}

SinewStatus sinew_tracker_submit_vulkan(SinewTracker* tracker, const SinewVulkanImage* image,
                                        int64_t time_ns) {
  return guarded([&] {
    auto& device = required(tracker, "tracker")->device().shared_as<vulkan::Device>("vulkan");
    check(*required(image, "image"));
    const Size size = frame_size(image->width, image->height);
    const auto read = [&](gpu::TensorTarget& target, const Conversion& conversion) {
      // A sampled texel has red first, whatever the order in memory.
      gpu::DeviceImage frame{pixel_format(NamedFormat::Rgba), {.full_range = true}, size};
      frame.planes[0].texture = texture_of(device, *image);
      frame.decodes_srgb = is_srgb(image->format);
      gpu::Handover handover;
      handover.before.emplace_back(transition(image->image, image->layout, kReadingLayout));
      handover.after.emplace_back(transition(image->image, kReadingLayout, image->layout));
      return target.convert(frame, conversion, std::move(handover));
    };
    return tracker->submit(size, Time(time_ns), read);
  });
}

SinewBuffer* sinew_buffer_from_vulkan(SinewDevice* device, VkBuffer buffer, size_t offset, size_t bytes) {
  return guarded([&] {
    const Device& shared = *required(device, "device")->shared;
    auto& api = shared.shared_as<vulkan::Device>("vulkan");
    if (buffer == VK_NULL_HANDLE) fail("the VkBuffer is NULL");
    if (offset % 4 != 0) fail("a buffer's offset must be a multiple of four, not ", offset);
    if (bytes > PTRDIFF_MAX || offset > PTRDIFF_MAX)
      fail("give the size of the range in bytes, not VK_WHOLE_SIZE");
    return new_buffer(shared, api.wrap_buffer(buffer, offset + bytes, nullptr), offset);
  });
}

bool sinew_commands_add_to_vulkan(SinewCommands* commands, VkCommandBuffer target) {
  return guarded([&] {
    required(commands, "set of commands")->device->require_shared("vulkan");
    full_barrier(required(target, "VkCommandBuffer"));
    commands->list->play_into(target);
    full_barrier(target);
    return true;
  });
}
