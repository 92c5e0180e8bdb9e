#pragma once

#include "backends/cpu/simd/formats-inl.h"

// One register tile serves every number format.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

/// GCC keeps each integer sum twice, once for each lane type that the intrinsics give it, and then spills.
template <typename Sum>
HWY_INLINE Sum pinned(Sum sum) {
#if HWY_ARCH_X86
  if constexpr (std::is_same_v<Sum, IntVector>) asm("" : "+v"(sum.raw));
#endif
  return sum;
}

template <typename Format>
constexpr int kFormatLanes = sizeof(typename Format::Sum) / std::min(Format::kWordBytes, 4);

/// The format multiplies two rows at a time, in a loop of its own.
template <typename Format>
constexpr bool kMultipliesPairs = Format::kWordBytes == 8;

// Arm has as many registers as AVX-512, but needs one for each row too, and GCC spills with four vectors.
inline constexpr int kMaxPanelVectors = kLanes == 16 ? 4 : 3;
inline constexpr int kMaxTileRows = 6;

template <typename Format>
constexpr int tile_rows(int vectors) {
  return std::min(kMaxTileRows, (kRegisters - vectors - Format::kSpareRegisters) / vectors);
}

[[gnu::noinline]] inline void deliver_ragged(const float* sums, int rows, int width, int columns,
                                             const Destination& destination, int top) {
  const Destination to = destination;
  const int whole = columns / kLanes * kLanes;
  for (int row = top; row < top + rows; ++row, sums += width) {
    for (int column = 0; column < whole; column += kLanes)
      deliver(load(sums + column), to, row, column, kLanes);
    if (whole < columns) deliver(load(sums + whole), to, row, whole, columns - whole);
  }
}

/// The tiles share the work of fetching the next panel, which would otherwise stall the first of its own.
struct Prefetcher {
  const std::byte* next;
  /// For each word that a tile adds, or zero.
  size_t step;
};

template <typename Format, int kRows, int kVectors>
struct Tile {
  static constexpr int kColumns = kVectors * kFormatLanes<Format>;
  static constexpr size_t kPanelRowBytes = kColumns * Format::kWordBytes;
  // In narrow vectors, integers need so many instructions that those of the loop itself would hold them up.
  static constexpr int kWordsAtOnce =
      HWY_ARCH_ARM_A64 ? 4 : (Format::kInput == DType::Int16 && kLanes < 16 ? 2 : 1);
  using Sum = typename Format::Sum;
  using Words = decltype(Format::words(nullptr));
  Sum sums[kRows][kVectors];

  // An implicit constructor would not be compiled for this target.
  HWY_INLINE Tile() {}

  HWY_INLINE void accumulate(const PanelProduct& p, const std::byte* in, Prefetcher& prefetcher) {
    SINEW_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = Format::start(p.bias + i % kVectors * kFormatLanes<Format>);
    }
    const std::byte* panel = p.weights;
    if constexpr (Format::kInput == DType::Float32) {
      for (const ptrdiff_t segment : p.segments) add_segment(p, in + segment, panel, prefetcher);
    } else if constexpr (kMultipliesPairs<Format>) {
      Format::multiply_pairs(p, in, sums);
    } else {
      add_segment(p, in, panel, prefetcher);
    }
  }

  HWY_INLINE void add_segment(const PanelProduct& p, const std::byte* in, const std::byte*& panel,
                              Prefetcher& prefetcher) {
    const size_t stride = p.in_stride_bytes;
    const std::byte* const end = in + p.words * Format::kWordBytes;
    const std::byte* const groups_end = in + (p.words & -kWordsAtOnce) * Format::kWordBytes;
    const auto add_next_words = [&]() SINEW_INLINE_LAMBDA {
      add_words(in, stride, panel, std::make_integer_sequence<int, kWordsAtOnce>());
      in += kWordsAtOnce * Format::kWordBytes;
      panel += kWordsAtOnce * kPanelRowBytes;
    };
    if (prefetcher.step) {
      while (in != groups_end) {
        __builtin_prefetch(prefetcher.next, 0, 2);
        prefetcher.next += kWordsAtOnce * prefetcher.step;
        add_next_words();
      }
    }
    while (in != groups_end) add_next_words();
    if constexpr (kWordsAtOnce > 1) {
      for (; HWY_UNLIKELY(in != end); in += Format::kWordBytes, panel += kPanelRowBytes)
        add_word(in, stride, panel);
    }
  }

  /// Adds `product(row, weights, sum)` to each sum, with one row of the panel.
  template <typename Product>
  HWY_INLINE void add_products(const std::byte* panel, Product product) {
    Words weights[kVectors];
    SINEW_UNROLL
    for (int v = 0; v < kVectors; ++v) weights[v] = Format::words(panel + v * sizeof(Vector));
    SINEW_UNROLL
    for (int row = 0; row < kRows; ++row) {
      SINEW_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[row][v] = pinned(product(row, weights[v], sums[row][v]));
    }
  }

  HWY_INLINE void add_word(const std::byte* in, size_t stride, const std::byte* panel) {
    add_products(panel, [=](int row, Words weights, Sum sum) SINEW_INLINE_LAMBDA {
      return Format::accumulate(Format::word(in + row * stride), weights, sum);
    });
  }

  template <int... kWord>
  HWY_INLINE void add_words(const std::byte* in, size_t stride, const std::byte* panel,
                            std::integer_sequence<int, kWord...>) {
#if HWY_ARCH_ARM_A64
    // Arm multiplies by one lane of a vector, where a broadcast would take the turn of a multiplication.
    Words inputs[kRows];
    SINEW_UNROLL
    for (int row = 0; row < kRows; ++row) inputs[row] = Format::words(in + row * stride);
    (add_lane<kWord>(inputs, panel + kWord * kPanelRowBytes), ...);
#else
    (add_word(in + kWord * Format::kWordBytes, stride, panel + kWord * kPanelRowBytes), ...);
#endif
  }

  template <int kLane>
  HWY_INLINE void add_lane(const Words* inputs, const std::byte* panel) {
    add_products(panel, [=](int row, Words weights, Sum sum) SINEW_INLINE_LAMBDA {
      return Format::template accumulate_lane<kLane>(inputs[row], weights, sum);
    });
  }

  /// Stores `adjust(floats, row, column)` for the whole tile.
  template <typename Adjust>
  HWY_INLINE void finish(const PanelProduct& p, int first_row, float* out, size_t stride, Adjust adjust) {
    SINEW_UNROLL
    for (int row = 0; row < kRows; ++row, out += stride) {
      conceal(out);
      SINEW_UNROLL
      for (int column = 0; column < kColumns; column += kLanes) {
        const Vector sum =
            Format::finish(sums[row][column / kFormatLanes<Format>], p, first_row + row, column);
        store(adjust(sum, row, column), out + column);
      }
    }
  }
};

template <typename Format, int kRows, int kVectors>
void multiply_tiles(const PanelProduct& product, int first_row, int end_row) {
  // A copy need not be read again after each store.
  const PanelProduct p = product;
  using Sums = Tile<Format, kRows, kVectors>;
  const Destination& to = p.to;
  Prefetcher prefetcher{};
  if (p.prefetches) {
    const size_t words = p.words * p.segments.size();
    prefetcher.step = (Sums::kPanelRowBytes * kRows - 1) / p.rows + 1;
    prefetcher.next = p.weights + words * (Sums::kPanelRowBytes + first_row / kRows * prefetcher.step);
  }
  for (int top = first_row; top < end_row; top += kRows) {
    Sums tile;
    tile.accumulate(p, p.in + top * p.in_stride_bytes, prefetcher);
    float* const out = to.out + top * to.stride;
    if (kHasMaskedStores && kVectors == 1 && p.columns != Sums::kColumns) {
      // The first and last layers of a network have few channels, and many pixels.
      SINEW_UNROLL
      for (int row = 0; row < kRows; ++row)
        deliver(Format::finish(tile.sums[row][0], p, top + row, 0), to, top + row, 0, p.columns);
    } else if (HWY_UNLIKELY(p.columns != Sums::kColumns)) {
      HWY_ALIGN float sums[kRows * Sums::kColumns];
      tile.finish(p, top, sums, Sums::kColumns, [](Vector sum, int, int) { return sum; });
      deliver_ragged(sums, kRows, Sums::kColumns, p.columns, product.to, top);
    } else if (to.residual) {
      tile.finish(p, top, out, to.stride, [here = to.at(top, 0)](Vector sum, int row, int column) {
        const Vector residual = load(here.residual + row * here.residual_stride + column);
        return clamp(clamp(sum, here.bounds) + residual, here.after_residual);
      });
    } else {
      with_clamp(to.bounds, [&](auto clamped) SINEW_INLINE_LAMBDA {
        tile.finish(p, top, out, to.stride, [=](Vector sum, int, int) { return clamped(sum); });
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
                                       .speed = Format::kSpeed,
                                       .narrow = Format::narrow,
                                       .narrow_to_fit = Format::narrow_to_fit,
                                       .multiply = multiply_panel<Format>};

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
