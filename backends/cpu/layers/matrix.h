#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/base/step.h"

namespace sinew::cpu {

/// Rows of floats to be multiplied by a matrix.
struct Product {
  const float* in = nullptr;
  size_t in_stride = 0;
  int64_t rows = 0;
  Destination to;
  Share columns;
  std::byte* scratch = nullptr;
  /// For a matrix that `reads_segments`: where the equal pieces of a row start, in bytes after `in`.
  std::span<const ptrdiff_t> segments = kOneSegment;
};

/// Weights, packed for one kernel.
class Matrix {
 public:
  virtual ~Matrix() = default;
  virtual void multiply(const Product& product) const = 0;
  /// The columns that a product with this share computes.
  virtual Range columns_of(Share share) const = 0;

  /// As a profile shows it.
  std::string kind;
  size_t bytes = 0;
  /// Kept as well, but seldom read.
  size_t idle_bytes = 0;
  size_t scratch_bytes = 0;
  /// The fewest rows that it multiplies at full speed.
  int least_rows = 1;
  /// The time for one row, in multiply-adds of a dense product of floats.
  int64_t row_cost = 0;
  /// The part of that which does not depend on the columns.
  int64_t input_cost = 0;
  bool reads_segments = false;
};

/// Weights before packing.
struct PlainMatrix {
  int columns = 0;
  int depth = 0;
  /// [column][depth].
  const float* weights = nullptr;
  const float* bias = nullptr;
};

/// The 8-bit grids that a product's input and each of its columns lie on.
struct Grids {
  struct Grid {
    float scale = 1;
    int zero_point = 0;
  };

  /// Zero points are as if the values were stored in signed bytes.
  Grid input;
  std::vector<Grid> columns;
};

/// What a dense matrix's `row_cost` would be.
int64_t dense_row_cost(const MatrixKernels& kernels, int64_t columns, int64_t depth);
/// Of the formats in which the target may multiply floats.
const MatrixKernels& fastest_format(const Target& target, int64_t columns, int64_t depth);

std::shared_ptr<Matrix> pack_floats(const MatrixKernels& kernels, const PlainMatrix& plain);
/// Rounds floats to integers, with a scale for each column and for each row of the input. A row that would
/// lose accuracy is multiplied by `exact` instead. Null if the weights do not lend themselves to it.
std::shared_ptr<Matrix> pack_fitted(const MatrixKernels& kernels, const MatrixKernels& exact,
                                    const PlainMatrix& plain);
/// In `format`, or else in fp32.
std::shared_ptr<Matrix> pack_dense(const Target& target, const MatrixKernels& format,
                                   const PlainMatrix& plain);
/// Null unless the weights really lie on their grids, and sums fit in 32 bits.
std::shared_ptr<Matrix> pack_quantised(const MatrixKernels& kernels, const PlainMatrix& plain,
                                       const Grids& grids);
/// Null unless enough weights are zero to make it faster than dense floats.
std::shared_ptr<Matrix> pack_sparse(const Kernels& kernels, const PlainMatrix& plain);

}  // namespace sinew::cpu
