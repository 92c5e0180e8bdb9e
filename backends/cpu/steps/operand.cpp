#include "backends/cpu/steps/operand.h"

#include <algorithm>

namespace sinew::cpu {

Operand::Operand(const Kernels& kernels, const Graph& graph, ValueId value, const Shape& target)
    : kernels_(kernels),
      value_(value),
      count_(graph.values[value].type.shape.count()),
      target_count_(target.count()) {
  const TensorType& type = graph.values[value].type;
  int64_t stride = 1;
  for (int back = 1; back <= target.rank(); ++back) {
    const int64_t side = target[target.rank() - back];
    const bool repeats = back > type.shape.rank() || type.shape[type.shape.rank() - back] == 1;
    if (side == 1) continue;
    if (axes_.empty() || repeats != (axes_.back().stride == 0)) axes_.push_back({1, repeats ? 0 : stride});
    axes_.back().side *= side;
    if (!repeats) stride *= side;
  }
  if (count_ == target_count_) {
    kind_ = type.dtype == DType::Float32 ? Kind::Floats : Kind::Bytes;
  } else {
    const bool is_periodic = count_ == 1 || (axes_.size() == 2 && axes_[0].stride == 1);
    kind_ = is_periodic && count_ <= kBlockFloats ? Kind::Periodic : Kind::Broadcast;
  }
}

size_t Operand::buffer_floats() const { return kBlockFloats + (kind_ == Kind::Periodic ? 2 * count_ : 0); }

void Operand::prepare(const Tensor& tensor, float* buffer) const {
  if (kind_ != Kind::Periodic) return;
  const size_t period = count_;
  const size_t wanted = std::min(kBlockFloats, target_count_) + period;
  Spread spread{.in = tensor.data<float>(), .runs = 1, .length = wanted, .repeats = true, .out = buffer};
  if (period > 1)
    spread = {spread.in, 0, static_cast<size_t>(divide_up(wanted, period)), period, false, buffer, period};
  kernels_.spread(spread);
}

const float* Operand::read(const Tensor& tensor, Range block, float* buffer) const {
  switch (kind_) {
    case Kind::Floats:
      return tensor.data<float>() + block.begin;
    case Kind::Periodic:
      return buffer + (count_ > 1 ? block.begin % count_ : 0);
    case Kind::Bytes:
      kernels_.widen_bytes(tensor.data<uint8_t>() + block.begin, tensor.dtype() == DType::Int8, buffer,
                           block.size());
      break;
    case Kind::Broadcast:
      broadcast(tensor.data<float>(), block, buffer);
      break;
  }
  return buffer;
}

void Operand::broadcast(const float* from, Range block, float* buffer) const {
  const Axis inner = axes_[0], next = axes_[1];
  for (int64_t at = block.begin; at < block.end;) {
    const int64_t in_run = at % inner.side;
    const int64_t run = at / inner.side % next.side;
    int64_t offset = in_run * inner.stride + run * next.stride;
    int64_t rest = at / inner.side / next.side;
    for (size_t axis = 2; axis < axes_.size(); rest /= axes_[axis++].side) {
      offset += rest % axes_[axis].side * axes_[axis].stride;
    }
    const size_t length = std::min(inner.side - in_run, block.end - at);
    const size_t runs = in_run ? 1 : std::clamp<int64_t>((block.end - at) / inner.side, 1, next.side - run);
    kernels_.spread({from + offset, static_cast<size_t>(next.stride), runs, length, inner.stride == 0,
                     buffer + (at - block.begin), length});
    at += runs * length;
  }
}

}  // namespace sinew::cpu
