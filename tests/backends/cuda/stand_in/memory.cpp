#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "tests/backends/cuda/stand_in/state.h"

namespace sinew::stand_in {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
size_t whole_pages(size_t bytes) { return round_up(bytes, sysconf(_SC_PAGESIZE)); }
Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Pages with a guard after them, which stops a kernel that runs off the end.
std::byte* map_pages(Allocation& allocation, int protection, int file = -1) {
  const size_t bytes = whole_pages(allocation.bytes);
  void* start = mmap(nullptr, bytes + whole_pages(1), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw Result{kOutOfMemory};
  allocation.mappings.emplace_back(start, bytes + whole_pages(1));
  mmap(start, bytes, protection, MAP_FIXED | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), file, 0);
  return static_cast<std::byte*>(start);
}

Allocation& add(const std::shared_ptr<Allocation>& allocation) {
  allocation->context = current_context();
  ++state().counts.allocations[static_cast<size_t>(allocation->kind)];
  return *(state().allocations[allocation->address] = allocation);
}

std::shared_ptr<Allocation> start_allocation(Kind kind, size_t bytes) {
  require(bytes > 0, "an empty allocation");
  if (bytes > state().allocation_limit) throw Result{kOutOfMemory};
  auto allocation = std::make_shared<Allocation>();
  allocation->kind = kind;
  allocation->bytes = bytes;
  return allocation;
}

Allocation& allocate(Kind kind, size_t bytes) {
  const auto allocation = start_allocation(kind, bytes);
  if (kind == Kind::Device) {
    allocation->address = address_of(map_pages(*allocation, PROT_NONE));
    allocation->backing = map_pages(*allocation, kReadWrite) + whole_pages(bytes) - round_up(bytes, 16);
  } else if (kind == Kind::Pinned) {
    allocation->backing = map_pages(*allocation, kReadWrite);
    allocation->address = address_of(allocation->backing);
  } else {
    // Two views, so that the host's can be shut while kernels use the other.
    const int file = memfd_create("managed", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, whole_pages(bytes)) != 0) throw Result{kOutOfMemory};
    allocation->address = address_of(map_pages(*allocation, kReadWrite, file));
    allocation->backing = map_pages(*allocation, kReadWrite, file);
    close(file);
  }
  // New memory holds NaNs, so that nothing can lean on zeros.
  std::memset(allocation->backing, 0xff, bytes);
  return add(allocation);
}

Result release(Address address, std::initializer_list<Kind> kinds) {
  return in_context([&] {
    const Allocation* allocation = allocation_at(address);
    require(allocation && allocation->address == address && std::ranges::count(kinds, allocation->kind) > 0,
            "memory freed that was not allocated this way");
    finish_all_streams();
    state().allocations.erase(address);
  });
}

std::byte* locate(const Copy2d::Side& side, const Copy2d& copy, const Stream& stream) {
  if (side.memory == kMemoryArray) {
    const auto found = state().objects.find(side.array);
    require(found != state().objects.end(), "a copy outlived its array", kIllegalAddress);
    const Texels& texels = static_cast<const Array&>(*found->second).texels;
    require(side.left + copy.width <= static_cast<size_t>(texels.width) * texels.channels &&
                side.top + copy.height <= static_cast<size_t>(texels.height),
            "a copy beyond an array");
    return reinterpret_cast<std::byte*>(const_cast<unsigned char*>(texels.data)) + side.top * texels.stride +
           side.left;
  }
  const Address start =
      (side.memory == kMemoryHost ? address_of(side.host) : side.device) + side.top * side.stride + side.left;
  if (side.memory == kMemoryHost && !allocation_at(start)) return reinterpret_cast<std::byte*>(start);
  return reach(start, (copy.height - 1) * side.stride + copy.width, stream);
}

void enqueue(Copy2d copy, Stream& stream) {
  require(copy.width > 0 && copy.height > 0, "an empty copy");
  bool is_pageable = false;
  for (Copy2d::Side* side : {&copy.from, &copy.to}) {
    if (side->memory == kMemoryArray) side->stride = find<Array>(side->array)->texels.stride;
    require(copy.height == 1 || side->left + copy.width <= side->stride, "a copy wider than its stride");
    is_pageable |= side->memory == kMemoryHost && !allocation_at(address_of(side->host));
  }
  stream.push([copy](Stream& stream) {
    const std::byte* from = locate(copy.from, copy, stream);
    std::byte* to = locate(copy.to, copy, stream);
    for (size_t row = 0; row < copy.height; ++row) {
      std::memmove(to + row * copy.to.stride, from + row * copy.from.stride, copy.width);
    }
    ++state().counts.copies;
    if (copy.height == 1) state().counts.linear_bytes_copied += copy.width;
  });
  // The driver is done with pageable memory when the call returns.
  if (is_pageable) stream.synchronize();
}

Copy2d::Side linear(Address address) { return {.memory = kMemoryDevice, .device = address}; }

std::byte* reach_peer(Address address, size_t bytes, const void* context) {
  const Allocation* allocation = allocation_at(address);
  require(allocation && address + bytes <= allocation->address + allocation->bytes &&
              allocation->context == context,
          "a peer copy uses memory that its context has not allocated", kIllegalAddress);
  return allocation->backing + (address - allocation->address);
}

Allocation& managed_at(Address address) {
  Allocation* allocation = allocation_at(address);
  require(allocation && allocation->kind == Kind::Managed && allocation->address == address,
          "not the start of a managed allocation");
  return *allocation;
}

bool gpu_may_use(const Allocation& allocation) {
  const auto is_busy = [](const Stream* stream) { return stream && !stream->pending.empty(); };
  if (is_busy(allocation.promised_to)) return true;
  if (allocation.attachment == kAttachGlobal) return std::ranges::any_of(state().streams, is_busy);
  return allocation.attachment == kAttachSingle && is_busy(allocation.attached_to);
}

}  // namespace

Allocation::~Allocation() {
  for (const auto& [start, size] : mappings) munmap(start, size);
}

Address import_memory(std::byte* backing, size_t bytes) {
  const auto allocation = start_allocation(Kind::Device, bytes);
  allocation->address = address_of(map_pages(*allocation, PROT_NONE));
  allocation->backing = backing;
  return add(allocation).address;
}

Allocation* allocation_at(Address address) {
  auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return nullptr;
  Allocation& allocation = *(--after)->second;
  return address < allocation.address + allocation.bytes ? &allocation : nullptr;
}

std::byte* reach(Address address, size_t bytes, const Stream& stream) {
  const Allocation* allocation = allocation_at(address);
  require(allocation && address + bytes <= allocation->address + allocation->bytes,
          "work uses memory that is not allocated", kIllegalAddress);
  require(allocation->context == stream.context || allocation->kind != Kind::Device,
          "work uses the memory of another context", kIllegalAddress);
  if (allocation->kind == Kind::Managed && !state().pose.shares_managed) {
    require(allocation->attachment == kAttachGlobal ||
                (allocation->attachment == kAttachSingle && allocation->attached_to == &stream),
            "work uses managed memory that is not attached to its stream", kIllegalAddress);
  }
  return allocation->backing + (address - allocation->address);
}

void update_managed_access() {
  if (state().pose.shares_managed) return;
  for (const auto& [address, allocation] : state().allocations) {
    if (allocation->kind != Kind::Managed || allocation->host_has_access != gpu_may_use(*allocation))
      continue;
    allocation->host_has_access = !allocation->host_has_access;
    mprotect(reinterpret_cast<void*>(address), whole_pages(allocation->bytes),
             allocation->host_has_access ? kReadWrite : PROT_NONE);
  }
}

EXPORT cuMemAlloc_v2(Address* address, size_t bytes) {
  return in_context([&] { *address = allocate(Kind::Device, bytes).address; });
}

EXPORT cuMemAllocPitch_v2(Address* address, size_t* stride, size_t width, size_t height, unsigned) {
  *stride = round_up(width, 512);
  return cuMemAlloc_v2(address, *stride * height);
}

EXPORT cuMemAllocManaged(Address* address, size_t bytes, unsigned attachment) {
  return in_context([&] {
    require(attachment == kAttachGlobal || attachment == kAttachHost, "a bad first attachment");
    Allocation& allocation = allocate(Kind::Managed, bytes);
    allocation.attachment = allocation.first_attachment = static_cast<int>(attachment);
    *address = allocation.address;
  });
}

EXPORT cuMemHostAlloc(void** host, size_t bytes, unsigned /*flags*/) {
  return in_context([&] { *host = allocate(Kind::Pinned, bytes).backing; });
}

EXPORT cuMemAllocHost_v2(void** host, size_t bytes) { return cuMemHostAlloc(host, bytes, 0); }

EXPORT cuMemHostRegister_v2(void* host, size_t bytes, unsigned /*flags*/) {
  return in_context([&] {
    require(state().pose.can_register, "this device cannot register host memory", kNotSupported);
    require(!allocation_at(address_of(host)), "memory registered twice");
    const auto allocation = start_allocation(Kind::Registered, bytes);
    allocation->address = address_of(host);
    allocation->backing = static_cast<std::byte*>(host);
    add(allocation);
  });
}

EXPORT cuMemFree_v2(Address address) { return release(address, {Kind::Device, Kind::Managed}); }
EXPORT cuMemFreeHost(void* host) { return release(address_of(host), {Kind::Pinned}); }
EXPORT cuMemHostUnregister(void* host) { return release(address_of(host), {Kind::Registered}); }

EXPORT cuMemHostGetDevicePointer_v2(Address* address, void* host, unsigned /*flags*/) {
  return in_context([&] {
    require(allocation_at(address_of(host)), "the device address of pageable memory");
    *address = address_of(host);
  });
}

EXPORT cuMemcpyAsync(Address to, Address from, size_t bytes, CUstream_st* stream) {
  return in_context([&] { enqueue({linear(from), linear(to), bytes, 1}, stream_of(stream)); });
}

EXPORT cuMemcpyPeerAsync(Address to, CUctx_st* to_context, Address from, CUctx_st* from_context, size_t bytes,
                         CUstream_st* stream) {
  return in_context([&] {
    stream_of(stream).push([=](Stream&) {
      std::memmove(reach_peer(to, bytes, to_context), reach_peer(from, bytes, from_context), bytes);
      ++state().counts.copies;
    });
  });
}

EXPORT cuMemcpy2DAsync_v2(const Copy2d* copy, CUstream_st* stream) {
  return in_context([&] { enqueue(*copy, stream_of(stream)); });
}

EXPORT cuMemcpy2D_v2(const Copy2d* copy) {
  if (const Result error = cuMemcpy2DAsync_v2(copy, nullptr)) return error;
  return in_context([] { stream_of(nullptr).synchronize(); });
}

EXPORT cuMemPrefetchAsync(Address address, size_t /*bytes*/, int /*device*/, CUstream_st* /*stream*/) {
  return in_context([&] {
    require(state().pose.shares_managed, "a prefetch without concurrent managed access", kInvalidDevice);
    managed_at(address);
    ++state().counts.prefetches;
  });
}

EXPORT cuStreamAttachMemAsync(CUstream_st* handle, Address address, size_t bytes, unsigned attachment) {
  return in_context([&] {
    Allocation& allocation = managed_at(address);
    Stream& stream = stream_of(handle);
    require(bytes == 0 || bytes == allocation.bytes, "an attachment of part of an allocation");
    require(handle || attachment != kAttachSingle, "an attachment to the null stream");
    require(!stream.captured, "an attachment in a graph", kCaptureUnsupported);
    ++state().counts.attachments;
    if (attachment != kAttachHost) allocation.promised_to = &stream;
    stream.push([&allocation, attachment, position = stream.end()](Stream& stream) {
      allocation.attachment = static_cast<int>(attachment);
      allocation.attached_to = &stream;
      if (attachment == kAttachHost && position > allocation.promised_at) allocation.promised_to = nullptr;
    });
    if (attachment != kAttachHost) allocation.promised_at = stream.end() - 1;
  });
}

}  // namespace sinew::stand_in
