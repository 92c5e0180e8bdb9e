#pragma once

#include "backends/cpu/simd/vector-inl.h"

// Kernels whose lanes are channels: depthwise convolution, pools, resizing and reductions.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

struct TapRange {
  int begin;
  int end;
  /// The input position of tap 0.
  ptrdiff_t origin;
};

HWY_INLINE TapRange taps_inside(const WindowAxis& axis, int output) {
  TapRange taps{0, axis.taps, ptrdiff_t{output} * axis.stride - axis.pad_before};
  while (taps.begin < taps.end && taps.origin + ptrdiff_t{taps.begin} * axis.dilation < 0) ++taps.begin;
  while (taps.end > taps.begin && taps.origin + ptrdiff_t{taps.end - 1} * axis.dilation >= axis.input) {
    --taps.end;
  }
  return taps;
}

/// Any window, one pixel at a time.
inline void depthwise_pixels(const DepthwiseRow& p) {
  const int last_vector = std::max(0, p.channels - kLanes);
  for (int x = 0; x < p.x.output; ++x) {
    const TapRange taps = taps_inside(p.x, x);
    for (int packed = 0; packed < p.channels; packed += kLanes) {
      const int c = std::min(packed, last_vector);
      const float* weights = p.weights + packed / kLanes * p.weights_stride;
      Vector sum = load(p.bias + packed);
      for (int row = 0; row < p.in_rows; ++row, weights += p.x.taps * kLanes) {
        for (int tap = taps.begin; tap < taps.end; ++tap) {
          const float* in = p.in[row] + (taps.origin + tap * p.x.dilation) * p.stride + c;
          sum = hn::MulAdd(load(in), load(weights + tap * kLanes), sum);
        }
      }
      store_up_to(p.channels - c, clamp(sum, p.bounds), p.out + x * p.stride + c);
    }
  }
}

/// Neighbouring outputs share each loaded input. Only the outer kTaps / 2 columns may lie in the padding.
template <int kTaps, int kStep, int kPixels>
void depthwise_tiles(const DepthwiseRow& p, int first_x, int end_x) {
  constexpr int kColumns = (kPixels - 1) * kStep + kTaps;
  const ptrdiff_t stride = p.stride;
  const int last_vector = p.channels - kLanes;
  for (int x = first_x; x < end_x; x += kPixels) {
    const int left = x * kStep - p.x.pad_before;
    const int right = p.x.input - left;
    const float* vector_weights = p.weights;
    for (int packed = 0; packed < p.channels; packed += kLanes, vector_weights += p.weights_stride) {
      const int c = std::min(packed, last_vector);
      Vector sums[kPixels];
      SINEW_UNROLL
      for (Vector& sum : sums) sum = load(p.bias + packed);
      const float* row_weights = vector_weights;
      const float* const* row = p.in;
      const float* const* const rows_end = row + p.in_rows;
      do {
        Vector weights[kTaps];
        SINEW_UNROLL
        for (int tap = 0; tap < kTaps; ++tap) weights[tap] = load(row_weights + tap * kLanes);
        const float* in = *row + (left * stride + c);
        SINEW_UNROLL
        for (int column = 0; column < kColumns; ++column, in += stride) {
          conceal(in);
          if (column < kTaps / 2 && column < -left) continue;
          if (column >= kColumns - kTaps / 2 && column >= right) continue;
          const Vector value = load(in);
          SINEW_UNROLL
          for (int tap = column % kStep; tap < kTaps; tap += kStep) {
            const int pixel = (column - tap) / kStep;
            if (pixel >= 0 && pixel < kPixels) sums[pixel] = hn::MulAdd(value, weights[tap], sums[pixel]);
          }
        }
        row_weights += kTaps * kLanes;
      } while (++row != rows_end);
      with_clamp(p.bounds, [&](auto clamped) SINEW_INLINE_LAMBDA {
        float* out = p.out + x * stride + c;
        SINEW_UNROLL
        for (int pixel = 0; pixel < kPixels; ++pixel, out += stride) {
          conceal(out);
          store(clamped(sums[pixel]), out);
        }
      });
    }
  }
}

inline constexpr int kMinDepthwisePixels = 4;

template <int kTaps, int kStep>
void depthwise_row(const DepthwiseRow& p) {
  static constexpr std::array kByWidth{depthwise_tiles<kTaps, kStep, 4>, depthwise_tiles<kTaps, kStep, 5>,
                                       depthwise_tiles<kTaps, kStep, 6>, depthwise_tiles<kTaps, kStep, 7>,
                                       depthwise_tiles<kTaps, kStep, 8>};
  const int tiles = (p.x.output + 7) / 8;
  const int width = p.x.output / tiles;
  const int in_wider_tiles = p.x.output % tiles * (width + 1);
  if (in_wider_tiles) kByWidth[width + 1 - kMinDepthwisePixels](p, 0, in_wider_tiles);
  kByWidth[width - kMinDepthwisePixels](p, in_wider_tiles, p.x.output);
}

inline void depthwise(const DepthwiseRow& p) {
  const WindowAxis& x = p.x;
  const bool has_tiles = (x.taps == 3 || x.taps == 5) && x.stride <= 2 && x.dilation == 1 &&
                         std::max(x.pad_before, x.pad_after) <= x.taps / 2 &&
                         x.output >= kMinDepthwisePixels && p.in_rows > 0 && p.channels >= kLanes;
  if (!has_tiles) return depthwise_pixels(p);
  if (x.taps == 3) return x.stride == 1 ? depthwise_row<3, 1>(p) : depthwise_row<3, 2>(p);
  return x.stride == 1 ? depthwise_row<5, 1>(p) : depthwise_row<5, 2>(p);
}

template <Fold kFold>
constexpr float kFoldStart = kFold == Fold::Sum ? 0 : (kFold == Fold::Max ? Bounds{}.min : Bounds{}.max);

template <Fold kFold>
HWY_INLINE Vector fold(Vector a, Vector b) {
  return kFold == Fold::Sum ? a + b : (kFold == Fold::Max ? hn::Max(a, b) : hn::Min(a, b));
}

template <Fold kFold>
void pool_row(const WindowRow& p, const float* scales, float scale) {
  for (int x = 0; x < p.x.output; ++x) {
    const TapRange taps = taps_inside(p.x, x);
    for (int c = 0; c < p.channels; c += kLanes) {
      Vector result = splat(kFoldStart<kFold>);
      for (int row = 0; row < p.in_rows; ++row) {
        for (int tap = taps.begin; tap < taps.end; ++tap) {
          result = fold<kFold>(result, load(p.in[row] + (taps.origin + tap * p.x.dilation) * p.stride + c));
        }
      }
      if (kFold == Fold::Sum) result *= splat(scales[x] * scale);
      store_up_to(p.channels - c, result, p.out + x * p.stride + c);
    }
  }
}

inline void pool(const WindowRow& p, Fold kind, const float* scales, float scale) {
  (kind == Fold::Sum ? pool_row<Fold::Sum> : pool_row<Fold::Max>)(p, scales, scale);
}

HWY_INLINE Vector blend(Vector first, Vector second, Vector weight) {
  return hn::MulAdd(weight, second - first, first);
}

inline void resize(const ResizeRow& row) {
  const ResizeRow p = row;
  const Vector down = splat(p.lower_weight);
  for (int x = 0; x < p.width; ++x) {
    const size_t left = p.taps[x].first * p.to.stride;
    const size_t right = p.taps[x].second * p.to.stride;
    const Vector across = splat(p.taps[x].weight);
    // A copy keeps infinities, which blending would turn into NaN.
    const bool copies = p.lower_weight == 0 && p.taps[x].weight == 0;
    for (int c = 0; c < p.channels; c += kLanes) {
      Vector value = load(p.upper + left + c);
      if (!copies) {
        value = blend(blend(value, load(p.upper + right + c), across),
                      blend(load(p.lower + left + c), load(p.lower + right + c), across), down);
      }
      deliver(value, p.to, x * p.to.stride + c, p.channels - c);
    }
  }
}

template <Fold kFold>
HWY_INLINE Vector fold_contiguous(const float* in, size_t length) {
  const Vector start = splat(kFoldStart<kFold>);
  Vector result = start;
  for (size_t i = 0; i < length; i += kLanes) {
    const auto inside = hn::FirstN(kFloats, std::min<size_t>(length - i, kLanes));
    result = fold<kFold>(result, hn::IfThenElse(inside, load(in + i), start));
  }
  if (kFold == Fold::Sum) return hn::SumOfLanes(kFloats, result);
  return kFold == Fold::Max ? hn::MaxOfLanes(kFloats, result) : hn::MinOfLanes(kFloats, result);
}

template <Fold kFold>
void reduce_with(const Reduction& p, float scale, float* out) {
  for (size_t outer = 0; outer < p.outer; ++outer, out += p.inner) {
    const float* in = p.in + outer * p.length * p.inner;
    if (p.inner == 1) {
      *out = hn::GetLane(fold_contiguous<kFold>(in, p.length)) * scale;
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

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
