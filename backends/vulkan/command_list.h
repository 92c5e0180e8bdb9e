#pragma once

#include "backends/vulkan/connection.h"

namespace sinew::vulkan {

/// One command buffer, with the descriptors that its dispatches use.
class CommandList final : public gpu::CommandList {
 public:
  CommandList(ConnectionRef connection, gpu::ListUse use);

  void record(std::span<const gpu::Command> commands) override;
  void play_into(void* native) override { encode(static_cast<VkCommandBuffer>(native)); }
  std::vector<gpu::CommandTimes> times() override;

  VkCommandBuffer handle() const { return buffer_; }
  /// Core Vulkan cannot relate the device's clock to the host's, so times count on from the submit call's
  /// end.
  void set_submit_duration(std::chrono::nanoseconds duration) { submit_duration_ = duration; }

 private:
  void reserve_descriptors();
  VkDescriptorSet describe(const gpu::Dispatch& dispatch);
  const VkBufferView* view_of(const gpu::Binding& binding, gpu::Slot slot);
  void note_if_imported(const gpu::Binding& binding);
  void hand_over(VkCommandBuffer target, uint32_t from_family, uint32_t to_family) const;
  void encode(VkCommandBuffer target) const;

  ConnectionRef connection_;
  gpu::ListUse use_;
  std::vector<gpu::Command> commands_;
  std::vector<VkBuffer> imported_;
  std::vector<Owned<VkBufferView, vkDestroyBufferView>> views_;
  Owned<VkDescriptorPool, vkDestroyDescriptorPool> descriptors_{*connection_};
  uint32_t descriptor_capacity_ = 0;
  /// One for each dispatch.
  std::vector<VkDescriptorSet> sets_;
  Owned<VkQueryPool, vkDestroyQueryPool> stamps_{*connection_};
  Owned<VkCommandPool, vkDestroyCommandPool> pool_{*connection_};
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
  std::chrono::nanoseconds submit_duration_{0};
};

}  // namespace sinew::vulkan
