#include "backends/cuda/buffer.h"

#include <unistd.h>

#include <cstdlib>

namespace sinew::cuda {
namespace {

using DeviceMemory = Owned<Address, &Api::cuMemFree_v2>;
using PinnedMemory = Owned<void*, &Api::cuMemFreeHost>;

struct RegisteredMemory {
  explicit RegisteredMemory(const ContextRef& context) : registration(context) {}
  std::unique_ptr<void, void (*)(void*)> pages{nullptr, std::free};
  Owned<void*, &Api::cuMemHostUnregister> registration;
};

struct RegisteredImage : EglPlanes {
  RegisteredImage(const ContextRef& context, std::shared_ptr<void> owner)
      : owner(std::move(owner)), resource(context) {}
  std::shared_ptr<void> owner;
  Owned<CUgraphicsResource_st*, &Api::cuGraphicsUnregisterResource> resource;
};

/// Kernels load whole vectors, and the driver refuses an empty allocation.
size_t padded(size_t bytes, size_t unit = 16) {
  return (std::max<size_t>(bytes, 1) + unit - 1) / unit * unit;
}

void check_allocation(const ContextRef& context, Result result, size_t bytes, const char* kind) {
  if (result != kSuccess) context->check(result, concat("allocate ", bytes, " bytes of ", kind, " memory"));
}

std::shared_ptr<Buffer> on_host(const ContextRef& context, void* host, size_t bytes,
                                std::shared_ptr<void> owner) {
  Address address = 0;
  context->check(api().cuMemHostGetDevicePointer_v2(&address, host, 0), "reach host memory");
  return std::make_shared<Buffer>(address, bytes, static_cast<std::byte*>(host), std::move(owner));
}

std::shared_ptr<Buffer> allocate_on_device(const ContextRef& context, size_t bytes) {
  const auto memory = std::make_shared<DeviceMemory>(context);
  check_allocation(context, api().cuMemAlloc_v2(memory->receive(), padded(bytes)), bytes, "device");
  return std::make_shared<Buffer>(memory->get(), bytes, nullptr, memory);
}

/// Each buffer is an allocation of its own, because an attachment covers a whole allocation.
std::shared_ptr<Buffer> allocate_managed(const ContextRef& context, size_t bytes) {
  const auto memory = std::make_shared<DeviceMemory>(context);
  const unsigned attachment = context->hardware.shares_managed_memory ? kAttachGlobal : kAttachHost;
  check_allocation(context, api().cuMemAllocManaged(memory->receive(), padded(bytes), attachment), bytes,
                   "managed");
  return std::make_shared<Buffer>(memory->get(), bytes, reinterpret_cast<std::byte*>(memory->get()), memory,
                                  true);
}

std::shared_ptr<Buffer> allocate_pinned(const ContextRef& context, size_t bytes) {
  const auto memory = std::make_shared<PinnedMemory>(context);
  check_allocation(context, api().cuMemHostAlloc(memory->receive(), padded(bytes), kHostAllocDeviceMap),
                   bytes, "pinned");
  return on_host(context, memory->get(), bytes, memory);
}

std::shared_ptr<Buffer> allocate_registered(const ContextRef& context, size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const auto memory = std::make_shared<RegisteredMemory>(context);
  memory->pages.reset(std::aligned_alloc(page, padded(bytes, page)));
  void* host = memory->pages.get();
  if (!host)
    fail(ErrorKind::Device, "cannot allocate ", bytes, " bytes of host memory for ",
         context->hardware.traits.name);
  check_allocation(context, api().cuMemHostRegister_v2(host, padded(bytes, page), kHostRegisterDeviceMap),
                   bytes, "registered");
  *memory->registration.receive() = host;
  return on_host(context, host, bytes, memory);
}

}  // namespace

std::shared_ptr<Buffer> allocate_buffer(const ContextRef& context, size_t bytes, gpu::Memory memory) {
  const Current current(context);
  const Hardware& hardware = context->hardware;
  if (memory == gpu::Memory::Device) return allocate_on_device(context, bytes);
  if (memory == gpu::Memory::Managed && hardware.has_managed_memory) return allocate_managed(context, bytes);
  // A fully coherent GPU caches registered memory, and not pinned memory.
  if (memory == gpu::Memory::Mapped && hardware.memory_model == MemoryModel::Coherent) {
    return allocate_registered(context, bytes);
  }
  return allocate_pinned(context, bytes);
}

Texture::Texture(const ContextRef& context, CUarray_st* array, std::shared_ptr<void> owner)
    : owner_(std::move(owner)), texture_(context) {
  const Current current(context);
  const TextureSource source{.type = kResourceArray, .array = array};
  const TextureSampling sampling{.address_modes = {kAddressClamp, kAddressClamp, kAddressClamp}};
  context->check(api().cuTexObjectCreate(texture_.receive(), &source, &sampling, nullptr), "make a texture");
}

std::shared_ptr<const EglPlanes> register_egl_planes(const ContextRef& context, void* image,
                                                     std::shared_ptr<void> owner) {
  if (!api().cuGraphicsEGLRegisterImage)
    fail(ErrorKind::Device, "the driver of ", context->hardware.traits.name, " lacks EGL");
  const Current current(context);
  const auto result = std::make_shared<RegisteredImage>(context, std::move(owner));
  context->check(api().cuGraphicsEGLRegisterImage(result->resource.receive(), image, 0),
                 "register an EGLImage");
  EglFrame frame{};
  context->check(api().cuGraphicsResourceGetMappedEglFrame(&frame, result->resource.get(), 0, 0),
                 "map an EGLImage");
  result->count = static_cast<int>(std::min<size_t>(frame.plane_count, result->arrays.size()));
  for (int plane = 0; plane < result->count; ++plane) {
    if (frame.type == kEglFrameArray) result->arrays[plane] = static_cast<CUarray_st*>(frame.planes[plane]);
    if (frame.type == kEglFramePitch)
      result->addresses[plane] = reinterpret_cast<Address>(frame.planes[plane]);
  }
  return result;
}

}  // namespace sinew::cuda
