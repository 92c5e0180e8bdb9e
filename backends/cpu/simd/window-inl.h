#pragma once

#include "backends/cpu/simd/reduction-inl.h"

// Kernels whose lanes are channels: depthwise convolution, pools and resizing.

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

/// One pixel of any window. Several vectors of channels, from `packed` on, hide the latency of the sums.
template <int kVectors>
HWY_INLINE void depthwise_pixel(const DepthwiseRow& p, int x, const TapRange& taps, int packed) {
  const int last_vector = std::max(0, p.channels - kLanes);
  const auto channel = [&](int v) { return std::min(packed + v * kLanes, last_vector); };
  const float* weights = p.weights + packed / kLanes * p.weights_stride;
  Vector sums[kVectors];
  SINEW_UNROLL
  for (int v = 0; v < kVectors; ++v) sums[v] = load(p.bias + packed + v * kLanes);
  for (int row = 0; row < p.in_rows; ++row, weights += p.x.taps * kLanes) {
    for (int tap = taps.begin; tap < taps.end; ++tap) {
      const float* in = p.in[row] + (taps.origin + tap * p.x.dilation) * p.in_stride;
      SINEW_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[v] =
            hn::MulAdd(load(in + channel(v)), load(weights + v * p.weights_stride + tap * kLanes), sums[v]);
      }
    }
  }
  SINEW_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    store_up_to(p.channels - channel(v), clamp(sums[v], p.bounds), p.out + x * p.out_stride + channel(v));
  }
}

inline void depthwise_pixels(const DepthwiseRow& p) {
  constexpr int kAtOnce = 4;
  for (int x = 0; x < p.x.output; ++x) {
    const TapRange taps = taps_inside(p.x, x);
    int packed = 0;
    for (; packed + (kAtOnce - 1) * kLanes < p.channels; packed += kAtOnce * kLanes)
      depthwise_pixel<kAtOnce>(p, x, taps, packed);
    for (; packed < p.channels; packed += kLanes) depthwise_pixel<1>(p, x, taps, packed);
  }
}

/// Neighbouring outputs share each loaded input. Only the outer kTaps / 2 columns may lie in the padding.
template <int kTaps, int kStep, int kPixels>
void depthwise_tiles(const DepthwiseRow& p, int first_x, int end_x) {
  constexpr int kColumns = (kPixels - 1) * kStep + kTaps;
  const ptrdiff_t stride = p.in_stride, out_stride = p.out_stride;
  const int last_vector = std::max(0, p.channels - kLanes);
  const auto stored = hn::FirstN(kFloats, std::min(p.channels, kLanes));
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
          // Arm has the registers to keep every column's offset.
          if (!HWY_ARCH_ARM_A64) conceal(in);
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
        float* out = p.out + x * out_stride + c;
        SINEW_UNROLL
        for (int pixel = 0; pixel < kPixels; ++pixel, out += out_stride) {
          conceal(out);
          if constexpr (kHasMaskedStores) {
            hn::BlendedStore(clamped(sums[pixel]), stored, kFloats, out);
          } else {
            store(clamped(sums[pixel]), out);
          }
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
  const bool is_common = ((x.taps == 3 || x.taps == 5) && x.stride <= 2) || (x.taps == 7 && x.stride == 1);
  const bool has_tiles = is_common && x.dilation == 1 && std::max(x.pad_before, x.pad_after) <= x.taps / 2 &&
                         x.output >= kMinDepthwisePixels && p.in_rows > 0 &&
                         (kHasMaskedStores || p.channels >= kLanes);
  if (!has_tiles) return depthwise_pixels(p);
  if (x.taps == 7) return depthwise_row<7, 1>(p);
  if (x.taps == 3) return x.stride == 1 ? depthwise_row<3, 1>(p) : depthwise_row<3, 2>(p);
  return x.stride == 1 ? depthwise_row<5, 1>(p) : depthwise_row<5, 2>(p);
}

template <Fold kFold>
void pool_row(const PoolRow& p) {
  const size_t tap_step = p.x.dilation * p.in_stride + p.tap_stride;
  for (int x = 0; x < p.x.output; ++x) {
    const TapRange taps = taps_inside(p.x, x);
    for (int c = 0; c < p.channels; c += kLanes) {
      Vector result = splat(kFoldStart<kFold>);
      for (int row = 0; row < p.in_rows; ++row) {
        for (int tap = taps.begin; tap < taps.end; ++tap) {
          result = fold<kFold>(result, load(p.in[row] + (taps.origin * p.in_stride + tap * tap_step) + c));
        }
      }
      if (kFold == Fold::Sum && p.scales) result *= splat(p.scales[x] * p.scale);
      store_up_to(p.channels - c, result, p.out + x * p.out_stride + c);
    }
  }
}

inline void pool(const PoolRow& p, Fold kind) {
  (kind == Fold::Sum ? pool_row<Fold::Sum> : pool_row<Fold::Max>)(p);
}

HWY_INLINE Vector blend(Vector first, Vector second, Vector weight) {
  return hn::MulAdd(weight, second - first, first);
}

inline void resize(const ResizeRow& row) {
  const ResizeRow p = row;
  const Vector down = splat(p.lower_weight);
  for (int x = 0; x < p.width; ++x) {
    const size_t left = p.taps[x].first * p.in_stride;
    const size_t right = p.taps[x].second * p.in_stride;
    const Vector across = splat(p.taps[x].weight);
    // A copy keeps infinities, which blending would turn into NaN.
    const bool copies = p.lower_weight == 0 && p.taps[x].weight == 0;
    for (int c = 0; c < p.channels; c += kLanes) {
      Vector value = load(p.upper + left + c);
      if (!copies) {
        value = blend(blend(value, load(p.upper + right + c), across),
                      blend(load(p.lower + left + c), load(p.lower + right + c), across), down);
      }
      deliver(value, p.to, x, c, p.channels - c);
    }
  }
}

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
