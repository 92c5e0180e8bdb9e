#pragma once

#include "engine/device.h"

struct SinewBuffer {
  /// Null for the host's memory.
  std::shared_ptr<sinew::Storage> storage;
  const std::byte* host = nullptr;
  size_t offset = 0;
  size_t bytes = 0;
};

struct SinewCommands {
  std::shared_ptr<sinew::engine::Device> device;
  /// The list works in this executable's memory.
  std::unique_ptr<sinew::Executable> executable;
  std::unique_ptr<sinew::gpu::CommandList> list;
};

namespace sinew::engine {

/// Names a wrapped buffer of the application's, from `offset` to its end.
inline SinewBuffer* new_buffer(const Device& device, std::shared_ptr<gpu::Buffer> buffer, size_t offset = 0) {
  const size_t bytes = buffer->size() - offset;
  return new SinewBuffer{gpu::as_gpu(device.backend())->storage_in(std::move(buffer)), nullptr, offset,
                         bytes};
}

}  // namespace sinew::engine
