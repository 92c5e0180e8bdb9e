#include <algorithm>
#include <cmath>

#include "backends/cpu/layers/matrix.h"

namespace sinew::cpu {
namespace {

// A block of input rows is multiplied by one panel of weights after another. If all the weights fit in
// the first-level cache, so should the block with its output. Otherwise the block only has to stay in the
// second, and a tall one makes fetching each panel worth while.
constexpr size_t kSmallWeightBytes = 16 << 10;
constexpr size_t kSmallBlockBytes = 32 << 10;
constexpr size_t kLargeBlockBytes = 160 << 10;
// Smaller matrices stay in the cache from one block to the next.
constexpr size_t kLeastPrefetchedBytes = 128 << 10;
// A multiple of every tile's height.
constexpr int kRowUnit = 12;

class DenseMatrix final : public Matrix {
 public:
  DenseMatrix(const MatrixKernels& kernels, const PlainMatrix& plain)
      : kernels_(kernels),
        depth_(plain.depth),
        words_(divide_up(depth_ * size_of(kernels.input), kernels.word_bytes)),
        narrow_stride_(words_ * kernels.word_bytes) {
    const int64_t padded_columns = round_up(plain.columns, kernels.lanes);
    weights_ = Tensor({DType::UInt8, {padded_columns, words_, kernels.word_bytes}});
    bias_ = Tensor({DType::Float32, {padded_columns}});
    std::copy_n(plain.bias, plain.columns, bias_.data<float>());
    cut_into_panels(plain.columns);

    const bool is_small = weights_.bytes() <= kSmallWeightBytes;
    const size_t rows = is_small ? kSmallBlockBytes / ((depth_ + padded_columns) * sizeof(float))
                                 : std::min<size_t>(kLargeBlockBytes / narrow_stride_, 8 * kRowUnit);
    block_rows_ = std::max<int>(1, rows / kRowUnit) * kRowUnit;

    kind = kernels.input == DType::Float32 ? "" : concat(kernels.input);
    bytes = weights_.bytes() + bias_.bytes();
    scratch_bytes = kernels.narrow ? block_rows_ * (sizeof(float) + narrow_stride_) + kHostAlignment : 0;
    reads_segments = !kernels.narrow;
    least_rows = is_small ? kRowUnit : 4 * kRowUnit;
    row_cost = padded_columns * narrow_stride_ / sizeof(float);
  }

  /// Stores `number(column, k)` for every weight.
  template <typename Stored, typename Number>
  void fill(Number number) {
    const int per_word = kernels_.word_bytes / sizeof(Stored);
    for (const Range& panel : panels_) {
      const int64_t width = round_up(panel.size(), kernels_.lanes);
      Stored* word = weights_.data<Stored>() + panel.begin * words_ * per_word;
      for (int k = 0; k < depth_; k += per_word, word += width * per_word) {
        for (int64_t column = 0; column < panel.size(); ++column) {
          for (int i = 0; i < std::min(per_word, depth_ - k); ++i) {
            word[column * per_word + i] = static_cast<Stored>(number(panel.begin + column, k + i));
          }
        }
      }
    }
  }

  /// `stored` is [column][depth], in signed bytes.
  void fill_integers(const std::vector<int8_t>& stored, const Grids& grids) {
    const auto at = [&](int64_t column, int k) { return stored[column * depth_ + k]; };
    scale_ = Tensor(bias_.type());
    bytes += scale_.bytes();
    input_scale_ = 1 / grids.input.scale;
    for (size_t column = 0; column < grids.columns.size(); ++column) {
      scale_.data<float>()[column] = grids.input.scale * grids.columns[column].scale;
    }
    if (kernels_.input == DType::Int16) {
      return fill<int16_t>(
          [&](int64_t column, int k) { return at(column, k) - grids.columns[column].zero_point; });
    }
    // Bytes have no room to subtract zero points, so their effect is taken off the sums.
    fill<int8_t>(at);
    input_offset_ = grids.input.zero_point + (kernels_.input == DType::UInt8 ? 128 : 0);
    for (size_t column = 0; column < grids.columns.size(); ++column) {
      const double scale = scale_.data<float>()[column];
      int sum = 0;
      for (int k = 0; k < depth_; ++k) sum += at(column, k);
      bias_.data<float>()[column] -= scale * input_offset_ * sum;
      if (grids.columns[column].zero_point == 0) continue;
      if (!row_sum_scale_) row_sum_scale_ = Tensor(bias_.type());
      row_sum_scale_.data<float>()[column] = -scale * grids.columns[column].zero_point;
    }
  }

  void multiply(const Product& product) const override {
    const Range panels = product.columns.of(panels_.size());
    for (int64_t first_row = 0, rows = 0; first_row < product.rows; first_row += rows) {
      // The last two blocks are evened out, so that neither is tiny.
      const int64_t left = product.rows - first_row;
      rows = left <= block_rows_ ? left : std::min<int64_t>(block_rows_, round_up(left / 2, kRowUnit));
      PanelProduct p = read_rows(product, {first_row, first_row + rows});
      p.prefetches = bytes > kLeastPrefetchedBytes;
      for (int64_t index = panels.begin; index < panels.end; ++index) {
        const int64_t column = panels_[index].begin;
        p.columns = panels_[index].size();
        p.weights = weights_.data() + column * narrow_stride_;
        p.bias = bias_.data<float>() + column;
        if (scale_) p.scale = scale_.data<float>() + column;
        if (row_sum_scale_) p.row_sum_scale = row_sum_scale_.data<float>() + column;
        p.to = product.to.at(first_row, column);
        kernels_.multiply(p);
      }
    }
  }

 private:
  /// Panels are as even as can be, so that none is needlessly one vector wide.
  void cut_into_panels(int columns) {
    const int vectors = divide_up(columns, kernels_.lanes);
    const int count = divide_up(vectors, kernels_.panel_vectors);
    for (int index = 0; index < count; ++index) {
      const Range part = Share{index, count}.of(vectors);
      panels_.push_back({part.begin * kernels_.lanes, std::min<int64_t>(columns, part.end * kernels_.lanes)});
    }
  }

  PanelProduct read_rows(const Product& product, Range rows) const {
    const float* in = product.in + rows.begin * product.in_stride;
    PanelProduct p{.in = reinterpret_cast<const std::byte*>(in),
                   .in_stride_bytes = product.in_stride * sizeof(float),
                   .rows = static_cast<int>(rows.size()),
                   .segments = product.segments,
                   .words = words_ / static_cast<int>(product.segments.size())};
    if (!kernels_.narrow) return p;
    const Narrowing narrowing{
        .in = in,
        .in_stride = product.in_stride,
        .rows = p.rows,
        .depth = depth_,
        .scale = input_scale_,
        .offset = input_offset_,
        .out = product.scratch + block_rows_ * sizeof(float),
        .out_stride_bytes = narrow_stride_,
        .row_sums = row_sum_scale_ ? reinterpret_cast<float*>(product.scratch) : nullptr};
    kernels_.narrow(narrowing);
    p.in = narrowing.out;
    p.in_stride_bytes = narrow_stride_;
    p.row_sums = narrowing.row_sums;
    return p;
  }

  const MatrixKernels& kernels_;
  int depth_;
  int words_;
  size_t narrow_stride_;
  int block_rows_ = 0;
  std::vector<Range> panels_;
  Tensor weights_;
  Tensor bias_;
  Tensor scale_;
  Tensor row_sum_scale_;
  float input_scale_ = 1;
  int input_offset_ = 0;
};

/// Empty if a weight is off its grid.
std::vector<int8_t> recover_bytes(const PlainMatrix& plain, const Grids& grids) {
  std::vector<int8_t> stored(size_t{1} * plain.columns * plain.depth);
  for (size_t column = 0, i = 0; column < grids.columns.size(); ++column) {
    const float inverse = 1 / grids.columns[column].scale;
    const float lift = grids.columns[column].zero_point + 128.5f;
    for (int k = 0; k < plain.depth; ++k, ++i) {
      const float lifted = plain.weights[i] * inverse + lift;
      if (!(lifted > 0 && lifted < 256)) return {};
      const int whole = static_cast<int>(lifted);
      if (std::abs(lifted - whole - 0.5f) > 0.01f) return {};
      stored[i] = whole - 128;
    }
  }
  return stored;
}

}  // namespace

std::shared_ptr<Matrix> pack_floats(const MatrixKernels& kernels, const PlainMatrix& plain) {
  auto matrix = std::make_shared<DenseMatrix>(kernels, plain);
  const auto weight = [=](int64_t column, int k) { return plain.weights[column * plain.depth + k]; };
  kernels.input == DType::Float16 ? matrix->fill<Half>(weight) : matrix->fill<float>(weight);
  return matrix;
}

std::shared_ptr<Matrix> pack_integers(const MatrixKernels& kernels, const PlainMatrix& plain,
                                      const Grids& grids) {
  constexpr int kDeepest = INT32_MAX / (255 * 255);
  if (plain.depth > kDeepest) return nullptr;
  const std::vector<int8_t> stored = recover_bytes(plain, grids);
  if (stored.empty()) return nullptr;
  auto matrix = std::make_shared<DenseMatrix>(kernels, plain);
  matrix->fill_integers(stored, grids);
  return matrix;
}

}  // namespace sinew::cpu
