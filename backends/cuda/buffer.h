#pragma once

#include "backends/cuda/context.h"

namespace sinew::cuda {

class Buffer final : public gpu::Buffer {
 public:
  Buffer(Address address, size_t bytes, std::byte* host, std::shared_ptr<void> owner, bool is_managed = false)
      : address(address), is_managed(is_managed), bytes_(bytes), host_(host), owner_(std::move(owner)) {}

  size_t size() const override { return bytes_; }
  /// Managed memory needs nothing here, as each submission gives it back to the host when it ends.
  std::byte* map(gpu::Access /*access*/) override { return host_; }
  void unmap() override {}
  bool is_coherent() const override { return !is_managed; }

  const Address address;
  const bool is_managed;

 private:
  size_t bytes_;
  std::byte* host_;
  std::shared_ptr<void> owner_;
};

inline const Buffer& as_cuda(const gpu::Buffer& buffer) { return static_cast<const Buffer&>(buffer); }

std::shared_ptr<Buffer> allocate_buffer(const ContextRef& context, size_t bytes, gpu::Memory memory);

class Texture final : public gpu::Texture {
 public:
  Texture(const ContextRef& context, CUarray_st* array, std::shared_ptr<void> owner);
  TextureObject handle() const { return texture_.get(); }

 private:
  std::shared_ptr<void> owner_;
  Owned<TextureObject, &Api::cuTexObjectDestroy> texture_;
};

std::shared_ptr<const EglPlanes> register_egl_planes(const ContextRef& context, void* image,
                                                     std::shared_ptr<void> owner);

}  // namespace sinew::cuda
