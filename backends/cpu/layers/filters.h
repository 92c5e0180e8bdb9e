#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/layers/matrix.h"

namespace sinew::cpu {

/// Some of the taps of a convolution's kernel, by their indices along each axis.
struct TapSet {
  std::vector<int> y;
  std::vector<int> x;
};

/// A convolution's weights as matrices: one for each group, for each set of taps.
using Filters = std::vector<std::shared_ptr<const Matrix>>;

/// Chooses between integers, sparse and dense floats, and shares the result with other plans.
std::shared_ptr<const Filters> pack_filters(const Target& target, const Graph& graph, const Node& node,
                                            const std::vector<TapSet>& tap_sets);

/// The format that `pack_filters` will try first for an ungrouped convolution.
const MatrixKernels& likely_format(const Target& target, const Graph& graph, const Node& node);

/// What the ways of convolving share: they multiply rows by matrices, whose columns are the output's
/// channels.
class MatrixLayer : public Layer {
 public:
  Range channels_of(Share share) const final { return filters_->front()->columns_of(share); }

 protected:
  MatrixLayer(std::shared_ptr<const Filters> filters, const std::string& name, int64_t rows_per_matrix);

  std::shared_ptr<const Filters> filters_;
};

}  // namespace sinew::cpu
