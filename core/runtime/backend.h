#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/compile/plan.h"

namespace sinew {

enum class Precision { Auto, Fp32, Fp16, Int8 };

constexpr const char* name_of(Precision precision) {
  constexpr std::array kNames{"auto", "fp32", "fp16", "int8"};
  return kNames[static_cast<size_t>(precision)];
}

/// A device that the host program already has open. Each GPU back end derives its own.
class SharedDevice {
 public:
  virtual ~SharedDevice() = default;
};

struct BackendOptions {
  /// `auto`, `cpu`, `vulkan`, `opencl`, `cuda` or `onnxruntime`.
  std::string name = "auto";
  /// Zero means one for each big core.
  int threads = 0;
  Precision precision = Precision::Auto;
  /// The longest that one submission should hold a GPU. Zero means no limit.
  std::chrono::microseconds slice_budget{0};
  std::shared_ptr<SharedDevice> shared_device;
  /// ONNX Runtime's execution provider, with its options.
  std::string provider;
};

struct DeviceInfo {
  std::string backend;
  std::string device;
  /// Auto only where the arithmetic is chosen layer by layer.
  Precision precision = Precision::Fp32;
  /// A GPU API that runs on the CPU, such as lavapipe or PoCL.
  bool is_software = false;
};

/// Totals since the back end was opened.
struct BackendCounters {
  uint64_t allocations = 0;
  uint64_t uploads = 0;
  uint64_t readbacks = 0;
  uint64_t submissions = 0;
};

struct StepTime {
  std::string name;
  std::string kernel;
  int64_t multiply_adds = 0;
  double running_ms = 0;
  /// On a GPU: how long the step waited in the driver, then in the device, and when in the run it began.
  double queued_ms = 0;
  double submitted_ms = 0;
  double start_ms = 0;
};

struct ExecutableInfo {
  size_t arena_bytes = 0;
  size_t weight_bytes = 0;
  /// Kernel calls or GPU dispatches for one inference.
  int steps = 0;
  /// The operators that a GPU back end leaves to the CPU.
  std::vector<std::string> left_to_cpu;
};

/// A plan made ready for one device. One thread uses it at a time.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Returns when all outputs are written, having allocated nothing. The tensors match the plan's inputs
  /// and outputs by position and type. Each is on the host or comes from this back end's `allocate`.
  virtual void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) = 0;
  /// As `run`, with each step timed.
  virtual std::vector<StepTime> profile(std::span<const Tensor> inputs, std::span<const Tensor> outputs) = 0;
  virtual ExecutableInfo info() const = 0;
};

/// One open device. Any thread may call it, and its executables and tensors may outlive it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DeviceInfo info() const = 0;
  /// Executables share packed weights, by the keys of their constants.
  virtual std::unique_ptr<Executable> prepare(std::shared_ptr<const Plan> plan) = 0;
  /// Memory where this device reads and writes tensors without a copy.
  virtual std::shared_ptr<Storage> allocate(size_t bytes) { return allocate_host(bytes); }
  /// Whether several inputs are better run as one batched plan than one after another.
  virtual bool prefers_batches() const { return false; }
  virtual BackendCounters counters() const { return {}; }

  /// On a queue that only the host program's thread may submit to, `run` waits for that thread to call
  /// `pump`, which submits at most one slice and never waits.
  virtual bool needs_pumping() const { return false; }
  virtual void pump() {}
};

}  // namespace sinew
