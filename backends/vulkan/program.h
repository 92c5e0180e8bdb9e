#pragma once

#include "backends/vulkan/connection.h"

namespace sinew::vulkan {

VkDescriptorType descriptor_type(gpu::Slot slot);

/// A compute pipeline. Its binary is the number of SPIR-V words, those words, then the pipeline cache.
class Program final : public gpu::Program {
 public:
  Program(ConnectionRef connection, const gpu::KernelSpec& spec, const std::string& text,
          std::span<const std::byte> binary);

  std::vector<std::byte> binary() const override;

  const std::vector<gpu::Slot>& slots() const { return slots_; }
  const VkDescriptorSetLayout& set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }
  VkPipeline pipeline() const { return pipeline_.get(); }

 private:
  /// Returns the pipeline cache's part.
  std::span<const std::byte> take_spirv(std::span<const std::byte> binary);
  void create_layouts();
  void create_pipeline(std::span<const std::byte> cached, const gpu::KernelSpec& spec);

  ConnectionRef connection_;
  std::vector<gpu::Slot> slots_;
  std::vector<uint32_t> spirv_;
  Owned<VkSampler, vkDestroySampler> sampler_{*connection_};
  Owned<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout> set_layout_{*connection_};
  Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout_{*connection_};
  Owned<VkPipelineCache, vkDestroyPipelineCache> cache_{*connection_};
  Owned<VkPipeline, vkDestroyPipeline> pipeline_{*connection_};
};

}  // namespace sinew::vulkan
