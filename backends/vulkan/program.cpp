#include "backends/vulkan/program.h"

#include <cstring>

#include "backends/vulkan/glsl.h"
#include "backends/vulkan/matrices.h"

namespace sinew::vulkan {

VkDescriptorType descriptor_type(gpu::Slot slot) {
  if (slot == gpu::Slot::Buffer) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  if (slot == gpu::Slot::Texture) return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  return VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
}

Program::Program(ConnectionRef connection, const gpu::KernelSpec& spec, const std::string& text,
                 std::span<const std::byte> binary)
    : connection_(std::move(connection)), slots_(spec.slots) {
  const std::span<const std::byte> cached = take_spirv(binary);
  if (binary.empty()) spirv_ = compile_kernel(connection_->traits, spec, text);
  if (spirv_.empty())
    fail(ErrorKind::Device, "Vulkan device ", connection_->traits.name, ": a binary holds no ", spec.file);
  create_layouts();
  create_pipeline(cached, spec);
}

std::span<const std::byte> Program::take_spirv(std::span<const std::byte> binary) {
  uint32_t words = 0;
  if (binary.size() < sizeof words) return {};
  std::memcpy(&words, binary.data(), sizeof words);
  binary = binary.subspan(sizeof words);
  if (words == 0 || binary.size() / sizeof words < words) return {};
  spirv_.resize(words);
  std::memcpy(spirv_.data(), binary.data(), words * sizeof words);
  return binary.subspan(words * sizeof words);
}

std::vector<std::byte> Program::binary() const {
  const auto words = static_cast<uint32_t>(spirv_.size());
  const size_t head = (1 + words) * sizeof words;
  size_t cached = 0;
  vkGetPipelineCacheData(connection_->device, cache_.get(), &cached, nullptr);
  std::vector<std::byte> binary(head + cached);
  std::memcpy(binary.data(), &words, sizeof words);
  std::memcpy(binary.data() + sizeof words, spirv_.data(), words * sizeof words);
  if (vkGetPipelineCacheData(connection_->device, cache_.get(), &cached, binary.data() + head) != VK_SUCCESS)
    cached = 0;
  binary.resize(head + cached);
  return binary;
}

void Program::create_layouts() {
  const VkDevice device = connection_->device;
  if (std::ranges::count(slots_, gpu::Slot::Texture) > 0) {
    const VkSamplerCreateInfo nearest{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
    connection_->check(vkCreateSampler(device, &nearest, nullptr, sampler_.receive()), "make a sampler");
  }
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const gpu::Slot slot : slots_) {
    bindings.push_back({.binding = static_cast<uint32_t>(bindings.size()),
                        .descriptorType = descriptor_type(slot),
                        .descriptorCount = 1,
                        .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                        .pImmutableSamplers = slot == gpu::Slot::Texture ? &sampler_.get() : nullptr});
  }
  const VkDescriptorSetLayoutCreateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = static_cast<uint32_t>(bindings.size()),
                                            .pBindings = bindings.data()};
  connection_->check(vkCreateDescriptorSetLayout(device, &set, nullptr, set_layout_.receive()),
                     "make a layout");

  const VkPushConstantRange parameters{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                       gpu::kMaxParameterWords * sizeof(uint32_t)};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &set_layout_.get(),
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &parameters};
  connection_->check(vkCreatePipelineLayout(device, &layout, nullptr, layout_.receive()), "make a layout");
}

void Program::create_pipeline(std::span<const std::byte> cached, const gpu::KernelSpec& spec) {
  const VkDevice device = connection_->device;
  const std::string doing = "build " + spec.file;
  const VkPipelineCacheCreateInfo cache{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                        .initialDataSize = cached.size(),
                                        .pInitialData = cached.data()};
  connection_->check(vkCreatePipelineCache(device, &cache, nullptr, cache_.receive()), doing);

  Owned<VkShaderModule, vkDestroyShaderModule> shader(*connection_);
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = spirv_.size() * sizeof(uint32_t),
                                      .pCode = spirv_.data()};
  connection_->check(vkCreateShaderModule(device, &code, nullptr, shader.receive()), doing);

  // Otherwise a driver may choose narrower subgroups than the device's own, or leave some of their threads
  // out.
  const VkPipelineShaderStageCreateFlags subgroups =
      uses_matrices(spec) ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT : 0;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = subgroups,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = "main"},
      .layout = layout_.get()};
  connection_->check(vkCreateComputePipelines(device, cache_.get(), 1, &info, nullptr, pipeline_.receive()),
                     doing);
}

}  // namespace sinew::vulkan
