#include <algorithm>

#include "backends/cpu/layers/matrix.h"

namespace sinew::cpu {
namespace {

// In multiply-adds of a dense product: for each weight that is not zero, and for each float transposed.
constexpr double kWeightCost = 1.5;
constexpr double kTransposeCost = 5;

int64_t sparse_row_cost(const PlainMatrix& plain, int64_t nonzeros) {
  return kWeightCost * nonzeros + kTransposeCost * (plain.depth + plain.columns);
}

int64_t count_nonzeros(const PlainMatrix& plain, int column_step) {
  int64_t count = 0;
  for (int64_t column = 0; column < plain.columns; column += column_step) {
    for (int k = 0; k < plain.depth; ++k) count += plain.weights[column * plain.depth + k] != 0;
  }
  return count;
}

class SparseMatrix final : public Matrix {
 public:
  SparseMatrix(const Kernels& kernels, const PlainMatrix& plain, int64_t nonzeros)
      : kernels_(kernels), depth_(plain.depth), bias_(plain.bias, plain.bias + plain.columns) {
    constexpr int kBlock = SparseProduct::kBlockDepth;
    // Every weight is written, and only those that are not zero are kept: a branch would be unpredictable.
    weights_.resize(nonzeros + 1);
    places_.resize(nonzeros + 1);
    uint32_t kept = 0;
    for (int first = 0; first < depth_; first += kBlock) {
      for (int64_t column = 0; column < plain.columns; ++column) {
        starts_.push_back(kept);
        const float* weights = plain.weights + column * depth_ + first;
        for (int place = 0; place < std::min(kBlock, depth_ - first); ++place) {
          weights_[kept] = weights[place];
          places_[kept] = place;
          kept += weights[place] != 0;
        }
      }
    }
    starts_.push_back(kept);

    const int tile_rows = SparseProduct::kMaxVectors * kernels.lanes;
    kind = "sparse";
    bytes = (weights_.size() + starts_.size() + bias_.size()) * sizeof(float) + places_.size();
    scratch_bytes = (kBlock + bias_.size()) * tile_rows * sizeof(float);
    least_rows = tile_rows * 3 / 4;
    row_cost = sparse_row_cost(plain, nonzeros);
  }

  Range columns_of(Share share) const override {
    const Range quads = share.of(bias_.size() / 4);
    return {quads.begin * 4, quads.end * 4};
  }

  void multiply(const Product& product) const override {
    const Range columns = columns_of(product.columns);
    const int64_t first = columns.begin;
    kernels_.multiply_sparse({.in = product.in,
                              .in_stride = product.in_stride,
                              .rows = static_cast<int>(product.rows),
                              .depth = depth_,
                              .columns = static_cast<int>(columns.size()),
                              .starts = starts_.data() + first,
                              .starts_stride = bias_.size(),
                              .weights = weights_.data(),
                              .places = places_.data(),
                              .bias = bias_.data() + first,
                              .scratch = reinterpret_cast<float*>(product.scratch),
                              .to = product.to.at(0, first)});
  }

 private:
  const Kernels& kernels_;
  int depth_;
  std::vector<float> bias_;
  std::vector<float> weights_;
  std::vector<uint8_t> places_;
  std::vector<uint32_t> starts_;
};

}  // namespace

std::shared_ptr<Matrix> pack_sparse(const Kernels& kernels, const PlainMatrix& plain) {
  if (!kernels.multiply_sparse || plain.depth % 4 || plain.columns % 4) return nullptr;
  const int64_t count = int64_t{plain.columns} * plain.depth;
  // A look at a few columns spares dense models a pass over all their weights.
  constexpr int kSampleStep = 16;
  const int64_t estimate =
      count_nonzeros(plain, kSampleStep) * plain.columns / divide_up(plain.columns, kSampleStep);
  if (sparse_row_cost(plain, estimate * 3 / 4) >= count) return nullptr;
  const int64_t nonzeros = count_nonzeros(plain, 1);
  if (sparse_row_cost(plain, nonzeros) >= count || nonzeros >= UINT32_MAX) return nullptr;
  return std::make_shared<SparseMatrix>(kernels, plain, nonzeros);
}

}  // namespace sinew::cpu
