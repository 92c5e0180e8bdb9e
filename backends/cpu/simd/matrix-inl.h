#pragma once

#include "backends/cpu/simd/vector-inl.h"

// One register tile serves every number format. A format says how to load, broadcast and accumulate words,
// and how a sum becomes floats.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

struct Fp32Format {
  using Sum = Vector;
  static constexpr DType kInput = DType::Float32;
  static constexpr int kWordBytes = 4;
  static constexpr int kSpareRegisters = HWY_NATIVE_FMA ? 1 : 2;

  static HWY_INLINE Sum start(const float* bias) { return load(bias); }
  static HWY_INLINE Vector weights(const std::byte* from) {
    return load(reinterpret_cast<const float*>(from));
  }
  static HWY_INLINE Vector input(const std::byte* from) {
    return splat(*reinterpret_cast<const float*>(from));
  }
  static HWY_INLINE Sum accumulate(Vector input, Vector weights, Sum sum) {
    return hn::MulAdd(input, weights, sum);
  }
  static HWY_INLINE Vector finish(Sum sum, const PanelProduct&, int /*row*/, int /*column*/) { return sum; }
  static constexpr void (*narrow)(const Narrowing&) = nullptr;
};

/// What the integer formats share. Each adds its own `accumulate`.
template <typename Input>
struct IntegerFormat {
  using Sum = IntVector;
  static constexpr DType kInput = dtype_of<Input>();
  static constexpr int kWordBytes = 4;
  static constexpr int kSpareRegisters = sizeof(Input);

  static HWY_INLINE Sum start(const float*) { return hn::Zero(kInts); }
  static HWY_INLINE IntVector weights(const std::byte* from) {
    return hn::LoadU(kInts, reinterpret_cast<const int32_t*>(from));
  }
  static HWY_INLINE IntVector input(const std::byte* from) {
    int32_t word;
    std::memcpy(&word, from, sizeof word);
    return hn::Set(kInts, word);
  }

  static HWY_INLINE Vector finish(Sum sum, const PanelProduct& p, int row, int column) {
    const Vector value =
        hn::MulAdd(hn::ConvertTo(kFloats, sum), load(p.scale + column), load(p.bias + column));
    if (sizeof(Input) > 1 || !p.row_sums) return value;
    return hn::MulAdd(splat(p.row_sums[row]), load(p.row_sum_scale + column), value);
  }

  /// Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  static HWY_INLINE IntVector nearest(Vector value, Vector scale, int offset) {
    constexpr float kShift = 0x1.8p23f;
    const IntVector shifted = hn::BitCast(kInts, hn::MulAdd(value, scale, splat(kShift)));
    return shifted - hn::Set(kInts, std::bit_cast<int32_t>(kShift) - offset);
  }

  static void narrow(const Narrowing& job) {
    const Narrowing n = job;
    const hn::Rebind<Input, FloatTag> narrow_lanes;
    const Vector scale = splat(n.scale);
    for (int row = 0; row < n.rows; ++row) {
      const float* in = n.in + row * n.in_stride;
      auto* out = reinterpret_cast<Input*>(n.out + row * n.out_stride_bytes);
      for (int k = 0; k < n.depth; k += kLanes) {
        hn::StoreU(hn::DemoteTo(narrow_lanes, nearest(load(in + k), scale, n.offset)), narrow_lanes, out + k);
      }
      if (n.row_sums) n.row_sums[row] = sum_row(in, n.depth, scale);
    }
  }

  static HWY_INLINE float sum_row(const float* in, int depth, Vector scale) {
    IntVector sum = hn::Zero(kInts);
    for (int k = 0; k < depth; k += kLanes) {
      const auto inside = hn::FirstN(kInts, std::min(depth - k, kLanes));
      sum += hn::IfThenElseZero(inside, nearest(load(in + k), scale, 0));
    }
    return hn::GetLane(hn::SumOfLanes(kInts, sum));
  }
};

/// GCC keeps each integer sum twice, once for each lane type that the intrinsics give it, and then spills.
template <typename Sum>
HWY_INLINE Sum pinned(Sum sum) {
#if HWY_ARCH_X86
  if constexpr (std::is_same_v<Sum, IntVector>) asm("" : "+v"(sum.raw));
#endif
  return sum;
}

template <typename Format>
constexpr int kFormatLanes = kLanes * sizeof(float) / Format::kWordBytes;

inline constexpr int kMaxPanelVectors = kRegisters == 32 ? 4 : 3;
inline constexpr int kMaxTileRows = 6;

template <typename Format>
constexpr int tile_rows(int vectors) {
  // For Arm, GCC loads every row's input before it multiplies any.
  if (HWY_ARCH_ARM) return std::min(kMaxTileRows, (kRegisters - vectors) / (vectors + 1));
  return std::min(kMaxTileRows, (kRegisters - vectors - Format::kSpareRegisters) / vectors);
}

[[gnu::noinline]] inline void deliver_ragged(const float* sums, int rows, int width, int columns,
                                             const Destination& to) {
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; column += kLanes) {
      deliver(load(sums + row * width + column), to, row * to.stride + column, columns - column);
    }
  }
}

template <typename Format, int kRows, int kVectors>
struct Tile {
  static constexpr int kColumns = kVectors * kFormatLanes<Format>;
  static constexpr size_t kPanelRowBytes = kVectors * sizeof(Vector);
  typename Format::Sum sums[kRows][kVectors];

  // An implicit constructor would not be compiled for this target.
  HWY_INLINE Tile() {}

  HWY_INLINE void accumulate(const PanelProduct& p, int first_row, size_t prefetch_step) {
    SINEW_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = Format::start(p.bias + i % kVectors * kFormatLanes<Format>);
    }
    const size_t stride = p.in_stride_bytes;
    const std::byte* panel = p.weights;
    const std::byte* next_panel = panel + p.words * (kPanelRowBytes + first_row / kRows * prefetch_step);
    for (const ptrdiff_t segment : p.segments) {
      const std::byte* in = p.in + segment + first_row * stride;
      const std::byte* const end = in + p.words * Format::kWordBytes;
      if (prefetch_step) {
        for (; in != end; in += Format::kWordBytes, panel += kPanelRowBytes, next_panel += prefetch_step) {
          __builtin_prefetch(next_panel, 0, 2);
          add_word(in, stride, panel);
        }
      }
      for (; in != end; in += Format::kWordBytes, panel += kPanelRowBytes) add_word(in, stride, panel);
    }
  }

  HWY_INLINE void add_word(const std::byte* in, size_t stride, const std::byte* panel) {
    decltype(Format::weights(panel)) weights[kVectors];
    SINEW_UNROLL
    for (int v = 0; v < kVectors; ++v) weights[v] = Format::weights(panel + v * sizeof(Vector));
    SINEW_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto input = Format::input(in + row * stride);
      SINEW_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[row][v] = pinned(Format::accumulate(input, weights[v], sums[row][v]));
    }
  }

  /// Stores `adjust(floats, address)` for the whole tile.
  template <typename Adjust>
  HWY_INLINE void finish(const PanelProduct& p, int first_row, float* out, size_t stride, Adjust adjust) {
    SINEW_UNROLL
    for (int row = 0; row < kRows; ++row, out += stride) {
      conceal(out);
      SINEW_UNROLL
      for (int column = 0; column < kColumns; column += kLanes) {
        const Vector sum =
            Format::finish(sums[row][column / kFormatLanes<Format>], p, first_row + row, column);
        store(adjust(sum, out + column), out + column);
      }
    }
  }
};

template <typename Format, int kRows, int kVectors>
void multiply_tiles(const PanelProduct& p, int first_row, int end_row) {
  using Sums = Tile<Format, kRows, kVectors>;
  const Destination& to = p.to;
  // The tiles share the work of fetching the next panel, which would otherwise stall the first of its own.
  const size_t prefetch_step = p.prefetches ? (Sums::kPanelRowBytes * kRows - 1) / p.rows + 1 : 0;
  for (int top = first_row; top < end_row; top += kRows) {
    Sums tile;
    tile.accumulate(p, top, prefetch_step);
    float* const out = to.out + top * to.stride;
    if (HWY_UNLIKELY(p.columns != Sums::kColumns)) {
      HWY_ALIGN float sums[kRows * Sums::kColumns];
      tile.finish(p, top, sums, Sums::kColumns, [](Vector sum, float*) { return sum; });
      deliver_ragged(sums, kRows, Sums::kColumns, p.columns, to.at(top, 0));
    } else if (to.residual) {
      const uintptr_t distance =
          reinterpret_cast<uintptr_t>(to.residual) - reinterpret_cast<uintptr_t>(to.out);
      tile.finish(p, top, out, to.stride,
                  [=, bounds = to.bounds, after = to.after_residual](Vector sum, float* at) {
                    const Vector residual =
                        load(reinterpret_cast<float*>(reinterpret_cast<uintptr_t>(at) + distance));
                    return clamp(clamp(sum, bounds) + residual, after);
                  });
    } else {
      with_clamp(to.bounds, [&](auto clamped) SINEW_INLINE_LAMBDA {
        tile.finish(p, top, out, to.stride, [=](Vector sum, float*) { return clamped(sum); });
      });
    }
  }
}

/// Cuts the rows into tiles of nearly equal height, since a short tile cannot hide the latency of its sums.
template <typename Format, int kVectors, int... kRows>
void multiply_rows(const PanelProduct& p, std::integer_sequence<int, kRows...>) {
  static constexpr std::array kByHeight{multiply_tiles<Format, kRows + 1, kVectors>...};
  const int tiles = (p.rows + kByHeight.size() - 1) / kByHeight.size();
  const int height = p.rows / tiles;
  const int in_taller_tiles = p.rows % tiles * (height + 1);
  if (in_taller_tiles) kByHeight[height](p, 0, in_taller_tiles);
  kByHeight[height - 1](p, in_taller_tiles, p.rows);
}

template <typename Format, int kVectors = kMaxPanelVectors>
void multiply_panel(const PanelProduct& p) {
  if constexpr (kVectors > 1) {
    if (p.columns <= (kVectors - 1) * kFormatLanes<Format>) return multiply_panel<Format, kVectors - 1>(p);
  }
  multiply_rows<Format, kVectors>(p, std::make_integer_sequence<int, tile_rows<Format>(kVectors)>());
}

template <typename Format>
constexpr MatrixKernels kMatrixKernels{.input = Format::kInput,
                                       .word_bytes = Format::kWordBytes,
                                       .lanes = kFormatLanes<Format>,
                                       .panel_vectors = kMaxPanelVectors,
                                       .narrow = Format::narrow,
                                       .multiply = multiply_panel<Format>};

#if HWY_ARCH_X86
/// Pairs of 16-bit products. The byte form of this instruction saturates, so it would be inexact.
struct Int16Format : IntegerFormat<int16_t> {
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
