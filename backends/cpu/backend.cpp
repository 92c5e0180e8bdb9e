#include "backends/cpu/backend.h"

#include "backends/cpu/cgroup.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/processor.h"

namespace sinew::cpu {
namespace {

constexpr int kMostThreads = 256;
// These networks are too small to keep more busy.
constexpr int kMostDefaultThreads = 8;

std::shared_ptr<ThreadPool> start_threads(int wanted) {
  if (wanted < 0 || wanted > kMostThreads)
    fail(ErrorKind::Settings, "threads must be from 0 to ", kMostThreads, ", not ", wanted);
  const BigCores big = choose_big_cores(allowed_cores());
  // More threads than a quota pays for would use it up early, and the whole process would then be paused.
  const int threads =
      wanted ? wanted : std::min({big.count, cgroup_cores().value_or(big.count), kMostDefaultThreads});
  // Asking for more threads than there are big cores is asking for the little ones too.
  return std::make_shared<ThreadPool>(threads, threads <= std::ssize(big.ids) ? big.ids : std::vector<int>());
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(const BackendOptions& options, const InstructionSet& instructions)
      : instructions_(instructions),
        precision_(options.precision),
        device_(concat(processor_name(), " (", instructions.name, ")")),
        pool_(start_threads(options.threads)) {
    // Without dot products of bytes, they would be no faster and only less accurate.
    if (precision_ == Precision::Int8 && !instructions.int8) precision_ = Precision::Auto;
    if (precision_ == Precision::Fp16 && !instructions.fp16) {
      fail(ErrorKind::Settings, device_,
           " has no fp16 arithmetic, which needs Armv8.2. Use precision auto or fp32");
    }
  }

  DeviceInfo info() const override { return {"cpu", device_, precision_}; }

  std::unique_ptr<Executable> prepare(std::shared_ptr<const Plan> plan) override try {
    weights_.forget_unused();
    return make_executable(target(), pool_, *plan);
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Device, "out of memory while preparing the model for ", device_);
  }

  /// Threads then share out whole images, and each layer's weights are fetched once for all.
  bool prefers_batches() const override { return true; }

 private:
  Target target() {
    const InstructionSet& set = instructions_;
    const bool may_round = precision_ != Precision::Fp32;
    std::vector<const MatrixKernels*> fitted;
    if (may_round && set.int16) fitted.push_back(set.int16);
    if (precision_ == Precision::Int8) fitted.push_back(set.int8);
    return {.kernels = *set.kernels,
            .floats = precision_ == Precision::Fp16 ? *set.fp16 : set.kernels->fp32,
            .quantised = set.int8 ? set.int8 : set.int16,
            .fitted = std::move(fitted),
            .may_transform = may_round,
            .threads = pool_->threads(),
            .weights = weights_};
  }

  InstructionSet instructions_;
  Precision precision_;
  std::string device_;
  std::shared_ptr<ThreadPool> pool_;
  WeightCache weights_;
};

}  // namespace

std::shared_ptr<Backend> open_backend(const BackendOptions& options) {
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  if (sets.empty())
    fail(ErrorKind::Device, processor_name(),
         " has none of the instruction sets that Sinew was built for. The least is SSSE3");
  return open_backend(options, sets.front());
}

std::shared_ptr<Backend> open_backend(const BackendOptions& options, const InstructionSet& instructions) {
  return std::make_shared<CpuBackend>(options, instructions);
}

}  // namespace sinew::cpu
