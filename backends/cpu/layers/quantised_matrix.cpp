// Products of values that the model itself has put on 8-bit grids.

#include <cmath>
#include <cstdint>
#include <vector>

#include "backends/cpu/layers/panel_matrix.h"

namespace sinew::cpu {
namespace {

class QuantisedMatrix final : public PanelMatrix {
 public:
  /// `stored` is [column][depth], in signed bytes.
  QuantisedMatrix(const MatrixKernels& kernels, const PlainMatrix& plain, const std::vector<int8_t>& stored,
                  const Grids& grids)
      : PanelMatrix(kernels, plain), input_scale_(1 / grids.input.scale) {
    const auto at = [&](int64_t column, int k) { return stored[column * depth_ + k]; };
    scales_ = Tensor(bias_.type());
    bytes += scales_.bytes();
    for (int column = 0; column < plain.columns; ++column) {
      scales_.data<float>()[column] = grids.input.scale * grids.columns[column].scale;
      bias_.data<float>()[column] /= scales_.data<float>()[column];
    }
    if (kernels.input == DType::Int16) {
      fill<int16_t>([&](int64_t column, int k) { return at(column, k) - grids.columns[column].zero_point; });
      return;
    }
    // Bytes have no room to subtract zero points, so their effect is taken off the sums.
    fill<int8_t>(at);
    input_offset_ = grids.input.zero_point + (kernels.input == DType::UInt8 ? 128 : 0);
    for (int column = 0; column < plain.columns; ++column) {
      double sum = 0;
      for (int k = 0; k < depth_; ++k) sum += at(column, k);
      bias_.data<float>()[column] -= input_offset_ * sum;
      if (grids.columns[column].zero_point == 0) continue;
      if (!terms_) terms_ = Tensor(bias_.type());
      terms_.data<float>()[column] = -grids.columns[column].zero_point;
    }
  }

 private:
  void narrow(const Narrowing& rows) const override { kernels_.narrow(rows, input_scale_, input_offset_); }

  float input_scale_;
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

std::shared_ptr<Matrix> pack_quantised(const MatrixKernels& kernels, const PlainMatrix& plain,
                                       const Grids& grids) {
  constexpr int kDeepest = INT32_MAX / (255 * 255);
  if (plain.depth > kDeepest) return nullptr;
  // The kernel adds the bias before it scales, so the bias must be a float in the sums' unit too.
  for (int column = 0; column < plain.columns; ++column) {
    if (!std::isfinite(plain.bias[column] / (grids.input.scale * grids.columns[column].scale)))
      return nullptr;
  }
  const std::vector<int8_t> stored = recover_bytes(plain, grids);
  return stored.empty() ? nullptr : std::make_shared<QuantisedMatrix>(kernels, plain, stored, grids);
}

}  // namespace sinew::cpu
