#include "gst-plugins/memory/vulkan/image_use.h"

#include "gst-plugins/base/handles.h"

namespace sinew::gst {
namespace {

struct State {
  VkImageLayout layout;
  VkPipelineStageFlags stages;
  VkAccessFlags access;
};

State state_for(Purpose purpose) {
  constexpr std::array kStates{State{VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                                     VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT},
                               State{VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                     VK_ACCESS_TRANSFER_READ_BIT},
                               State{VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                     VK_ACCESS_TRANSFER_WRITE_BIT}};
  return kStates.at(static_cast<size_t>(purpose));
}

}  // namespace

VkImageLayout layout_for(Purpose purpose) { return state_for(purpose).layout; }

gpu::NativeCommand ImageUse::prepare(GstVulkanImageMemory* image, Purpose purpose) {
  const auto earlier =
      std::ranges::find(entries_, image, [](const Entry& entry) { return entry.image.get(); });
  const VkImageLayout old_layout =
      earlier == entries_.end() ? compat::layout_of(*image) : layout_for(earlier->purpose);
  if (earlier == entries_.end()) {
    gst_memory_ref(GST_MEMORY_CAST(image));
    entries_.push_back({{image, MiniObjectUnref()}, purpose});
  } else {
    earlier->purpose = purpose;
  }

  // It waits for all earlier work, since elements do not always record their last use truly.
  const State next = state_for(purpose);
  const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = next.access,
                                     .oldLayout = old_layout,
                                     .newLayout = next.layout,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = image->image,
                                     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  return [barrier, next](void* commands) {
    vkCmdPipelineBarrier(static_cast<VkCommandBuffer>(commands), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         next.stages, 0, 0, nullptr, 0, nullptr, 1, &barrier);
  };
}

void ImageUse::finish(gpu::Handover& handover, vulkan::Device& device) && {
  const auto use = std::make_shared<ImageUse>(std::move(*this));
  handover.held = use;
  handover.submit = [use, &device](const gpu::Submission& submission) { use->submit(device, submission); };
}

void ImageUse::submit(vulkan::Device& device, const gpu::Submission& submission) const {
  std::vector<VkSemaphore> semaphores;
  std::vector<uint64_t> reached;
  std::vector<uint64_t> next;
  for (const Entry& entry : entries_) {
    const auto [semaphore, value] = compat::timeline_of(*entry.image);
    if (!semaphore) continue;
    semaphores.push_back(semaphore);
    reached.push_back(value);
    next.push_back(value + 1);
  }
  const auto count = static_cast<uint32_t>(semaphores.size());
  const std::vector<VkPipelineStageFlags> stages(count, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, count, reached.data(), count, next.data()};
  device.submit_with(submission, {semaphores, stages, semaphores, count > 0 ? &values : nullptr});

  for (const auto& [image, purpose] : entries_) {
    const State state = state_for(purpose);
    compat::note_use(*image, state.layout, state.stages, state.access);
  }
}

}  // namespace sinew::gst
