#pragma once

#include "backends/opencl/connection.h"

namespace sinew::opencl {

/// As it is, a buffer that the host does not map.
class Buffer : public gpu::Buffer {
 public:
  Buffer(ConnectionRef connection, OwnedMemory memory, size_t bytes)
      : connection_(std::move(connection)), memory_(std::move(memory)), bytes_(bytes) {}

  size_t size() const override { return bytes_; }
  std::byte* map(gpu::Access) override { return nullptr; }
  void unmap() override {}

  cl_mem handle() const { return memory_.get(); }
  /// These go around the commands that use the buffer. Only memory that others own needs them.
  virtual void acquire(cl_command_queue) const {}
  virtual void release(cl_command_queue) const {}

 protected:
  ConnectionRef connection_;
  OwnedMemory memory_;
  size_t bytes_;
};

inline const Buffer& buffer_of(const gpu::Binding& binding) {
  return static_cast<const Buffer&>(*binding.buffer);
}

struct Texture final : gpu::Texture {
  OwnedMemory image;
};

/// A range of a buffer as a one-dimensional image, with no copy.
class TexelView {
 public:
  TexelView(const Connection& connection, const gpu::Binding& range, gpu::Slot slot);

  cl_mem handle() const { return image_.get(); }

 private:
  OwnedMemory sub_buffer_;
  OwnedMemory image_;
};

std::shared_ptr<Buffer> allocate_buffer(const ConnectionRef& connection, size_t bytes, gpu::Memory memory);
/// Null where the driver cannot.
std::shared_ptr<Buffer> import_buffer(const ConnectionRef& connection, int fd, size_t bytes);
/// Throws unless the host program's object is of this type and in this context.
OwnedMemory retain_foreign(const Connection& connection, cl_mem memory, cl_mem_object_type type);

}  // namespace sinew::opencl
