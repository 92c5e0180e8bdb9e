#pragma once

#include "backends/cpu/simd/movement-inl.h"
#include "backends/cpu/simd/reduction-inl.h"

// The number formats of matrix products. A format says how floats are narrowed to it, how to load, broadcast
// and accumulate its words, and how a sum becomes floats.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

struct Fp32Format {
  using Sum = Vector;
  static constexpr DType kInput = DType::Float32;
  static constexpr int kWordBytes = 4;
  static constexpr int kSpareRegisters = HWY_NATIVE_FMA ? 1 : 2;
  static constexpr float kSpeed = 1;

  static HWY_INLINE Sum start(const float* bias) { return load(bias); }
  static HWY_INLINE Vector words(const std::byte* from) { return load(reinterpret_cast<const float*>(from)); }
  static HWY_INLINE Vector word(const std::byte* from) {
    return splat(*reinterpret_cast<const float*>(from));
  }
  static HWY_INLINE Sum accumulate(Vector input, Vector weights, Sum sum) {
    return hn::MulAdd(input, weights, sum);
  }
#if HWY_ARCH_ARM_A64
  template <int kLane>
  static HWY_INLINE Sum accumulate_lane(Vector inputs, Vector weights, Sum sum) {
    return Sum(vfmaq_laneq_f32(sum.raw, weights.raw, inputs.raw, kLane));
  }
#endif
  static HWY_INLINE Vector finish(Sum sum, const PanelProduct&, int /*row*/, int /*column*/) { return sum; }
  static constexpr decltype(MatrixKernels::narrow) narrow = nullptr;
  static constexpr decltype(MatrixKernels::narrow_to_fit) narrow_to_fit = nullptr;
};

/// Rows are short, so they are narrowed this many at a time.
inline constexpr int kRowsAtOnce = 4;

/// Calls `visit(floats, i, place in the row, keep)` for each vector of the rows `first + i`, as
/// `for_each_vector` does. Past the last row it repeats that one.
template <typename Visit>
HWY_INLINE void visit_rows(const Narrowing& n, int first, Visit visit) {
  size_t offsets[kRowsAtOnce];
  SINEW_UNROLL
  for (int i = 0; i < kRowsAtOnce; ++i) offsets[i] = std::min(first + i, n.rows - 1) * n.in_stride;
  size_t place = 0;
  for (const ptrdiff_t segment : n.segments) {
    const float* in = n.in + segment / ptrdiff_t{sizeof(float)};
    for_each_vector(n.length, [&](size_t k, auto keep) SINEW_INLINE_LAMBDA {
      SINEW_UNROLL
      for (int i = 0; i < kRowsAtOnce; ++i) visit(load(in + offsets[i] + k), i, place + k, keep);
    });
    place += n.length;
  }
}

#if HWY_TARGET != HWY_SCALAR

template <Fold kFold, typename Tag>
HWY_INLINE void fold_blocks(Tag tag, hn::Vec<Tag> blocks, float* out) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(blocks, tag, out);
  } else {
    const hn::Half<Tag> half;
    fold_blocks<kFold>(half, fold<kFold>(hn::LowerHalf(half, blocks), hn::UpperHalf(half, blocks)), out);
  }
}

/// Folds the lanes of each of four vectors, and stores the four results.
template <Fold kFold>
HWY_INLINE void fold_each(Vector (&vectors)[kRowsAtOnce], float* out) {
  transpose_blocks(vectors);
  fold_blocks<kFold>(
      FloatTag(), fold<kFold>(fold<kFold>(vectors[0], vectors[1]), fold<kFold>(vectors[2], vectors[3])), out);
}

/// What the integer formats share. Each adds its own `accumulate` and speed.
template <typename Input>
struct IntegerFormat {
  using Sum = IntVector;
  static constexpr DType kInput = dtype_of<Input>();
  static constexpr int kWordBytes = 4;
  static constexpr int kSpareRegisters = sizeof(Input);
  static constexpr bool kIsByte = sizeof(Input) == 1;

  static HWY_INLINE Sum start(const float*) { return hn::Zero(kInts); }
  static HWY_INLINE IntVector words(const std::byte* from) {
    return hn::LoadU(kInts, reinterpret_cast<const int32_t*>(from));
  }
  static HWY_INLINE IntVector word(const std::byte* from) {
    int32_t bits;
    std::memcpy(&bits, from, sizeof bits);
    return hn::Set(kInts, bits);
  }

  static HWY_INLINE Vector finish(Sum sum, const PanelProduct& p, int row, int column) {
    const Vector row_scale = splat(p.row_scales[row]);
    Vector value = hn::MulAdd(hn::ConvertTo(kFloats, sum), row_scale, load(p.bias + column));
    if (kIsByte && p.row_terms)
      value = hn::MulAdd(splat(p.row_terms[row]), load(p.column_terms + column), value);
    if (column == 0 && p.doubts) {
      const auto is_large = hn::Abs(value) > row_scale * splat(p.doubts->least_result);
      if (HWY_UNLIKELY(2 * static_cast<int>(hn::CountTrue(kFloats, is_large)) < std::min(p.columns, kLanes)))
        p.doubts->rows[p.doubts->count++] = row;
    }
    return value * load(p.column_scales + column);
  }

  /// Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  static HWY_INLINE IntVector nearest(Vector value, Vector scale, int offset) {
    constexpr float kShift = 0x1.8p23f;
    const IntVector shifted = hn::BitCast(kInts, hn::MulAdd(value, scale, splat(kShift)));
    return shifted - hn::Set(kInts, std::bit_cast<int32_t>(kShift) - offset);
  }

  /// Stores `integers(floats, i, place)` for the rows `first + i`.
  template <typename Integers>
  static HWY_INLINE void store_rows(const Narrowing& n, int first, Integers integers) {
    const hn::Rebind<Input, FloatTag> narrow_lanes;
    std::byte* const out = n.out + first * n.out_stride_bytes;
    visit_rows(n, first, [&](Vector x, int i, size_t place, auto) SINEW_INLINE_LAMBDA {
      hn::StoreU(hn::DemoteTo(narrow_lanes, integers(x, i, place)), narrow_lanes,
                 reinterpret_cast<Input*>(out + i * n.out_stride_bytes) + place);
    });
  }

  /// For each of the rows `first + i`, folds `term(floats, place)`, and a zero.
  template <Fold kFold, typename Term>
  static HWY_INLINE void fold_rows(const Narrowing& n, int first, float* out, Term term) {
    Vector totals[kRowsAtOnce] = {splat(0), splat(0), splat(0), splat(0)};
    visit_rows(n, first, [&](Vector x, int i, size_t place, auto keep) SINEW_INLINE_LAMBDA {
      totals[i] = fold<kFold>(totals[i], keep(term(x, place), splat(0)));
    });
    fold_each<kFold>(totals, out);
  }

  static void narrow(const Narrowing& job, float scale, int offset) {
    const Narrowing n = job;
    for (int first = 0; first < n.rows; first += kRowsAtOnce) {
      store_rows(n, first, [=](Vector x, int, size_t) { return nearest(x, splat(scale), offset); });
      std::fill_n(n.row_scales + first, kRowsAtOnce, 1.0f);
      if (!n.row_terms) continue;
      fold_rows<Fold::Sum>(n, first, n.row_terms + first, [=](Vector x, size_t) {
        return hn::ConvertTo(kFloats, nearest(x, splat(scale), 0));
      });
    }
  }

  /// Rows are measured a few at a time, so that they are still in the cache when they are narrowed.
  static void narrow_to_fit(const Narrowing& job, const float* gains) {
    constexpr int kLowest = kIsByte ? std::numeric_limits<Input>::min() : 0;
    constexpr int kMeasuredAtOnce = 16;
    // Keeps a row of zeros from a division by zero.
    constexpr float kLeastExtent = 1e-30f;
    const Narrowing n = job;
    const auto gained = [=](Vector x, size_t place) { return x * load(gains + place); };
    for (int first = 0; first < n.rows; first += kMeasuredAtOnce) {
      const int rows = std::min(kMeasuredAtOnce, n.rows - first);
      HWY_ALIGN float extents[kMeasuredAtOnce] = {}, lows[kMeasuredAtOnce] = {}, scales[kMeasuredAtOnce];
      for (int i = 0; i < rows; i += kRowsAtOnce) {
        if constexpr (kIsByte) {
          fold_rows<Fold::Min>(n, first + i, lows + i, gained);
          fold_rows<Fold::Max>(n, first + i, extents + i, gained);
        } else {
          fold_rows<Fold::Sum>(n, first + i, extents + i,
                               [=](Vector x, size_t place) { return gained(x, place) * gained(x, place); });
        }
      }
      for (int i = 0; i < kMeasuredAtOnce; i += kLanes) {
        const Vector extent = load(extents + i) - load(lows + i) + splat(kLeastExtent);
        const Vector step =
            kIsByte ? extent * splat(1.0f / 255) : hn::Sqrt(extent) * splat(1 / kFittedLength);
        store(step, n.row_scales + first + i);
        store(splat(1) / step, scales + i);
        if (kIsByte) store(hn::MulAdd(step, splat(-kLowest), load(lows + i)), n.row_terms + first + i);
      }
      for (int group = 0; group < rows; group += kRowsAtOnce) {
        store_rows(n, first + group, [&](Vector x, int i, size_t place) SINEW_INLINE_LAMBDA {
          const Vector shifted = kIsByte ? gained(x, place) - splat(lows[group + i]) : gained(x, place);
          return nearest(shifted, splat(scales[group + i]), kLowest);
        });
      }
    }
  }
};

#endif

#if HWY_ARCH_X86
/// Pairs of 16-bit products. The byte form of this instruction saturates, so it would be inexact.
struct Int16Format : IntegerFormat<int16_t> {
  // It takes a multiplication and an addition. Intel's AVX-512 cores have no third port for the addition.
  static constexpr float kSpeed = kLanes == 4 ? 1.9f : (kLanes == 8 ? 1.5f : 1);

  static HWY_INLINE Sum accumulate(IntVector input, IntVector weights, Sum sum) {
    const hn::Repartition<int16_t, IntTag> pairs;
    Sum unused = hn::Zero(kInts);
    return hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(pairs, input), hn::BitCast(pairs, weights), sum,
                                         unused);
  }
};
#endif

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
