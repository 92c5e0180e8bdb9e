#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/base/weight_cache.h"
#include "backends/cpu/simd/instruction_set.h"
#include "core/ops/graph.h"

namespace sinew::cpu {

/// What steps are made for.
struct Target {
  const Kernels& kernels;
  /// For products of floats: fp32, or fp16 where that was chosen.
  const MatrixKernels& floats;
  /// For products of values that the model has quantised. Null computes them as floats.
  const MatrixKernels* quantised;
  /// The integer formats to which floats may be rounded, where that is faster.
  std::vector<const MatrixKernels*> fitted;
  /// Whether Winograd's convolution, which loses a few of the last bits, may be used.
  bool may_transform;
  int threads;
  WeightCache& weights;
};

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// One of several equal parts of some work.
struct Share {
  int index = 0;
  int count = 1;

  Range of(int64_t total) const { return {total * index / count, total * (index + 1) / count}; }
};

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

/// How many threads are worth using for this many multiply-adds or their like, in at most `pieces` parts.
inline int tasks_for(int64_t work, int64_t pieces, int threads) {
  constexpr int64_t kLeastWorkPerTask = 50'000;
  return std::max<int64_t>(1, std::min<int64_t>({threads, pieces, work / kLeastWorkPerTask}));
}

/// Whether the kernels can take it: they count in ints, and expect something to do.
inline bool holds_floats(const Value& value) {
  const int64_t count = value.type.shape.count();
  return value.type.dtype == DType::Float32 && count > 0 && count < 1 << 29;
}

/// The tensors of one inference, indexed by ValueId.
using Values = std::span<const Tensor>;

/// The work between two meetings of the threads. Its tasks write to different places, and no sum depends
/// on how many there are.
class Step {
 public:
  virtual ~Step() = default;
  virtual void run(Values values, Share task, std::byte* scratch) = 0;

  std::string name;
  std::string kernel;
  int64_t multiply_adds = 0;
  /// Constants here are loaded as they are. Those that the step has packed count in `weight_bytes`.
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
  size_t weight_bytes = 0;
  int tasks = 1;
  /// For each task.
  size_t scratch_bytes = 0;
};

}  // namespace sinew::cpu
