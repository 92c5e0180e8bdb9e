#pragma once

#include "backends/vulkan/connection.h"

namespace sinew::vulkan {

class Buffer : public gpu::Buffer {
 public:
  virtual VkBuffer handle() const = 0;
  /// Whether its memory is another device's, such as a camera's.
  virtual bool is_imported() const { return false; }
};

struct Texture final : gpu::Texture {
  VkImageView view = VK_NULL_HANDLE;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  std::shared_ptr<void> owner;
};

std::shared_ptr<Buffer> allocate_buffer(ConnectionRef connection, size_t bytes, gpu::Memory memory);
/// Null if the driver refuses it.
std::shared_ptr<Buffer> import_buffer(ConnectionRef connection, int fd, size_t bytes);
std::shared_ptr<Buffer> wrap_foreign_buffer(VkBuffer buffer, size_t bytes, std::shared_ptr<void> owner);

inline VkBuffer handle_of(const gpu::Buffer& buffer) { return static_cast<const Buffer&>(buffer).handle(); }

}  // namespace sinew::vulkan
