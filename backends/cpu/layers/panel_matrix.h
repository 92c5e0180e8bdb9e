#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/layers/matrix.h"

namespace sinew::cpu {

/// A dense matrix, cut into panels of a few vectors of columns. It multiplies a block of rows by one panel
/// after another. As it stands it holds floats; a narrower format adds how its rows are narrowed.
class PanelMatrix : public Matrix {
 public:
  /// The weights start as zeros.
  PanelMatrix(const MatrixKernels& kernels, const PlainMatrix& plain);

  void multiply(const Product& product) const final;
  Range columns_of(Share share) const final;

  /// Stores `number(column, k)` for every weight.
  template <typename Stored, typename Number>
  void fill(Number number) {
    const int per_word = kernels_.word_bytes / sizeof(Stored);
    for (const Range& panel : panels_) {
      const int64_t width = round_up(panel.size(), kernels_.lanes);
      Stored* word = weights_.data<Stored>() + panel.begin * words_ * per_word;
      for (int k = 0; k < depth_; k += per_word, word += width * per_word) {
        for (int i = 0; i < std::min(per_word, depth_ - k); ++i) {
          for (int64_t column = 0; column < panel.size(); ++column) {
            word[column * per_word + i] = static_cast<Stored>(number(panel.begin + column, k + i));
          }
        }
      }
    }
  }

  /// Multiplies the rows of `p`, which are in this format already, by some of the columns. They must be
  /// a panel of a matrix of this size.
  void multiply_panel(PanelProduct& p, Range columns) const;
  /// Some rows of a product, as they lie.
  PanelProduct read_in_place(const Product& product, Range rows) const;

 protected:
  /// A multiple of every tile's height, and the most rows in a block that has to be narrowed.
  static constexpr int kRowUnit = 12;
  static constexpr int kMostNarrowRows = 8 * kRowUnit;

  virtual void narrow(const Narrowing& rows) const { kernels_.narrow(rows, 1, 0); }
  /// `p` has those rows in this format, and the panel's destination.
  virtual void multiply_block(const Product& /*product*/, Range /*rows*/, PanelProduct& p,
                              Range columns) const {
    multiply_panel(p, columns);
  }

  const MatrixKernels& kernels_;
  int depth_;
  /// Each has a number for each column. The scales and terms are as in a PanelProduct, or absent.
  Tensor bias_;
  Tensor scales_;
  Tensor terms_;

 private:
  void cut_into_panels(int columns);
  PanelProduct read_narrowed(const Product& product, Range rows) const;

  int words_;
  size_t row_bytes_;
  size_t narrow_stride_;
  int block_rows_ = 0;
  std::vector<Range> panels_;
  Tensor weights_;
};

}  // namespace sinew::cpu
