#pragma once

#include <mutex>

#include "backends/gpu/backend.h"

namespace sinew::gpu {

/// A device buffer that holds frames, which the host and kernels take turns to use. Any thread may call it.
class SharedBlock {
 public:
  SharedBlock(std::shared_ptr<Backend> backend, std::shared_ptr<Buffer> buffer)
      : backend(std::move(backend)), buffer(std::move(buffer)) {}
  ~SharedBlock();

  /// Waits for the last kernel. Null if the host cannot have the buffer.
  std::byte* map();
  void unmap();

  /// Keeps the host from mapping it meanwhile. It holds nothing if the host has it, and kernels must keep
  /// out.
  std::unique_lock<std::mutex> claim();
  /// While claimed: says which fence ends the kernel's use.
  void used_until(std::shared_ptr<Fence> fence) { in_use_ = std::move(fence); }

  const std::shared_ptr<Backend> backend;
  /// Null for a DMA-BUF that the driver has refused.
  const std::shared_ptr<Buffer> buffer;

 private:
  std::mutex mutex_;
  std::shared_ptr<Fence> in_use_;
  std::byte* address_ = nullptr;
  int maps_ = 0;
};

}  // namespace sinew::gpu
