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
  size_t stride = 0;
  /// Null for none.
  const float* residual = nullptr;
  size_t residual_stride = 0;
  Bounds bounds;
  Bounds after_residual;

  Destination at(size_t row, size_t column) const {
    Destination moved = *this;
    moved.out += row * stride + column;
    if (residual) moved.residual += row * residual_stride + column;
    return moved;
  }
};

/// Rows of floats, and where each row's results go. The two may be the same memory.
struct Block {
  const float* in = nullptr;
  size_t in_stride = 0;
  float* out = nullptr;
  size_t out_stride = 0;
  size_t rows = 1;
  size_t columns = 0;
};

inline constexpr ptrdiff_t kOneSegment[] = {0};

/// The rows whose results are too small for the rounding of their terms. Any one result may be small by
/// chance, so a row is listed if most in the panel's first vector are.
struct Doubts {
  /// In the unit of the sums.
  float least_result = 0;
  int count = 0;
  /// In order. It has room for all.
  int* rows = nullptr;
};

/// Rows of the input times one panel of weights, a few vectors wide. A word is what one lane multiplies
/// at a time: one float or half, two 16-bit integers, or four or eight bytes.
struct PanelProduct {
  const std::byte* in = nullptr;
  size_t in_stride_bytes = 0;
  int rows = 0;
  /// A row of floats may lie in pieces of `words` each, which start this many bytes after `in`.
  std::span<const ptrdiff_t> segments = kOneSegment;
  int words = 0;
  int columns = 0;
  /// [word][column], with the columns padded to whole vectors.
  const std::byte* weights = nullptr;
  /// Whether to fetch the panel that follows in memory meanwhile.
  bool prefetches = false;
  const float* bias = nullptr;
  /// An integer sum becomes (sum * row_scale + row_term * column_term + bias) * column_scale. Only
  /// products of bytes have the terms, and they may be null.
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;
  const float* row_terms = nullptr;
  const float* column_terms = nullptr;
  /// For integers, or null.
  Doubts* doubts = nullptr;
  Destination to;
};

/// Turns rows of floats into words.
struct Narrowing {
  const float* in = nullptr;
  size_t in_stride = 0;
  int rows = 0;
  /// As in a PanelProduct, with `length` floats in each. The words of a row are joined.
  std::span<const ptrdiff_t> segments = kOneSegment;
  int length = 0;
  /// Has room for the rows rounded up to four. Each has a vector to spare at its end.
  std::byte* out = nullptr;
  size_t out_stride_bytes = 0;
  /// Each has room for the rows, rounded up to sixteen.
  float* row_scales = nullptr;
  float* row_terms = nullptr;
};

/// Dense matrix products in one number format.
struct MatrixKernels {
  /// With Int8 and UInt8, the weights are signed bytes.
  DType input = DType::Float32;
  int word_bytes = 4;
  int lanes = 0;
  /// The width of the widest panel.
  int panel_vectors = 0;
  /// How many times as fast as floats a deep product is.
  float speed = 1;
  /// Stores halves, or the integers round(x * scale) + offset. The rows' scales are 1, and their terms,
  /// unless null, are their sums without the offset.
  void (*narrow)(const Narrowing&, float scale, int offset) = nullptr;
  /// Multiplies each number by its place's gain, and gives each row a grid of its own, on which a number
  /// is integer * row_scale + row_term. Bytes span the row's range. A row of 16-bit integers has no term,
  /// and a length, as a vector, of kFittedLength.
  void (*narrow_to_fit)(const Narrowing&, const float* gains) = nullptr;
  void (*multiply)(const PanelProduct&) = nullptr;
};

/// No number in a vector is larger than its length, so each fits in 16 bits.
inline constexpr float kFittedLength = 32760;

/// A square of pixels, which may reach into the padding.
struct InputTile {
  /// Null in the padding.
  const float* const* rows = nullptr;
  int left = 0;
  int image_width = 0;
  size_t pixel_stride = 0;
  int channels = 0;
  /// A pixel of zeros.
  const float* padding = nullptr;
};

/// Winograd's F(m x m, 3 x 3) works on tiles of m + 2 pixels a side, with a plane for each of their pixels.
struct WinogradKernels {
  static constexpr int kMaxSide = 6;
  /// The tile's numbers go to `planes + plane * plane_stride`, where a vector past the last channel may be
  /// overwritten.
  void (*transform_input)(const InputTile&, float* planes, size_t plane_stride) = nullptr;
  /// Stores the top left `height` by `width` pixels of a tile, in an image of `image_width`.
  void (*transform_output)(const float* planes, size_t plane_stride, int channels, int height, int width,
                           size_t image_width, const Destination& to) = nullptr;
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
  /// Between pixels.
  size_t in_stride = 0;
  size_t out_stride = 0;
  int channels = 0;
  float* out = nullptr;
};

struct PoolRow : WindowRow {
  /// Each tap reads this many channels further on than the one before.
  size_t tap_stride = 0;
  /// Unless this is null, a sum is multiplied by the pixel's entry in `scales`, and by `scale`.
  const float* scales = nullptr;
  float scale = 1;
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

/// Takes the mean from each row, unless `centres` is false, and divides by the deviation.
struct Standardising {
  Block rows;
  bool centres = true;
  float epsilon = 0;
  /// A number for each column. The bias may be null.
  const float* scale = nullptr;
  const float* bias = nullptr;
};

/// One output row of a Resize, between two input rows.
struct ResizeRow {
  const float* upper = nullptr;
  const float* lower = nullptr;
  size_t in_stride = 0;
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
  Square,
  Gelu,
  GeluByTanh,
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
  /// For m = 2 and m = 4.
  WinogradKernels winograd[2];
  void (*depthwise)(const DepthwiseRow&) = nullptr;
  void (*pool)(const PoolRow&, Fold) = nullptr;
  void (*resize)(const ResizeRow&) = nullptr;
  void (*reduce)(const Reduction&, Fold, float scale, float* out) = nullptr;
  /// The first of the largest. `length` is at most 2^24.
  void (*arg_max)(const Reduction&, int64_t* out) = nullptr;
  void (*softmax)(const Reduction&, float* out) = nullptr;
  void (*standardise)(const Standardising&) = nullptr;
  void (*activate)(const Activation&, const Block&) = nullptr;
  /// Adds the input to the output.
  void (*accumulate)(const Block&) = nullptr;
  void (*compute)(Arithmetic, const float* const* operands, float* out, size_t count) = nullptr;
  void (*copy)(const Block&) = nullptr;
  /// Swaps the last two axes of [outer, length, inner].
  void (*transpose)(const Reduction&, float* out) = nullptr;
  void (*spread)(const Spread&) = nullptr;
  void (*widen_bytes)(const uint8_t* in, bool are_signed, float* out, size_t count) = nullptr;
};

}  // namespace sinew::cpu
