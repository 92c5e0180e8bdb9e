#pragma once

#include "backends/gpu/backend.h"
#include "backends/gpu/frames/device_image.h"

// Which kind of memory suits frames that the CPU makes. Reading them in place saves a copy, but many GPUs do
// not cache such memory, and some CPUs do not either.

namespace sinew::gpu {

struct FrameMemoryKind {
  Memory memory;
  const char* name;
};

/// Frames in Device memory are made in ordinary memory and copied in. Pinned ones are copied by the device.
inline constexpr std::array<FrameMemoryKind, 4> kFrameMemoryKinds{{{Memory::Device, "device"},
                                                                   {Memory::Pinned, "pinned"},
                                                                   {Memory::Mapped, "mapped"},
                                                                   {Memory::Managed, "managed"}}};

/// A stream's way into a model.
struct FrameJob {
  /// Its planes have offsets and strides, and no buffers.
  DeviceImage image;
  size_t bytes = 0;
  Size tensor;
};

/// What the device's attributes suggest. Bayer samples are gathered, and others are read about once.
Memory first_guess(const Device& device, ColorModel model);

/// For each of kFrameMemoryKinds, the least milliseconds to write a frame, convert it and read it again.
std::array<double, kFrameMemoryKinds.size()> time_frame_memory(const std::shared_ptr<Backend>& backend,
                                                               const FrameJob& job, int rounds);

/// The first guess, unless another kind is clearly faster. It measures once, and remembers in the user's
/// cache.
Memory choose_frame_memory(const std::shared_ptr<Backend>& backend, const FrameJob& job);

}  // namespace sinew::gpu
