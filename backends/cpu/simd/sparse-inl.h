#pragma once

#include "backends/cpu/simd/movement-inl.h"

// A zero weight can be skipped only if the lanes are pixels, not channels. So a tile of pixels is
// transposed on the way in and on the way out, four channels at a time.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

#if HWY_TARGET == HWY_SCALAR
constexpr void (*multiply_sparse)(const SparseProduct&) = nullptr;
#else

/// From [row][depth] to [depth][width].
[[gnu::noinline]] inline void transpose_in(const float* in, size_t stride, int rows, int depth, float* tile,
                                           size_t width) {
  for (int first = 0; first < rows; first += kLanes) {
    size_t offsets[kLanes];
    find_rows(first, rows, stride, offsets);
    for (int k = 0; k < depth; k += 4) {
      Vector v[4];
      SINEW_UNROLL
      for (int i = 0; i < 4; ++i) v[i] = load_blocks(in + k, offsets + i);
      transpose_blocks(v);
      SINEW_UNROLL
      for (int i = 0; i < 4; ++i) store(v[i], tile + (k + i) * width + first);
    }
  }
}

[[gnu::noinline]] inline void transpose_out(const float* tile, size_t width, int rows, int columns,
                                            const Destination to) {
  for (int first = 0; first < rows; first += kLanes) {
    size_t offsets[kLanes], residual_offsets[kLanes];
    find_rows(first, rows, to.stride, offsets);
    find_rows(first, rows, to.residual_stride, residual_offsets);
    for (int column = 0; column < columns; column += 4) {
      Vector v[4];
      SINEW_UNROLL
      for (int i = 0; i < 4; ++i) v[i] = clamp(load(tile + (column + i) * width + first), to.bounds);
      transpose_blocks(v);
      SINEW_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (to.residual)
          v[i] = clamp(v[i] + load_blocks(to.residual + column, residual_offsets + i), to.after_residual);
        store_blocks(v[i], to.out + column, offsets + i);
      }
    }
  }
}

/// Adds one block of the depth to `columns` sums, which start from `bias` unless that is null.
template <int kVectors>
void accumulate_sparse(const SparseProduct& p, const uint32_t* starts, int columns, const float* bias,
                       const float* earlier, float* sums) {
  constexpr size_t kWidth = kVectors * kLanes;
  const float* const tile = p.scratch;
  const float* const weights = p.weights;
  const uint8_t* const places = p.places;
  for (int column = 0; column < columns; ++column) {
    Vector sum[kVectors];
    SINEW_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sum[v] = bias ? splat(bias[column]) : load(earlier + column * kWidth + v * kLanes);
    }
    for (size_t i = starts[column], end = starts[column + 1]; i < end; ++i) {
      const float* in = tile + places[i] * kWidth;
      const Vector weight = splat(weights[i]);
      SINEW_UNROLL
      for (int v = 0; v < kVectors; ++v) sum[v] = hn::MulAdd(weight, load(in + v * kLanes), sum[v]);
    }
    SINEW_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sum[v], sums + column * kWidth + v * kLanes);
  }
}

inline void multiply_sparse_tile(const SparseProduct& p, int first_row, int rows) {
  static constexpr std::array kByVectors{accumulate_sparse<1>, accumulate_sparse<2>, accumulate_sparse<3>,
                                         accumulate_sparse<4>, accumulate_sparse<5>, accumulate_sparse<6>,
                                         accumulate_sparse<7>, accumulate_sparse<8>};
  static_assert(kByVectors.size() == SparseProduct::kMaxVectors);
  constexpr int kBlock = SparseProduct::kBlockDepth;
  constexpr int kColumnsAtOnce = 16;
  const int vectors = (rows + kLanes - 1) / kLanes;
  const size_t width = vectors * kLanes;
  const auto accumulate = kByVectors[vectors - 1];
  float* const sums = p.scratch + kBlock * width;

  for (int k = 0; k < p.depth; k += kBlock) {
    transpose_in(p.in + first_row * p.in_stride + k, p.in_stride, rows, std::min(kBlock, p.depth - k),
                 p.scratch, width);
    const uint32_t* starts = p.starts + k / kBlock * p.starts_stride;
    if (k + kBlock < p.depth) {
      accumulate(p, starts, p.columns, k ? nullptr : p.bias, sums, sums);
      continue;
    }
    // The last block's sums leave a few columns at a time, through memory that is already in the cache.
    for (int column = 0; column < p.columns; column += kColumnsAtOnce) {
      const int columns = std::min(kColumnsAtOnce, p.columns - column);
      accumulate(p, starts + column, columns, k ? nullptr : p.bias + column, sums + column * width, sums);
      transpose_out(sums, width, rows, columns, p.to.at(first_row, column));
    }
  }
}

inline void multiply_sparse(const SparseProduct& p) {
  constexpr int kMostVectors = kLanes > 8 ? 4 : SparseProduct::kMaxVectors;
  const int vectors = (p.rows + kLanes - 1) / kLanes;
  const int tiles = (vectors + kMostVectors - 1) / kMostVectors;
  for (int tile = 0; tile < tiles; ++tile) {
    const int first = int64_t{vectors} * tile / tiles * kLanes;
    const int end = std::min<int>(p.rows, int64_t{vectors} * (tile + 1) / tiles * kLanes);
    multiply_sparse_tile(p, first, end - first);
  }
}

#endif

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
