#pragma once

#include <bit>
#include <optional>
#include <stop_token>

#include "backends/gpu/device.h"

namespace sinew::gpu {

/// A device buffer that holds tensors, dense and row-major as on the host.
class DeviceStorage final : public Storage {
 public:
  DeviceStorage(Device& owner, std::shared_ptr<Buffer> buffer)
      : device(&owner), buffer(std::move(buffer)), written(owner.create_fence()) {}

  std::byte* host_address() override { return nullptr; }

  /// Only for telling devices apart.
  const Device* const device;
  const std::shared_ptr<Buffer> buffer;
  /// Whoever writes the buffer signals this, and an inference that reads it runs after it, with no wait on
  /// the host. The outputs of an inference are complete when `run` returns.
  const std::shared_ptr<Fence> written;
};

/// Null for a tensor on the host.
inline DeviceStorage* device_storage(const Tensor& tensor) {
  return dynamic_cast<DeviceStorage*>(tensor.storage().get());
}

/// Throws unless the tensor is on this device.
inline DeviceStorage& storage_of(const Tensor& tensor, const Device& device) {
  DeviceStorage* storage = device_storage(tensor);
  if (!storage || storage->device != &device)
    fail("a tensor of ", tensor.type(), " is not on ", device.traits().backend, " device ",
         device.traits().name);
  return *storage;
}

/// A float as it is, and anything else as an int.
template <typename T>
uint32_t parameter_word(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  } else {
    return static_cast<uint32_t>(number);
  }
}

/// The words of Dispatch::parameters.
template <typename... Numbers>
std::vector<uint32_t> parameter_words(Numbers... numbers) {
  return {parameter_word(numbers)...};
}

/// Totals since the back end was opened, beside BackendCounters.
struct Counters {
  /// Command lists that inference recorded, and the dispatches that it submitted.
  uint64_t recordings = 0;
  uint64_t dispatches = 0;
  /// Programs that were in no cache.
  uint64_t compilations = 0;
  /// Candidates that the tuner timed.
  uint64_t trials = 0;
  /// Host time from the start of each `run` until its first submission was made.
  std::chrono::nanoseconds submit_time{0};
};

struct TuneOptions {
  /// Zero means a full search.
  std::chrono::milliseconds budget{0};
  /// Called after each candidate.
  std::function<void(size_t done, size_t total)> progress;
  /// Ends the search early. What it has found is kept.
  std::stop_token stop;
};

class Executable : public sinew::Executable {
 public:
  /// The whole inference as one list, for CommandList::play_into. Every tensor is on the device. Throws if
  /// the plan leaves an operator to the CPU. Lists of one executable share its memory, so one runs at a time.
  /// Nobody could repeat such an inference after an overflow, so from now on the executable runs in floats.
  virtual std::unique_ptr<CommandList> record(std::span<const Tensor> inputs,
                                              std::span<const Tensor> outputs) = 0;
};

/// Any GPU back end. `prepare` gives a gpu::Executable, and `allocate` a DeviceStorage.
class Backend : public sinew::Backend {
 public:
  virtual const std::shared_ptr<Device>& device() const = 0;
  /// Builds the kernel, or finds it in memory or in the user's cache.
  virtual std::shared_ptr<Program> program(const KernelSpec& spec) = 0;
  /// As Device::allocate, and counted.
  virtual std::shared_ptr<Buffer> allocate_buffer(size_t bytes, Memory memory) = 0;
  /// Lets tensors live in any buffer of this device, such as a wrapped one of the host program's.
  virtual std::shared_ptr<DeviceStorage> storage_in(std::shared_ptr<Buffer> buffer) = 0;
  /// A copy on the device, or on the host. Each submits on the calling thread, waits, and is counted.
  virtual Tensor upload(const Tensor& tensor) = 0;
  virtual Tensor download(const Tensor& tensor) = 0;

  /// Replaces BackendOptions::slice_budget, from the next inference on.
  virtual void set_slice_budget(std::chrono::microseconds budget) = 0;
  /// Searches for the plan's fastest kernels and remembers them. Executables then switch to them.
  virtual void tune(const Plan& plan, const TuneOptions& options) = 0;
  /// For live video: a short search beside the inferences, once for each device and plan. It does nothing on
  /// a software driver or a queue that needs pumping.
  virtual void tune_in_background(std::shared_ptr<const Plan> plan) = 0;
  virtual Counters gpu_counters() const = 0;
};

/// What a back end also is, if another runtime runs its plans, and its tensors may be a GPU back end's.
class Guest {
 public:
  virtual ~Guest() = default;
  /// Null if its tensors are on the host.
  virtual std::shared_ptr<Backend> host() const = 0;
};

/// The GPU back end that has this one's tensors. Null for the CPU.
inline std::shared_ptr<Backend> as_gpu(const std::shared_ptr<sinew::Backend>& backend) {
  if (const auto* guest = dynamic_cast<const Guest*>(backend.get())) return guest->host();
  return std::dynamic_pointer_cast<Backend>(backend);
}

/// Auto is fp16 on a GPU, where halves save memory traffic, and fp32 on a software driver.
inline DeviceInfo describe(const Traits& traits, Precision precision) {
  if (precision == Precision::Auto) precision = traits.is_software ? Precision::Fp32 : Precision::Fp16;
  // A kernel in halves needs a fifth binding, to report an overflow.
  if (traits.limits.buffer_bindings < 5) precision = Precision::Fp32;
  return {traits.backend, traits.name, precision, traits.is_software};
}

/// With `limits`, the back end also keeps to those, as if the device were a smaller one.
std::shared_ptr<Backend> make_backend(std::shared_ptr<Device> device, const BackendOptions& options,
                                      const std::optional<Limits>& limits = {});

}  // namespace sinew::gpu
