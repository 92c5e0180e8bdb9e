#pragma once

#include <vector>

#include "backends/cpu/base/step.h"

namespace sinew::cpu {

/// Elementwise steps work through this many elements at a time, in buffers that stay in the cache.
inline constexpr int64_t kBlockFloats = 512;

/// A stored tensor, read as floats and broadcast to the shape of a node's output.
class Operand {
 public:
  /// Bytes are read only without broadcasting.
  Operand(const Kernels& kernels, const Graph& graph, ValueId value, const Shape& target);

  ValueId value() const { return value_; }
  /// Whether its buffer is filled once, by `prepare`, and so cannot be shared.
  bool keeps_buffer() const { return kind_ == Kind::Periodic; }
  size_t buffer_floats() const;

  void prepare(const Tensor& tensor, float* buffer) const;
  /// Elements `block` of the broadcast tensor, in the buffer or where they lie.
  const float* read(const Tensor& tensor, Range block, float* buffer) const;

 private:
  enum class Kind { Floats, Bytes, Periodic, Broadcast };

  struct Axis {
    int64_t side;
    int64_t stride;
  };

  void broadcast(const float* from, Range block, float* buffer) const;

  const Kernels& kernels_;
  ValueId value_;
  int64_t count_;
  int64_t target_count_;
  /// The innermost first, with neighbours merged.
  std::vector<Axis> axes_;
  Kind kind_;
};

}  // namespace sinew::cpu
