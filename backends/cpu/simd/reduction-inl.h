#pragma once

#include "backends/cpu/simd/elementwise-inl.h"

// Kernels that fold an axis, and the normalisations that are built on them.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

template <Fold kFold>
constexpr float kFoldStart = kFold == Fold::Sum ? 0 : (kFold == Fold::Max ? Bounds{}.min : Bounds{}.max);

template <Fold kFold, typename Floats>
HWY_INLINE Floats fold(Floats a, Floats b) {
  return kFold == Fold::Sum ? a + b : (kFold == Fold::Max ? hn::Max(a, b) : hn::Min(a, b));
}

/// Folds `value_at(i)` for each vector of `length` floats, and gives the result in every lane.
template <Fold kFold, typename Function>
HWY_INLINE Vector fold_contiguous(size_t length, Function value_at) {
  const Vector start = splat(kFoldStart<kFold>);
  Vector result = start;
  for_each_vector(length, [&](size_t i, auto keep) SINEW_INLINE_LAMBDA {
    result = fold<kFold>(result, keep(value_at(i), start));
  });
  if (kFold == Fold::Sum) return hn::SumOfLanes(kFloats, result);
  return kFold == Fold::Max ? hn::MaxOfLanes(kFloats, result) : hn::MinOfLanes(kFloats, result);
}

template <Fold kFold>
void reduce_with(const Reduction& p, float scale, float* out) {
  for (size_t outer = 0; outer < p.outer; ++outer, out += p.inner) {
    const float* in = p.in + outer * p.length * p.inner;
    if (p.inner == 1) {
      *out = hn::GetLane(fold_contiguous<kFold>(p.length, [=](size_t i) { return load(in + i); })) * scale;
      continue;
    }
    for (size_t c = 0; c < p.inner; c += kLanes) {
      Vector result = load(in + c);
      for (size_t i = 1; i < p.length; ++i) result = fold<kFold>(result, load(in + i * p.inner + c));
      store_up_to(p.inner - c, result * splat(scale), out + c);
    }
  }
}

inline void reduce(const Reduction& p, Fold kind, float scale, float* out) {
  if (kind == Fold::Sum) return reduce_with<Fold::Sum>(p, scale, out);
  (kind == Fold::Max ? reduce_with<Fold::Max> : reduce_with<Fold::Min>)(p, scale, out);
}

inline void arg_max(const Reduction& p, int64_t* out) {
  for (size_t outer = 0; outer < p.outer; ++outer, out += p.inner) {
    const float* in = p.in + outer * p.length * p.inner;
    for (size_t c = 0; c < p.inner; c += kLanes) {
      Vector best = load(in + c);
      Vector best_index = splat(0);
      for (int i = 1; i < static_cast<int>(p.length); ++i) {
        const Vector value = load(in + i * p.inner + c);
        best_index = hn::IfThenElse(value > best, splat(i), best_index);
        best = hn::Max(value, best);
      }
      HWY_ALIGN float indices[kLanes];
      store(best_index, indices);
      std::copy_n(indices, std::min<size_t>(p.inner - c, kLanes), out + c);
    }
  }
}

inline void softmax_contiguous(const float* in, size_t length, float* out) {
  const Vector peak = fold_contiguous<Fold::Max>(length, [=](size_t i) { return load(in + i); });
  const Vector sum = fold_contiguous<Fold::Sum>(length, [=](size_t i) {
    const Vector power = decay_plus(peak - load(in + i), splat(0));
    store_up_to(length - i, power, out + i);
    return power;
  });
  const Vector scale = splat(1) / sum;
  generate(out, length, [=](size_t i) { return load(out + i) * scale; });
}

/// A softmax in each of `lanes` lanes.
inline void softmax_across(const float* in, size_t length, size_t stride, size_t lanes, float* out) {
  const size_t end = length * stride;
  Vector peak = load(in), sum = splat(0);
  for (size_t i = stride; i < end; i += stride) peak = hn::Max(peak, load(in + i));
  for (size_t i = 0; i < end; i += stride) {
    const Vector power = decay_plus(peak - load(in + i), splat(0));
    store_up_to(lanes, power, out + i);
    sum += power;
  }
  const Vector scale = splat(1) / sum;
  for (size_t i = 0; i < end; i += stride) store_up_to(lanes, load(out + i) * scale, out + i);
}

inline void softmax(const Reduction& p, float* out) {
  for (size_t at = 0; at < p.outer * p.length * p.inner; at += p.length * p.inner) {
    if (p.inner == 1) {
      softmax_contiguous(p.in + at, p.length, out + at);
      continue;
    }
    for (size_t c = 0; c < p.inner; c += kLanes)
      softmax_across(p.in + at + c, p.length, p.inner, p.inner - c, out + at + c);
  }
}

inline void standardise(const Standardising& job) {
  const Standardising p = job;
  const size_t length = p.rows.columns;
  const Vector share = splat(1.0f / length);
  for (size_t row = 0; row < p.rows.rows; ++row) {
    const float* in = p.rows.in + row * p.rows.in_stride;
    const Vector mean =
        p.centres ? fold_contiguous<Fold::Sum>(length, [=](size_t i) { return load(in + i); }) * share
                  : splat(0);
    const Vector squares = fold_contiguous<Fold::Sum>(length, [=](size_t i) {
      const Vector centred = load(in + i) - mean;
      return centred * centred;
    });
    const Vector factor = splat(1) / hn::Sqrt(hn::MulAdd(squares, share, splat(p.epsilon)));
    generate(p.rows.out + row * p.rows.out_stride, length, [=](size_t i) {
      return hn::MulAdd((load(in + i) - mean) * factor, load(p.scale + i),
                        p.bias ? load(p.bias + i) : splat(0));
    });
  }
}

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
