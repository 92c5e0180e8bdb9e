#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/runtime/backend.h"

// All that a GPU API must supply: buffers, programs, command lists and completion. A device knows no
// operator, keeps no cache and trusts its arguments; backends/gpu/backend.h is the front that does those.
//
// Any thread may call a Device. One thread at a time uses a list or maps a buffer. Everything that a device
// makes keeps it alive. A failure is an Error that names the device and the cause.

namespace sinew::gpu {

/// The defaults are the least that Vulkan guarantees, and the baseline kernels keep to them.
struct Limits {
  /// Threads in a work-group.
  int group_size = 128;
  /// Work-groups along one axis of a dispatch.
  uint32_t group_count = 65535;
  size_t shared_bytes = 16 << 10;
  int buffer_bindings = 4;
  /// The longest range that one binding may cover.
  size_t binding_bytes = 128 << 20;
  size_t offset_alignment = 256;
  /// The most vectors in a Slot::FloatTexels or HalfTexels binding. Zero if the device has no such path.
  size_t texels = 0;
  bool half_arithmetic = false;
  bool timestamps = false;
};

/// Who made the GPU, which decides the kernels that it starts on. See vendors.h.
enum class Vendor { Other, Software, Amd, Arm, Broadcom, Intel, Nvidia, Qualcomm };

/// By the number that Vulkan and OpenCL both report.
inline Vendor vendor_with_id(uint32_t id) {
  static const std::map<uint32_t, Vendor> kVendors{{0x1002, Vendor::Amd},      {0x13b5, Vendor::Arm},
                                                   {0x14e4, Vendor::Broadcom}, {0x8086, Vendor::Intel},
                                                   {0x10de, Vendor::Nvidia},   {0x5143, Vendor::Qualcomm}};
  const auto found = kVendors.find(id);
  return found == kVendors.end() ? Vendor::Other : found->second;
}

/// What a subgroup multiplies at once on tensor cores or cooperative matrices: `rows` by `depth` halves,
/// times `depth` by `columns`, summed in floats. Each side is 8 or 16.
struct MatrixUnit {
  int rows = 16;
  int columns = 16;
  int depth = 16;
  int subgroup_size = 32;
};

struct Traits {
  /// `vulkan`, `opencl` or `cuda`.
  std::string backend;
  std::string name;
  /// Changes whenever a cached binary or timing may no longer hold: driver, compiler, architecture.
  std::string driver;
  /// The file in shaders/ that defines the dialect for this API.
  std::string prelude;
  bool is_software = false;
  /// Only the host program's thread may call `submit`, so inference waits for Backend::pump.
  bool needs_pumping = false;
  Vendor vendor = Vendor::Other;
  /// Such as CUDA's multiprocessors. Zero where the API does not tell.
  int compute_units = 0;
  std::optional<MatrixUnit> matrices;
  Limits limits;
  /// Why the device cannot be opened. Empty if it can.
  std::string problem;
};

/// A device serves a kind that it lacks with the nearest that it has.
enum class Memory {
  /// Fastest for kernels. The host may have no access.
  Device,
  /// The host writes it, and a Copy takes it to Device memory.
  Pinned,
  /// The host writes it, and kernels read it in place.
  Mapped,
  /// Kernels write it in place, and the host reads it through its caches.
  Readback,
  /// Cached on both sides, and handed over by `map` and `unmap`.
  Managed,
};

/// How the GPU reaches the memory that the CPU writes.
enum class MemoryModel {
  /// Over PCIe.
  Discrete,
  /// One DRAM, but neither side caches pinned memory: Nano, TX1 and TX2.
  Incoherent,
  /// The CPU caches pinned memory, and the GPU does not: Xavier and Orin.
  IoCoherent,
  /// Both sides cache registered memory: Thor.
  Coherent,
};

enum class Access { Read, Write, ReadWrite };

class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual size_t size() const = 0;
  /// Gives the buffer to the host until `unmap`. Work that uses it must be complete, and none is submitted
  /// meanwhile. Null, with no `unmap` due, for Device or foreign memory that the host cannot reach.
  virtual std::byte* map(Access access) = 0;
  virtual void unmap() = 0;
  /// Whether, all the same, work may use it while it is mapped, as a decoder's reference frames stay.
  virtual bool is_coherent() const { return false; }
};

/// A two-dimensional image that kernels read. Each API's own interface wraps one.
class Texture {
 public:
  virtual ~Texture() = default;
};

/// How a program sees one binding. The texel kinds read a buffer through the texture cache.
enum class Slot { Buffer, FloatTexels, HalfTexels, Texture };

/// A kernel as its user asks for it. shaders/README.md describes the dialect.
struct KernelSpec {
  /// A file in shaders/.
  std::string file;
  /// Each becomes a #define.
  std::map<std::string, std::string> constants;
  std::vector<Slot> slots;
  std::array<int, 3> group_size{64, 1, 1};

  auto operator<=>(const KernelSpec&) const = default;
};

class Program {
 public:
  virtual ~Program() = default;
  /// What lets `build` skip the compiler next time.
  virtual std::vector<std::byte> binary() const = 0;
};

/// A range of a buffer, or a texture. The offset is a multiple of Limits::offset_alignment.
struct Binding {
  std::shared_ptr<Buffer> buffer;
  size_t offset = 0;
  size_t bytes = 0;
  std::shared_ptr<Texture> texture;
};

inline constexpr size_t kMaxParameterWords = 32;

struct Dispatch {
  std::shared_ptr<Program> program;
  /// One for each slot. Ranges that are written overlap no other.
  std::vector<Binding> bindings;
  /// The fields of the kernel's PARAMETERS, in order: at least one, and at most kMaxParameterWords.
  std::vector<uint32_t> parameters;
  std::array<uint32_t, 3> groups{1, 1, 1};
};

/// Copies `from.bytes` bytes. The offsets need no alignment.
struct Copy {
  Binding from;
  Binding to;
};

/// Adds the caller's own work, such as an image barrier or a render pass. It is given the VkCommandBuffer,
/// CUstream or cl_command_queue, and may be called at any time until the list is recorded again.
using NativeCommand = std::function<void(void* native)>;

using Command = std::variant<Dispatch, Copy, NativeCommand>;

enum class ListUse {
  /// Recorded once and submitted often, so recording may be slow. On CUDA it is one graph.
  Replayed,
  /// Recorded anew for each submission, as a frame kernel's is, so recording must be quick.
  Once,
  /// As Replayed, with timestamps. Needs Limits::timestamps.
  Timed,
};

/// The life of one command, counted from the call to `submit`.
struct CommandTimes {
  /// When the driver took it, when the driver handed it to the device, and when it ran.
  std::chrono::nanoseconds queued{0};
  std::chrono::nanoseconds submitted{0};
  std::chrono::nanoseconds started{0};
  std::chrono::nanoseconds ended{0};
};

/// Commands that run one after another, each seeing what earlier ones and earlier lists wrote. A list holds
/// what its commands name. It is not recorded, submitted again or destroyed while it runs.
class CommandList {
 public:
  virtual ~CommandList() = default;
  /// Replaces the commands.
  virtual void record(std::span<const Command> commands) = 0;
  /// Puts the commands in the host program's VkCommandBuffer, CUstream or cl_command_queue.
  virtual void play_into(void* native) = 0;
  /// One for each command of a Timed list, once its submission is complete.
  virtual std::vector<CommandTimes> times() = 0;
};

/// The completion of the last submission that signals it. A new fence is complete. Once it is complete, the
/// host sees what the submission wrote. Both calls throw if the device is lost, and a
/// wait throws if it hangs (see hang_watch.h).
class Fence {
 public:
  virtual ~Fence() = default;
  virtual bool is_done() = 0;
  /// Sleeps rather than spins.
  virtual void wait() = 0;
};

/// Submissions in one lane run in order. Where a device has two queues, frames never wait behind inference,
/// which has the lower priority.
enum class Lane { Frames, Inference };

struct Submission {
  Lane lane = Lane::Inference;
  std::span<CommandList* const> lists;
  /// The device waits for these first. The host does not.
  std::span<Fence* const> after;
  /// Required. Its last submission is waited for, if that is still running.
  Fence* signal = nullptr;
};

/// A device's own version of conv.kernel, such as one in OpenCL's wide vectors. It has the same constants,
/// bindings and parameters. The tuner takes it only once its result has matched the baseline's.
struct OwnConvolution {
  /// `slots` is filled in, and the shared constants are added.
  KernelSpec kernel;
  /// The block of the output that one work-group computes. A slice is four channels.
  int pixels_per_group = 0;
  int slices_per_group = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const Traits& traits() const = 0;
  /// Empty where the API does not tell.
  virtual std::optional<MemoryModel> memory_model() const { return std::nullopt; }
  /// The contents are undefined.
  virtual std::shared_ptr<Buffer> allocate(size_t bytes, Memory memory) = 0;
  /// Imports a DMA-BUF, leaving `fd` open. Null where the driver cannot, and the caller then maps it.
  virtual std::shared_ptr<Buffer> import_dmabuf(int /*fd*/, size_t /*bytes*/) { return nullptr; }

  /// `text` is whole: constants, prelude and kernel. Its entry point is `sinew_kernel` (`main` in GLSL).
  /// `binary` is empty, or is what Program::binary gave for the same text and Traits::driver.
  /// Throws with the compiler's log, if the driver refuses the binary, or if the work-group is too large.
  virtual std::shared_ptr<Program> build(const KernelSpec& spec, const std::string& text,
                                         std::span<const std::byte> binary) = 0;
  virtual std::vector<OwnConvolution> own_convolutions() const { return {}; }

  virtual std::unique_ptr<CommandList> create_list(ListUse use) = 0;
  virtual std::shared_ptr<Fence> create_fence() = 0;
  /// Returns without waiting for the work, and allocates no device memory.
  virtual void submit(const Submission& submission) = 0;
};

/// What a module, `sinew-BACKEND.so`, offers.
class Driver {
 public:
  virtual ~Driver() = default;
  /// Opens no device. Throws the reason if there is none.
  virtual std::vector<Traits> devices() = 0;
  /// One of `devices`, by position.
  virtual std::shared_ptr<Device> open(size_t index) = 0;
  /// Null if `shared` belongs to another API.
  virtual std::shared_ptr<Device> adopt(const std::shared_ptr<SharedDevice>& shared) = 0;
};

}  // namespace sinew::gpu

/// The one symbol that a module exports. The driver lives as long as the process.
extern "C" [[gnu::visibility("default")]] sinew::gpu::Driver* sinew_gpu_driver();
