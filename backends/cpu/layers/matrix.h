#pragma once

#include <memory>
#include <string>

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

  /// As a profile shows it.
  std::string kind;
  size_t bytes = 0;
  size_t scratch_bytes = 0;
  /// The fewest rows that it multiplies at full speed.
  int least_rows = 1;
  /// The time for one row, in multiply-adds of a dense product of floats.
  int64_t row_cost = 0;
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

std::shared_ptr<Matrix> pack_floats(const MatrixKernels& kernels, const PlainMatrix& plain);
/// Null unless the weights really lie on their grids, and sums fit in 32 bits.
std::shared_ptr<Matrix> pack_integers(const MatrixKernels& kernels, const PlainMatrix& plain,
                                      const Grids& grids);
/// Null unless enough weights are zero to make it faster.
std::shared_ptr<Matrix> pack_sparse(const Kernels& kernels, const PlainMatrix& plain);

}  // namespace sinew::cpu
