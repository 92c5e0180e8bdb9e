#pragma once

#include "backends/cpu/simd/vector-inl.h"

// Kernels that only move floats.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

inline void spread(const Spread& job) {
  const Spread p = job;
  const float* in = p.in;
  float* out = p.out;
  for (size_t run = 0; run < p.runs; ++run, in += p.in_stride, out += p.out_stride) {
    if (p.repeats) {
      const Vector value = splat(*in);
      for (size_t i = 0; i < p.length; i += kLanes) store(value, out + i);
    } else {
      for (size_t i = 0; i < p.length; i += kLanes) store(load(in + i), out + i);
    }
  }
}

inline void copy(const Block& job) {
  const Block p = job;
  for (size_t row = 0; row < p.rows; ++row) {
    const float* in = p.in + row * p.in_stride;
    float* out = p.out + row * p.out_stride;
    for (size_t i = 0; i < p.columns; i += kLanes) store_up_to(p.columns - i, load(in + i), out + i);
  }
}

#if HWY_TARGET != HWY_SCALAR

/// Block b of the result is four floats from `base + offsets[4 * b]`.
template <typename Tag = FloatTag>
HWY_INLINE hn::Vec<Tag> load_blocks(const float* base, const size_t* offsets) {
  constexpr size_t kCount = hn::MaxLanes(Tag());
  if constexpr (kCount == 4) {
    return hn::LoadU(Tag(), base + offsets[0]);
  } else {
    using HalfTag = hn::Half<Tag>;
    return hn::Combine(Tag(), load_blocks<HalfTag>(base, offsets + kCount / 2),
                       load_blocks<HalfTag>(base, offsets));
  }
}

template <typename Tag = FloatTag>
HWY_INLINE void store_blocks(hn::Vec<Tag> value, float* base, const size_t* offsets) {
  constexpr size_t kCount = hn::MaxLanes(Tag());
  if constexpr (kCount == 4) {
    hn::StoreU(value, Tag(), base + offsets[0]);
  } else {
    using HalfTag = hn::Half<Tag>;
    store_blocks<HalfTag>(hn::LowerHalf(HalfTag(), value), base, offsets);
    store_blocks<HalfTag>(hn::UpperHalf(HalfTag(), value), base, offsets + kCount / 2);
  }
}

HWY_INLINE void transpose_blocks(Vector (&v)[4]) {
  const Vector low02 = hn::InterleaveLower(kFloats, v[0], v[2]);
  const Vector low13 = hn::InterleaveLower(kFloats, v[1], v[3]);
  const Vector high02 = hn::InterleaveUpper(kFloats, v[0], v[2]);
  const Vector high13 = hn::InterleaveUpper(kFloats, v[1], v[3]);
  v[0] = hn::InterleaveLower(kFloats, low02, low13);
  v[1] = hn::InterleaveUpper(kFloats, low02, low13);
  v[2] = hn::InterleaveLower(kFloats, high02, high13);
  v[3] = hn::InterleaveUpper(kFloats, high02, high13);
}

/// Lanes past the last row repeat it.
HWY_INLINE void find_rows(int first, int rows, size_t stride, size_t (&offsets)[kLanes]) {
  SINEW_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = std::min(first + lane, rows - 1) * stride;
}

/// From two or three rows of at least a vector. The last vector overlaps the one before.
HWY_INLINE void interleave(const float* in, size_t rows, size_t columns, float* out) {
  for (size_t next = 0; next < columns; next += kLanes) {
    const size_t i = std::min(next, columns - kLanes);
    if (rows == 2) {
      hn::StoreInterleaved2(load(in + i), load(in + columns + i), kFloats, out + 2 * i);
    } else {
      hn::StoreInterleaved3(load(in + i), load(in + columns + i), load(in + 2 * columns + i), kFloats,
                            out + 3 * i);
    }
  }
}

/// At least a vector of rows by at least four columns. The last tiles overlap those before.
HWY_INLINE void transpose_tiles(const float* in, size_t rows, size_t columns, float* out) {
  size_t offsets[kLanes];
  find_rows(0, kLanes, columns, offsets);
  for (size_t next_row = 0; next_row < rows; next_row += kLanes) {
    const size_t row = std::min(next_row, rows - kLanes);
    for (size_t next_column = 0; next_column < columns; next_column += 4) {
      const size_t column = std::min(next_column, columns - 4);
      Vector v[4];
      SINEW_UNROLL
      for (int i = 0; i < 4; ++i) v[i] = load_blocks(in + row * columns + column, offsets + i);
      transpose_blocks(v);
      SINEW_UNROLL
      for (int i = 0; i < 4; ++i) store(v[i], out + (column + i) * rows + row);
    }
  }
}

#endif

HWY_INLINE void transpose_matrix(const float* in, size_t rows, size_t columns, float* out) {
#if HWY_TARGET != HWY_SCALAR
  if ((rows == 2 || rows == 3) && columns >= kLanes) return interleave(in, rows, columns, out);
  if (rows >= kLanes && columns >= 4) return transpose_tiles(in, rows, columns, out);
#endif
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) out[column * rows + row] = in[row * columns + column];
  }
}

inline void transpose(const Reduction& job, float* out) {
  const Reduction p = job;
  const size_t size = p.length * p.inner;
  for (size_t i = 0; i < p.outer; ++i) transpose_matrix(p.in + i * size, p.length, p.inner, out + i * size);
}

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
