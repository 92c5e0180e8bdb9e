#include "backends/gpu/frames/memory_choice.h"

#include <limits>

#include "backends/gpu/context.h"
#include "backends/gpu/disk_cache.h"
#include "backends/gpu/frames/frame_kernels.h"

namespace sinew::gpu {
namespace {

// Another kind must beat the guess by more than the noise of timing, and by enough to matter.
constexpr double kMargin = 0.8;
constexpr double kLeastGainMs = 0.25;
constexpr int kChoosingRounds = 5;

/// The frames' way through one kind of memory.
class MemoryTrial {
 public:
  MemoryTrial(Backend& backend, const FrameJob& job, Memory memory)
      : bytes_(job.bytes), image_(job.image), downstream_(job.bytes) {
    const size_t size = round_up(bytes_, 4);
    if (memory == Memory::Device) pageable_.resize(bytes_);
    written_ = backend.allocate_buffer(size, memory == Memory::Device ? Memory::Pinned : memory);
    std::shared_ptr<Buffer> read = written_;
    if (memory == Memory::Device || memory == Memory::Pinned) {
      read = backend.allocate_buffer(size, Memory::Device);
      handover_.before.push_back(Copy{whole(written_), whole(read)});
    }
    for (DevicePlane& plane : image_.planes) {
      if (plane.stride > 0) plane.buffer = read;
    }
  }

  double run_ms(FrameKernels& kernels, const Tensor& tensor) {
    const auto [width, height] = std::pair<float, float>(image_.size.width, image_.size.height);
    const Affine stretch = Affine::scale(width / tensor.shape()[2], height / tensor.shape()[1]);
    const auto start = std::chrono::steady_clock::now();
    with_mapped(*written_, Access::Write, [&](std::byte* to) {
      std::memset(pageable_.empty() ? to : pageable_.data(), ++level_, bytes_);
      std::ranges::copy(pageable_, to);
    });
    kernels.convert(image_, {0, 0, width, height}, {&stretch, 1}, {}, tensor, handover_)->wait();
    // An encoder, a converter or a sink reads the frame next, which is slow where the CPU does not cache it.
    const auto read = [&](const std::byte* from) { std::memcpy(downstream_.data(), from, bytes_); };
    if (pageable_.empty()) {
      with_mapped(*written_, Access::Read, read);
    } else {
      read(pageable_.data());
    }
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  size_t bytes_;
  DeviceImage image_;
  std::vector<std::byte> downstream_;
  std::vector<std::byte> pageable_;
  std::shared_ptr<Buffer> written_;
  Handover handover_;
  uint8_t level_ = 0;
};

std::string key_of(const Traits& traits, const FrameJob& job) {
  const DeviceImage& image = job.image;
  return digest(
      concat(traits.backend, "\n", traits.name, "\n", traits.driver, "\n",
             join(std::array{static_cast<int>(image.format.model), image.format.bits, image.size.width,
                             image.size.height, job.tensor.width, job.tensor.height}),
             " ", job.bytes, " written and read"));
}

}  // namespace

Memory first_guess(const Device& device, ColorModel model) {
  const std::optional<MemoryModel> memory_model = device.memory_model();
  if (!memory_model) return Memory::Mapped;
  switch (*memory_model) {
    case MemoryModel::Discrete:
      return Memory::Pinned;
    case MemoryModel::Incoherent:
      return Memory::Managed;
    case MemoryModel::IoCoherent:
      return model == ColorModel::Bayer ? Memory::Pinned : Memory::Mapped;
    case MemoryModel::Coherent:
      break;
  }
  return Memory::Mapped;
}

std::array<double, kFrameMemoryKinds.size()> time_frame_memory(const std::shared_ptr<Backend>& backend,
                                                               const FrameJob& job, int rounds) {
  const TensorType type{DType::Float32, {1, job.tensor.height, job.tensor.width, 3}};
  const Tensor tensor(type, backend->allocate(type.bytes()));
  FrameKernels kernels(backend);
  std::vector<MemoryTrial> trials;
  for (const FrameMemoryKind& kind : kFrameMemoryKinds) trials.emplace_back(*backend, job, kind.memory);

  std::array<double, kFrameMemoryKinds.size()> least{};
  least.fill(std::numeric_limits<double>::infinity());
  // They take turns, so that a change in the machine's load or clocks falls on all alike.
  for (int round = 0; round < rounds; ++round) {
    for (size_t kind = 0; kind < least.size(); ++kind) {
      least[kind] = std::min(least[kind], trials[kind].run_ms(kernels, tensor));
    }
  }
  return least;
}

Memory choose_frame_memory(const std::shared_ptr<Backend>& backend, const FrameJob& job) {
  const Traits& traits = backend->device()->traits();
  const Memory guess = first_guess(*backend->device(), job.image.format.model);
  if (traits.is_software) return guess;

  const DiskCache cache("frame-memory");
  const std::string key = key_of(traits, job);
  const std::string remembered = cache.read(key);
  for (const FrameMemoryKind& kind : kFrameMemoryKinds) {
    if (remembered == kind.name) return kind.memory;
  }

  const auto times = time_frame_memory(backend, job, kChoosingRounds);
  const size_t guessed =
      std::ranges::find(kFrameMemoryKinds, guess, &FrameMemoryKind::memory) - kFrameMemoryKinds.begin();
  const size_t fastest = std::ranges::min_element(times) - times.begin();
  const bool is_clear = times[fastest] < std::min(kMargin * times[guessed], times[guessed] - kLeastGainMs);
  const FrameMemoryKind& chosen = kFrameMemoryKinds[is_clear ? fastest : guessed];
  cache.write(key, chosen.name);
  return chosen.memory;
}

}  // namespace sinew::gpu
