#include "backends/vulkan/buffer.h"

#include <fcntl.h>
#include <unistd.h>

namespace sinew::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kVisible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr auto kDmabuf = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;

/// The properties to look for, best first.
std::vector<VkMemoryPropertyFlags> preferred_flags(gpu::Memory memory, bool is_discrete) {
  if (memory == gpu::Memory::Device) {
    if (is_discrete) return {kLocal};
    return {kLocal | kCoherent, kLocal, 0};
  }
  if (memory == gpu::Memory::Pinned) return {kCoherent};
  // Cached also for Mapped, since a decoder reads back the frames that it writes.
  return {kCached | kCoherent, kCached, kCoherent};
}

/// Those of the `allowed` types that have one of the preferred sets of flags, best first.
std::vector<uint32_t> memory_types(const Connection& connection, uint32_t allowed,
                                   const std::vector<VkMemoryPropertyFlags>& preferences) {
  // Others, such as AMD's device-coherent memory, need a feature that the device was not opened with.
  constexpr VkMemoryPropertyFlags kPlain = kLocal | kCoherent | kCached;
  std::vector<uint32_t> types;
  for (const VkMemoryPropertyFlags wanted : preferences) {
    for (uint32_t type = 0; type < connection.memory.memoryTypeCount; ++type) {
      const VkMemoryPropertyFlags flags = connection.memory.memoryTypes[type].propertyFlags;
      if (!(allowed >> type & 1) || (flags & wanted) != wanted || (flags & ~kPlain)) continue;
      types.push_back(type);
      allowed &= ~(1u << type);
    }
  }
  return types;
}

/// One of the allocations of a device. Some allow only 4096, and a driver need not refuse the next.
class AllocationSlot {
 public:
  explicit AllocationSlot(const Connection& connection) : count_(connection.allocations) {
    const uint32_t most = connection.properties.limits.maxMemoryAllocationCount;
    if (count_++ < most) return;
    --count_;
    fail(ErrorKind::Device, "Vulkan device ", connection.traits.name, ": cannot allocate more than ", most,
         " buffers");
  }
  AllocationSlot(const AllocationSlot&) = delete;
  ~AllocationSlot() { --count_; }

 private:
  std::atomic<uint32_t>& count_;
};

class OwnBuffer final : public Buffer {
 public:
  OwnBuffer(ConnectionRef connection, size_t bytes, const void* next)
      : connection_(std::move(connection)), bytes_(bytes) {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = next,
        .size = std::max<size_t>(bytes, 4),
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                 VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check_allocation(vkCreateBuffer(connection_->device, &info, nullptr, buffer_.receive()));
    vkGetBufferMemoryRequirements(connection_->device, buffer_.get(), &needs_);
  }

  void allocate(gpu::Memory kind) {
    const bool is_discrete = connection_->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    // The best type's heap may be small, as the part of the memory that firmware sets aside for a GPU is.
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryPropertyFlags flags = 0;
    for (const uint32_t type :
         memory_types(*connection_, needs_.memoryTypeBits, preferred_flags(kind, is_discrete))) {
      flags = connection_->memory.memoryTypes[type].propertyFlags;
      result = take_memory(type, nullptr);
      if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY) break;
    }
    check_allocation(result);
    check_allocation(vkBindBufferMemory(connection_->device, buffer_.get(), memory_.get(), 0));

    is_coherent_ = (flags & kCoherent) == kCoherent;
    if (flags & kVisible) {
      check_allocation(vkMapMemory(connection_->device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &address_));
    }
  }

  bool import(int fd) {
    const auto get_properties = reinterpret_cast<PFN_vkGetMemoryFdPropertiesKHR>(
        vkGetDeviceProcAddr(connection_->device, "vkGetMemoryFdPropertiesKHR"));
    VkMemoryFdPropertiesKHR properties{.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR};
    if (!get_properties || get_properties(connection_->device, kDmabuf, fd, &properties) != VK_SUCCESS)
      return false;
    const auto types = memory_types(*connection_, needs_.memoryTypeBits & properties.memoryTypeBits, {0});
    if (types.empty()) return false;

    // A successful import takes over the descriptor.
    const VkImportMemoryFdInfoKHR source{.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
                                         .handleType = kDmabuf,
                                         .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    if (source.fd < 0) return false;
    if (take_memory(types[0], &source) != VK_SUCCESS) {
      close(source.fd);
      return false;
    }
    is_imported_ = vkBindBufferMemory(connection_->device, buffer_.get(), memory_.get(), 0) == VK_SUCCESS;
    return is_imported_;
  }

  VkBuffer handle() const override { return buffer_.get(); }
  bool is_imported() const override { return is_imported_; }
  size_t size() const override { return bytes_; }

  std::byte* map(gpu::Access access) override {
    is_written_ = access != gpu::Access::Read;
    // Also for writing, or stale bytes would go back with the part of a cache line that was not written.
    if (address_) synchronise(vkInvalidateMappedMemoryRanges);
    return static_cast<std::byte*>(address_);
  }

  void unmap() override {
    if (is_written_) synchronise(vkFlushMappedMemoryRanges);
  }

  bool is_coherent() const override { return is_coherent_; }

 private:
  void check_allocation(VkResult result) const {
    if (result != VK_SUCCESS) connection_->check(result, concat("allocate ", bytes_, " bytes"));
  }

  VkResult take_memory(uint32_t type, const void* next) {
    const VkPhysicalDeviceMemoryProperties& memory = connection_->memory;
    if (needs_.size > memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size) {
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .pNext = next,
                                    .allocationSize = needs_.size,
                                    .memoryTypeIndex = type};
    // After a failure, the handle that a driver leaves is undefined.
    VkDeviceMemory taken = VK_NULL_HANDLE;
    const VkResult result = vkAllocateMemory(connection_->device, &info, nullptr, &taken);
    if (result == VK_SUCCESS) *memory_.receive() = taken;
    return result;
  }

  void synchronise(PFN_vkFlushMappedMemoryRanges function) const {
    if (is_coherent_) return;
    const VkMappedMemoryRange range{
        .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, .memory = memory_.get(), .size = VK_WHOLE_SIZE};
    connection_->check(function(connection_->device, 1, &range), "hand over mapped memory");
  }

  ConnectionRef connection_;
  size_t bytes_;
  AllocationSlot slot_{*connection_};
  Owned<VkDeviceMemory, vkFreeMemory> memory_{*connection_};
  Owned<VkBuffer, vkDestroyBuffer> buffer_{*connection_};
  VkMemoryRequirements needs_{};
  void* address_ = nullptr;
  bool is_coherent_ = true;
  bool is_written_ = false;
  bool is_imported_ = false;
};

class ForeignBuffer final : public Buffer {
 public:
  ForeignBuffer(VkBuffer buffer, size_t bytes, std::shared_ptr<void> owner)
      : buffer_(buffer), bytes_(bytes), owner_(std::move(owner)) {}

  VkBuffer handle() const override { return buffer_; }
  size_t size() const override { return bytes_; }
  std::byte* map(gpu::Access) override { return nullptr; }
  void unmap() override {}

 private:
  VkBuffer buffer_;
  size_t bytes_;
  std::shared_ptr<void> owner_;
};

}  // namespace

std::shared_ptr<Buffer> allocate_buffer(ConnectionRef connection, size_t bytes, gpu::Memory memory) {
  auto buffer = std::make_shared<OwnBuffer>(std::move(connection), bytes, nullptr);
  buffer->allocate(memory);
  return buffer;
}

std::shared_ptr<Buffer> import_buffer(ConnectionRef connection, int fd, size_t bytes) {
  if (!connection->handles.dmabuf_import) return nullptr;
  const VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = kDmabuf};
  auto buffer = std::make_shared<OwnBuffer>(std::move(connection), bytes, &external);
  return buffer->import(fd) ? buffer : nullptr;
}

std::shared_ptr<Buffer> wrap_foreign_buffer(VkBuffer buffer, size_t bytes, std::shared_ptr<void> owner) {
  return std::make_shared<ForeignBuffer>(buffer, bytes, std::move(owner));
}

}  // namespace sinew::vulkan
