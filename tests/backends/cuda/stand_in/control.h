#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

// A stand-in for NVIDIA's driver, which runs kernels on the CPU. It is strict where the driver is:
// - a call needs the right context to be current;
// - the host crashes if it touches device memory, or managed memory that the GPU owns;
// - work is not done until someone waits for it, and streams are ordered only by events.
// SINEW_STAND_IN_DEVICE names the first pose: discrete (the default), tx2, orin or thor.

namespace sinew::stand_in {

enum class Kind { Device, Pinned, Registered, Managed };

/// Totals since the last `pose_as`.
struct Counts {
  int contexts = 0;
  int graphs_built = 0;
  int graph_launches = 0;
  /// Outside graphs.
  int kernel_launches = 0;
  int copies = 0;
  /// GStreamer's own copies go by rows, and are not in this.
  size_t linear_bytes_copied = 0;
  int null_stream_calls = 0;
  int blocking_streams = 0;
  int attachments = 0;
  int prefetches = 0;
  int egl_registrations = 0;
  /// By Kind: allocations made, and the largest that any kernel has used.
  std::array<int, 4> allocations{};
  std::array<size_t, 4> largest_used{};
  /// Contexts, streams, events, allocations and the like that have not been destroyed.
  int live_objects = 0;
};

class Control {
 public:
  /// Also clears the counts and the faults below.
  virtual void pose_as(const std::string& device) = 0;
  virtual Counts counts() = 0;
  /// What callers did that a real driver would refuse or get wrong, since the last call.
  virtual std::vector<std::string> take_violations() = 0;

  /// Lists a card first that is too old for any compiler, until the next `pose_as`.
  virtual void add_old_card() = 0;
  /// Allocations of more than this fail.
  virtual void limit_allocations(size_t bytes) = 0;
  /// From now on every wait fails, as after a kernel's fault.
  virtual void lose_device() = 0;
  /// From now on no event is found complete, as behind a kernel that never ends.
  virtual void hang() = 0;
  /// Makes a kernel take this much longer for each argument in that kind of memory.
  virtual void slow_down(Kind kind, std::chrono::milliseconds delay) = 0;

  /// For the stand-in for NVMM: a device address in the primary context, and a way to report violations.
  virtual void* import_memory(std::vector<std::byte>& bytes) = 0;
  virtual void forget_memory(void* address) = 0;
  virtual void check(bool holds, const char* otherwise) = 0;

 protected:
  ~Control() = default;
};

/// What an EGLImage points to here. The planes lie in one block.
struct EglImage {
  struct Plane {
    size_t offset;
    int width;
    int height;
    int channels;
    int stride;
  };
  bool is_block_linear = false;
  std::vector<Plane> planes;
  std::vector<std::byte> bytes;
  std::atomic<int> mappings = 0;
  std::atomic<int> registrations = 0;
};

}  // namespace sinew::stand_in

extern "C" [[gnu::visibility("default")]] sinew::stand_in::Control* sinew_cuda_stand_in();
