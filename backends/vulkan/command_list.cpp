#include "backends/vulkan/command_list.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/program.h"

namespace sinew::vulkan {
namespace {

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

void barrier(VkCommandBuffer target, VkPipelineStageFlags stages, VkAccessFlags access) {
  const VkMemoryBarrier memory{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = kWrites, .dstAccessMask = access};
  vkCmdPipelineBarrier(target, kStages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void encode_dispatch(VkCommandBuffer target, const gpu::Dispatch& dispatch, VkDescriptorSet set) {
  const auto& program = static_cast<const Program&>(*dispatch.program);
  std::array<uint32_t, gpu::kMaxParameterWords> words{};
  std::ranges::copy(dispatch.parameters, words.begin());
  vkCmdBindPipeline(target, VK_PIPELINE_BIND_POINT_COMPUTE, program.pipeline());
  vkCmdBindDescriptorSets(target, VK_PIPELINE_BIND_POINT_COMPUTE, program.layout(), 0, 1, &set, 0, nullptr);
  vkCmdPushConstants(target, program.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof words, words.data());
  vkCmdDispatch(target, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
}

void encode_copy(VkCommandBuffer target, const gpu::Copy& copy) {
  const VkBufferCopy region{copy.from.offset, copy.to.offset, copy.from.bytes};
  vkCmdCopyBuffer(target, handle_of(*copy.from.buffer), handle_of(*copy.to.buffer), 1, &region);
}

}  // namespace

CommandList::CommandList(ConnectionRef connection, gpu::ListUse use)
    : connection_(std::move(connection)), use_(use) {
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = connection_->handles.queue_family};
  connection_->check(vkCreateCommandPool(connection_->device, &pool, nullptr, pool_.receive()),
                     "make a command pool");
  const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_.get(),
                                           .commandBufferCount = 1};
  connection_->check(vkAllocateCommandBuffers(connection_->device, &buffer, &buffer_),
                     "make a command buffer");
}

void CommandList::record(std::span<const gpu::Command> commands) {
  connection_->check(vkResetCommandPool(connection_->device, pool_.get(), 0), "record commands");
  views_.clear();
  sets_.clear();
  imported_.clear();
  commands_.assign(commands.begin(), commands.end());
  reserve_descriptors();
  for (const gpu::Command& command : commands_) {
    if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) {
      sets_.push_back(describe(*dispatch));
      for (const gpu::Binding& binding : dispatch->bindings) note_if_imported(binding);
    } else if (const auto* copy = std::get_if<gpu::Copy>(&command)) {
      note_if_imported(copy->from);
      note_if_imported(copy->to);
    }
  }
  if (use_ == gpu::ListUse::Timed) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = static_cast<uint32_t>(commands_.size() + 1)};
    connection_->check(vkCreateQueryPool(connection_->device, &info, nullptr, stamps_.receive()),
                       "make timestamps");
  }

  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  connection_->check(vkBeginCommandBuffer(buffer_, &begin), "record commands");
  encode(buffer_);
  connection_->check(vkEndCommandBuffer(buffer_), "record commands");
}

void CommandList::reserve_descriptors() {
  uint32_t count = 1;
  for (const gpu::Command& command : commands_) {
    if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) count += dispatch->bindings.size();
  }
  if (count <= descriptor_capacity_) {
    vkResetDescriptorPool(connection_->device, descriptors_.get(), 0);
    return;
  }
  const std::array sizes{VkDescriptorPoolSize{descriptor_type(gpu::Slot::Buffer), count},
                         VkDescriptorPoolSize{descriptor_type(gpu::Slot::FloatTexels), count},
                         VkDescriptorPoolSize{descriptor_type(gpu::Slot::Texture), count}};
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = count,
                                        .poolSizeCount = sizes.size(),
                                        .pPoolSizes = sizes.data()};
  descriptor_capacity_ = 0;
  connection_->check(vkCreateDescriptorPool(connection_->device, &info, nullptr, descriptors_.receive()),
                     "make descriptors");
  descriptor_capacity_ = count;
}

const VkBufferView* CommandList::view_of(const gpu::Binding& binding, gpu::Slot slot) {
  const VkBufferViewCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
      .buffer = handle_of(*binding.buffer),
      .format = slot == gpu::Slot::HalfTexels ? VK_FORMAT_R16G16B16A16_SFLOAT : VK_FORMAT_R32G32B32A32_SFLOAT,
      .offset = binding.offset,
      .range = binding.bytes};
  auto& view = views_.emplace_back(*connection_);
  connection_->check(vkCreateBufferView(connection_->device, &info, nullptr, view.receive()),
                     "make a texel view");
  return &view.get();
}

VkDescriptorSet CommandList::describe(const gpu::Dispatch& dispatch) {
  const auto& program = static_cast<const Program&>(*dispatch.program);
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptors_.get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &program.set_layout()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  connection_->check(vkAllocateDescriptorSets(connection_->device, &info, &set), "make descriptors");

  for (uint32_t index = 0; index < program.slots().size(); ++index) {
    const gpu::Slot slot = program.slots()[index];
    const gpu::Binding& binding = dispatch.bindings[index];
    VkDescriptorBufferInfo buffer{};
    VkDescriptorImageInfo image{};
    VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                               .dstSet = set,
                               .dstBinding = index,
                               .descriptorCount = 1,
                               .descriptorType = descriptor_type(slot)};
    if (slot == gpu::Slot::Buffer) {
      buffer = {handle_of(*binding.buffer), binding.offset, binding.bytes};
      write.pBufferInfo = &buffer;
    } else if (slot == gpu::Slot::Texture) {
      const auto& texture = static_cast<const Texture&>(*binding.texture);
      image = {VK_NULL_HANDLE, texture.view, texture.layout};
      write.pImageInfo = &image;
    } else {
      write.pTexelBufferView = view_of(binding, slot);
    }
    vkUpdateDescriptorSets(connection_->device, 1, &write, 0, nullptr);
  }
  return set;
}

void CommandList::note_if_imported(const gpu::Binding& binding) {
  const auto* buffer = static_cast<const Buffer*>(binding.buffer.get());
  if (buffer && buffer->is_imported() && std::ranges::count(imported_, buffer->handle()) == 0)
    imported_.push_back(buffer->handle());
}

void CommandList::hand_over(VkCommandBuffer target, uint32_t from_family, uint32_t to_family) const {
  for (const VkBuffer buffer : imported_) {
    const VkBufferMemoryBarrier transfer{.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                         .srcAccessMask = kWrites,
                                         .dstAccessMask = kReads | kWrites,
                                         .srcQueueFamilyIndex = from_family,
                                         .dstQueueFamilyIndex = to_family,
                                         .buffer = buffer,
                                         .size = VK_WHOLE_SIZE};
    vkCmdPipelineBarrier(target, kStages, kStages, 0, 0, nullptr, 1, &transfer, 0, nullptr);
  }
}

void CommandList::encode(VkCommandBuffer target) const {
  uint32_t stamps = 0;
  const auto stamp = [&] {
    if (stamps_.get())
      vkCmdWriteTimestamp(target, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps_.get(), stamps++);
  };
  if (stamps_.get()) vkCmdResetQueryPool(target, stamps_.get(), 0, commands_.size() + 1);
  stamp();

  // Imported memory has undefined contents unless it is taken from its owner, and given back.
  const SharedDevice& device = connection_->handles;
  const uint32_t outside =
      device.foreign_queue_family ? VK_QUEUE_FAMILY_FOREIGN_EXT : VK_QUEUE_FAMILY_EXTERNAL;
  hand_over(target, outside, device.queue_family);
  auto set = sets_.begin();
  for (const gpu::Command& command : commands_) {
    barrier(target, kStages, kReads | kWrites);
    if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) {
      encode_dispatch(target, *dispatch, *set++);
    } else if (const auto* copy = std::get_if<gpu::Copy>(&command)) {
      encode_copy(target, *copy);
    } else {
      std::get<gpu::NativeCommand>(command)(target);
    }
    stamp();
  }
  barrier(target, kStages | VK_PIPELINE_STAGE_HOST_BIT, kReads | kWrites | VK_ACCESS_HOST_READ_BIT);
  hand_over(target, device.queue_family, outside);
}

std::vector<gpu::CommandTimes> CommandList::times() {
  std::vector<uint64_t> ticks(commands_.size() + 1);
  connection_->check(vkGetQueryPoolResults(connection_->device, stamps_.get(), 0, ticks.size(),
                                           ticks.size() * sizeof(uint64_t), ticks.data(), sizeof(uint64_t),
                                           VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                     "read timestamps");
  const uint64_t valid = ~uint64_t{0} >> (64 - connection_->timestamp_bits);
  const auto time_of = [&](size_t index) {
    const double period = connection_->properties.limits.timestampPeriod;
    return submit_duration_ + std::chrono::nanoseconds(std::llround(
                                  static_cast<double>((ticks[index] - ticks[0]) & valid) * period));
  };
  std::vector<gpu::CommandTimes> times;
  for (size_t index = 0; index < commands_.size(); ++index) {
    times.push_back({.submitted = submit_duration_, .started = time_of(index), .ended = time_of(index + 1)});
  }
  return times;
}

}  // namespace sinew::vulkan
