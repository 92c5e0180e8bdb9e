#include "backends/cpu/layers/panel_matrix.h"

#include <algorithm>

namespace sinew::cpu {
namespace {

// If all the weights fit in the first-level cache, so should a block with its output. Otherwise the block
// only has to stay in the second, and a tall one makes fetching each panel worth while.
constexpr size_t kSmallWeightBytes = 16 << 10;
constexpr size_t kSmallBlockBytes = 32 << 10;
constexpr size_t kLargeBlockBytes = 160 << 10;
// Smaller matrices stay in the cache from one block to the next.
constexpr size_t kLeastPrefetchedBytes = 128 << 10;

// Shallower products gain little from fp16 or bytes. They come first in a network, so they cause most of
// its error.
constexpr int kLeastCoarseDepth = 64;

}  // namespace

PanelMatrix::PanelMatrix(const MatrixKernels& kernels, const PlainMatrix& plain)
    : kernels_(kernels),
      depth_(plain.depth),
      words_(divide_up(depth_ * size_of(kernels.input), kernels.word_bytes)),
      row_bytes_(words_ * kernels.word_bytes),
      narrow_stride_(row_bytes_ + kernels.lanes * size_of(kernels.input)) {
  const int64_t padded_columns = round_up(plain.columns, kernels.lanes);
  weights_ = Tensor({DType::UInt8, {padded_columns, words_, kernels.word_bytes}});
  bias_ = Tensor({DType::Float32, {padded_columns}});
  std::copy_n(plain.bias, plain.columns, bias_.data<float>());
  cut_into_panels(plain.columns);

  const bool is_small = weights_.bytes() <= kSmallWeightBytes;
  size_t rows = is_small ? kSmallBlockBytes / ((depth_ + padded_columns) * sizeof(float))
                         : kLargeBlockBytes / row_bytes_;
  if (!is_small || kernels.narrow) rows = std::min<size_t>(rows, kMostNarrowRows);
  block_rows_ = std::max<int>(1, rows / kRowUnit) * kRowUnit;

  kind = kernels.input == DType::Float32 ? "" : concat(kernels.input);
  bytes = weights_.bytes() + bias_.bytes();
  if (kernels.narrow) scratch_bytes = 2 * sizeof(float) * kMostNarrowRows + block_rows_ * narrow_stride_;
  reads_segments = true;
  least_rows = is_small ? kRowUnit : 4 * kRowUnit;
  row_cost = dense_row_cost(kernels, plain.columns, depth_);
  input_cost = dense_row_cost(kernels, 0, depth_);
}

/// Panels are as even as can be, so that none is needlessly one vector wide.
void PanelMatrix::cut_into_panels(int columns) {
  const int vectors = divide_up(columns, kernels_.lanes);
  const int count = divide_up(vectors, kernels_.panel_vectors);
  for (int index = 0; index < count; ++index) {
    const Range part = Share{index, count}.of(vectors);
    panels_.push_back({part.begin * kernels_.lanes, std::min<int64_t>(columns, part.end * kernels_.lanes)});
  }
}

Range PanelMatrix::columns_of(Share share) const {
  const Range panels = share.of(panels_.size());
  return panels.size() ? Range{panels_[panels.begin].begin, panels_[panels.end - 1].end} : Range{};
}

void PanelMatrix::multiply(const Product& product) const {
  const Range panels = product.columns.of(panels_.size());
  for (Range rows; rows.end < product.rows;) {
    // The last two blocks are evened out, so that neither is tiny.
    const int64_t left = product.rows - rows.end;
    rows = {rows.end,
            rows.end +
                (left <= block_rows_ ? left : std::min<int64_t>(block_rows_, round_up(left / 2, kRowUnit)))};
    PanelProduct p = kernels_.narrow ? read_narrowed(product, rows) : read_in_place(product, rows);
    p.prefetches = bytes > kLeastPrefetchedBytes;
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      p.to = product.to.at(rows.begin, panels_[index].begin);
      multiply_block(product, rows, p, panels_[index]);
    }
  }
}

void PanelMatrix::multiply_panel(PanelProduct& p, Range columns) const {
  p.columns = columns.size();
  p.weights = weights_.data() + columns.begin * row_bytes_;
  p.bias = bias_.data<float>() + columns.begin;
  if (scales_) p.column_scales = scales_.data<float>() + columns.begin;
  if (terms_) p.column_terms = terms_.data<float>() + columns.begin;
  kernels_.multiply(p);
}

PanelProduct PanelMatrix::read_in_place(const Product& product, Range rows) const {
  return {.in = reinterpret_cast<const std::byte*>(product.in + rows.begin * product.in_stride),
          .in_stride_bytes = product.in_stride * sizeof(float),
          .rows = static_cast<int>(rows.size()),
          .segments = product.segments,
          .words = words_ / static_cast<int>(product.segments.size())};
}

PanelProduct PanelMatrix::read_narrowed(const Product& product, Range rows) const {
  auto* const per_row = reinterpret_cast<float*>(product.scratch);
  const Narrowing narrowing{.in = product.in + rows.begin * product.in_stride,
                            .in_stride = product.in_stride,
                            .rows = static_cast<int>(rows.size()),
                            .segments = product.segments,
                            .length = depth_ / static_cast<int>(product.segments.size()),
                            .out = product.scratch + 2 * sizeof(float) * kMostNarrowRows,
                            .out_stride_bytes = narrow_stride_,
                            .row_scales = per_row,
                            .row_terms = terms_ ? per_row + kMostNarrowRows : nullptr};
  narrow(narrowing);
  return {.in = narrowing.out,
          .in_stride_bytes = narrow_stride_,
          .rows = narrowing.rows,
          .words = words_,
          .row_scales = narrowing.row_scales,
          .row_terms = narrowing.row_terms};
}

int64_t dense_row_cost(const MatrixKernels& kernels, int64_t columns, int64_t depth) {
  const int64_t padded = round_up(columns, kernels.lanes);
  if (!kernels.narrow) return padded * depth;
  // Measured on AVX2: narrowing each number, scaling each sum, and fitting the row.
  constexpr int64_t kPerNumber = 7, kPerSum = 4, kPerRow = 100;
  return padded * depth / kernels.speed + kPerNumber * depth + kPerSum * padded + kPerRow;
}

const MatrixKernels& fastest_format(const Target& target, int64_t columns, int64_t depth) {
  const bool may_be_coarse = depth >= kLeastCoarseDepth;
  const MatrixKernels* fastest = may_be_coarse ? &target.floats : &target.kernels.fp32;
  for (const MatrixKernels* format : target.fitted) {
    if (format->input != DType::Int16 && !may_be_coarse) continue;
    if (dense_row_cost(*format, columns, depth) < dense_row_cost(*fastest, columns, depth)) fastest = format;
  }
  return *fastest;
}

std::shared_ptr<Matrix> pack_floats(const MatrixKernels& kernels, const PlainMatrix& plain) {
  auto matrix = std::make_shared<PanelMatrix>(kernels, plain);
  const auto weight = [=](int64_t column, int k) { return plain.weights[column * plain.depth + k]; };
  kernels.input == DType::Float16 ? matrix->fill<Half>(weight) : matrix->fill<float>(weight);
  return matrix;
}

std::shared_ptr<Matrix> pack_dense(const Target& target, const MatrixKernels& format,
                                   const PlainMatrix& plain) {
  if (is_float(format.input)) return pack_floats(format, plain);
  const std::shared_ptr<Matrix> fitted = pack_fitted(format, target.kernels.fp32, plain);
  return fitted ? fitted : pack_floats(target.kernels.fp32, plain);
}

}  // namespace sinew::cpu
