// Products of floats, computed in integers whose scales are fitted to the numbers. docs/cpu.md explains
// why that is safe on any model.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "backends/cpu/layers/panel_matrix.h"

namespace sinew::cpu {
namespace {

// A sum of products is at most the product of the two vectors' lengths, so this keeps it within 31 bits.
// Rounding can add half of the root of the depth to each length, which `kDeepest` allows for.
constexpr float kColumnLength = 65000;
constexpr int kDeepest = 1 << 16;

/// The size under which a sum shows that its terms have cancelled, so that their rounding counts for more.
float least_trusted_sum(bool of_bytes, int depth) {
  // Terms that are independent of each other sum to about this. Bytes have a deviation of some 45.
  const float root = std::sqrt(static_cast<float>(depth));
  const float usual = of_bytes ? 45 * 45 * root : kFittedLength * kColumnLength / root;
  // Rounding has a deviation of 0.29 for each number, and the other vector's length multiplies that.
  const float noise = 0.29f * std::hypot(kFittedLength, kColumnLength);
  return of_bytes ? usual / 7 : std::max(usual / 8, 512 * noise);
}

/// A weight is integer * its column's scale * its place's gain.
struct Fit {
  std::vector<float> gains;
  std::vector<float> inverse_gains;
  std::vector<float> scales;
};

float inverse_or_zero(float value) { return std::isnormal(value) ? 1 / value : 0; }

/// Training can leave weights so small that their squares are no floats. Next to a bias, they add nothing.
bool is_dead(const PlainMatrix& plain, int64_t column) {
  const float negligible = std::abs(plain.bias[column]) * 1e-15f;
  const float* weights = plain.weights + column * plain.depth;
  return std::all_of(weights, weights + plain.depth,
                     [=](float weight) { return std::abs(weight) <= negligible; });
}

/// Gives each place in the depth the same share of the columns. The input then counts by what it adds to
/// the results, so a channel with large numbers and small weights takes no precision from the others.
/// Columns are levelled in turn, so that each has an equal say.
std::vector<float> balancing_gains(const PlainMatrix& plain) {
  constexpr int kRounds = 2;
  std::vector<float> shares(plain.depth, 1), inverses(plain.depth), squares(plain.depth);
  for (int round = 0; round < kRounds; ++round) {
    std::ranges::transform(shares, inverses.begin(), inverse_or_zero);
    std::ranges::fill(shares, 0);
    for (int64_t column = 0; column < plain.columns; ++column) {
      const float* weights = plain.weights + column * plain.depth;
      std::transform(weights, weights + plain.depth, squares.begin(), [](float w) { return w * w; });
      const float say =
          inverse_or_zero(std::transform_reduce(squares.begin(), squares.end(), inverses.begin(), 0.0f));
      for (int k = 0; k < plain.depth; ++k) shares[k] += squares[k] * say;
    }
  }
  for (float& share : shares) share = std::sqrt(share);
  return shares;
}

/// Empty if floats cannot hold the fit, or if a column leaves out most of the input, whose rounding it would
/// share all the same.
std::optional<Fit> fit_weights(const PlainMatrix& plain, bool to_bytes) {
  Fit fit{balancing_gains(plain)};
  // In bytes the largest number sets a row's scale, so the weights keep some of the differences.
  if (to_bytes) std::ranges::for_each(fit.gains, [](float& gain) { gain = std::pow(gain, 0.75f); });
  std::ranges::transform(fit.gains, std::back_inserter(fit.inverse_gains), inverse_or_zero);
  const int64_t used = std::ranges::count_if(fit.gains, [](float gain) { return gain > 0; });
  std::vector<float> sizes(plain.depth);
  for (int64_t column = 0; column < plain.columns; ++column) {
    const float* weights = plain.weights + column * plain.depth;
    std::transform(weights, weights + plain.depth, fit.inverse_gains.begin(), sizes.begin(),
                   [](float weight, float inverse) { return std::abs(weight * inverse); });
    const float largest =
        std::reduce(sizes.begin(), sizes.end(), 0.0f, [](float a, float b) { return std::max(a, b); });
    const float length = std::sqrt(std::transform_reduce(sizes.begin(), sizes.end(), sizes.begin(), 0.0f));
    const float scale = to_bytes ? largest / INT8_MAX : std::max(largest / INT16_MAX, length / kColumnLength);
    if (!std::isfinite(length)) return std::nullopt;
    if (is_dead(plain, column)) {
      fit.scales.push_back(0);
      continue;
    }
    if (!std::isnormal(scale) || !std::isfinite(plain.bias[column] / scale)) return std::nullopt;
    const int64_t kept = std::ranges::count_if(sizes, [=](float size) { return 2 * size > scale; });
    if (!to_bytes && 2 * kept < used) return std::nullopt;
    fit.scales.push_back(scale);
  }
  return fit;
}

class FittedMatrix final : public PanelMatrix {
 public:
  FittedMatrix(const MatrixKernels& kernels, const MatrixKernels& exact, const PlainMatrix& plain,
               const Fit& fit)
      : PanelMatrix(kernels, plain),
        gains_({DType::Float32, {plain.depth}}),
        least_trusted_(least_trusted_sum(kernels.input != DType::Int16, plain.depth)),
        exact_(exact, plain) {
    std::ranges::copy(fit.gains, gains_.data<float>());
    scales_ = Tensor(bias_.type());
    std::vector<float> inverse_scales;
    for (int column = 0; column < plain.columns; ++column) {
      inverse_scales.push_back(inverse_or_zero(fit.scales[column]));
      scales_.data<float>()[column] = fit.scales[column] > 0 ? fit.scales[column] : 1;
      bias_.data<float>()[column] /= scales_.data<float>()[column];
    }
    const auto integer = [&](int64_t column, int k) {
      const float real = plain.weights[column * depth_ + k] * fit.inverse_gains[k] * inverse_scales[column];
      return static_cast<int>(real + std::copysign(0.5f, real));
    };
    if (kernels.input == DType::Int16) {
      fill<int16_t>(integer);
    } else {
      fill<int8_t>(integer);
      terms_ = Tensor(bias_.type());
      for (int column = 0; column < plain.columns; ++column) {
        for (int k = 0; k < depth_; ++k) terms_.data<float>()[column] += integer(column, k);
      }
    }
    exact_.fill<float>([&](int64_t column, int k) { return plain.weights[column * depth_ + k]; });
    idle_bytes = exact_.bytes;
    bytes += gains_.bytes() + scales_.bytes();
  }

 private:
  void narrow(const Narrowing& rows) const override { kernels_.narrow_to_fit(rows, gains_.data<float>()); }

  void multiply_block(const Product& product, Range rows, PanelProduct& p, Range columns) const override {
    std::array<int, kMostNarrowRows> doubtful;
    Doubts doubts{.least_result = least_trusted_, .rows = doubtful.data()};
    p.doubts = &doubts;
    multiply_panel(p, columns);
    p.doubts = nullptr;
    for (int first = 0, end = 0; first < doubts.count; first = end) {
      for (end = first + 1; end < doubts.count && doubtful[end] == doubtful[end - 1] + 1;) ++end;
      PanelProduct again =
          exact_.read_in_place(product, {rows.begin + doubtful[first], rows.begin + doubtful[end - 1] + 1});
      again.to = p.to.at(doubtful[first], 0);
      exact_.multiply_panel(again, columns);
    }
  }

  Tensor gains_;
  float least_trusted_;
  PanelMatrix exact_;
};

}  // namespace

std::shared_ptr<Matrix> pack_fitted(const MatrixKernels& kernels, const MatrixKernels& exact,
                                    const PlainMatrix& plain) {
  if (plain.depth > kDeepest) return nullptr;
  const std::optional<Fit> fit = fit_weights(plain, kernels.input != DType::Int16);
  return fit ? std::make_shared<FittedMatrix>(kernels, exact, plain, *fit) : nullptr;
}

}  // namespace sinew::cpu
