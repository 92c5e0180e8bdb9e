#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "core/ops/epilogue.h"
#include "core/ops/window.h"

// The inner loops, which know nothing of graphs or threads. They are written once, in the -inl.h files, and
// compiled once for each instruction set. Each may read up to one vector past the end of its inputs.
// Strides count floats unless their name says bytes.

namespace sinew::cpu {

struct Bounds {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

/// Where sums go: out = after_residual(bounds(sum) + residual).
struct Destination {
  float* out = nullptr;
  /// Null for none. Its stride is the output's.
  const float* residual = nullptr;
  size_t stride = 0;
  Bounds bounds;
  Bounds after_residual;

  Destination at(size_t row, size_t column) const {
    const size_t offset = row * stride + column;
    return {out + offset, residual ? residual + offset : nullptr, stride, bounds, after_residual};
  }
};

inline constexpr ptrdiff_t kOneSegment[] = {0};

/// Rows of the input times one panel of weights, a few vectors wide. A word is what one lane multiplies
/// at a time: one float or half, two 16-bit integers or four bytes.
struct PanelProduct {
  const std::byte* in = nullptr;
  size_t in_stride_bytes = 0;
  int rows = 0;
  /// A row may lie in pieces of `words` each, which start this many bytes after `in`.
  std::span<const ptrdiff_t> segments = kOneSegment;
  int words = 0;
  int columns = 0;
  /// [word][column], with the columns padded to whole vectors.
  const std::byte* weights = nullptr;
  /// Whether to fetch the panel that follows in memory meanwhile.
  bool prefetches = false;
  const float* bias = nullptr;
  /// Integers only: sum * scale + row_sum * row_sum_scale + bias. `row_sums` may be null.
  const float* scale = nullptr;
  const float* row_sum_scale = nullptr;
  const float* row_sums = nullptr;
  Destination to;
};

/// Turns rows of floats into words. Integers are round(x * scale) + offset.
struct Narrowing {
  const float* in = nullptr;
  size_t in_stride = 0;
  int rows = 0;
  int depth = 0;
  float scale = 1;
  int offset = 0;
  /// A vector past the end of a row may be overwritten.
  std::byte* out = nullptr;
  size_t out_stride_bytes = 0;
  /// Unless null, takes each row's sum, without the offset.
  float* row_sums = nullptr;
};

/// Dense matrix products in one number format.
struct MatrixKernels {
  /// With Int8 and UInt8, the weights are signed bytes.
  DType input = DType::Float32;
  int word_bytes = 4;
  int lanes = 0;
  /// The width of the widest panel.
  int panel_vectors = 0;
  void (*narrow)(const Narrowing&) = nullptr;
  void (*multiply)(const PanelProduct&) = nullptr;
};

/// A product with mostly zero weights, whose depth and columns are multiples of four. The depth is cut
/// into blocks, so that a block of the transposed input stays in the first-level cache.
struct SparseProduct {
  static constexpr int kBlockDepth = 96;
  static constexpr int kMaxVectors = 8;

  const float* in = nullptr;
  size_t in_stride = 0;
  int rows = 0;
  int depth = 0;
  int columns = 0;
  /// Where each column's weights start, as [block][column], with `starts_stride` between blocks.
  const uint32_t* starts = nullptr;
  size_t starts_stride = 0;
  const float* weights = nullptr;
  /// Each weight's place in its block.
  const uint8_t* places = nullptr;
  const float* bias = nullptr;
  /// (kBlockDepth + columns) * kMaxVectors vectors.
  float* scratch = nullptr;
  Destination to;
};

/// One output row of a depthwise convolution or a pool.
struct WindowRow {
  /// The input rows under the window, without those in the padding.
  const float* const* in = nullptr;
  int in_rows = 0;
  WindowAxis x;
  /// Between pixels, in the input and the output.
  size_t stride = 0;
  int channels = 0;
  float* out = nullptr;
};

struct DepthwiseRow : WindowRow {
  /// [vector of channels][tap y][tap x][lane], from the first row in `in`. The last vector ends at the last
  /// channel, so it may overlap the one before. The bias is laid out likewise.
  const float* weights = nullptr;
  size_t weights_stride = 0;
  const float* bias = nullptr;
  Bounds bounds;
};

enum class Fold { Sum, Max, Min };

/// Folds the middle axis of [outer, length, inner].
struct Reduction {
  const float* in = nullptr;
  size_t outer = 0;
  size_t length = 0;
  size_t inner = 0;
};

/// One output row of a Resize, between two input rows.
struct ResizeRow {
  const float* upper = nullptr;
  const float* lower = nullptr;
  float lower_weight = 0;
  const ResizeTap* taps = nullptr;
  int width = 0;
  int channels = 0;
  Destination to;
};

/// Truth values are 0 and 1.
enum class Arithmetic {
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  SquaredDifference,
  PRelu,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Equal,
  Not,
  Where,
  Abs,
  Neg,
  Sqrt,
  Reciprocal,
  Exp,
  Floor,
  Round,
};

/// Copies `runs` runs of `length` floats, or repeats the first float of each. Up to a vector past the end of
/// a run may be overwritten.
struct Spread {
  const float* in = nullptr;
  size_t in_stride = 0;
  size_t runs = 0;
  size_t length = 0;
  bool repeats = false;
  float* out = nullptr;
  size_t out_stride = 0;
};

struct Kernels {
  int lanes = 0;
  MatrixKernels fp32;
  /// Null where vectors are too narrow.
  void (*multiply_sparse)(const SparseProduct&) = nullptr;
  void (*depthwise)(const DepthwiseRow&) = nullptr;
  /// A sum is multiplied by the pixel's entry in `scales`, and by `scale`.
  void (*pool)(const WindowRow&, Fold, const float* scales, float scale) = nullptr;
  void (*resize)(const ResizeRow&) = nullptr;
  void (*reduce)(const Reduction&, Fold, float scale, float* out) = nullptr;
  /// The first of the largest. `length` is at most 2^24.
  void (*arg_max)(const Reduction&, int64_t* out) = nullptr;
  void (*activate)(const Activation&, const float* in, float* out, size_t count) = nullptr;
  void (*compute)(Arithmetic, const float* const* operands, float* out, size_t count) = nullptr;
  void (*spread)(const Spread&) = nullptr;
  void (*widen_bytes)(const uint8_t* in, float* out, size_t count) = nullptr;
};

}  // namespace sinew::cpu
