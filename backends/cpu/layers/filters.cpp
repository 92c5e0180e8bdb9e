#include "backends/cpu/layers/filters.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "backends/cpu/layers/sliding.h"

namespace sinew::cpu {
namespace {

// With fewer, most lanes of the sparse kernel would be empty.
constexpr int64_t kLeastSparsePixels = 16;

/// The grid of each of `count` channels. Empty unless the value was stored in bytes.
std::vector<Grids::Grid> byte_grids(const Value& value, size_t count) {
  if (!value.quantization || size_of(value.quantization->stored) != 1) return {};
  const Quantization& q = *value.quantization;
  const auto covers = [&](size_t size) { return size == 1 || (size == count && q.axis == 0); };
  if (!covers(q.scales.size()) || !covers(q.zero_points.size())) return {};
  std::vector<Grids::Grid> grids;
  for (size_t i = 0; i < count; ++i) {
    const float scale = q.scales[i % q.scales.size()];
    const int64_t zero_point =
        int64_t{q.zero_points[i % q.zero_points.size()]} - (q.stored == DType::UInt8) * 128;
    if (!std::isnormal(scale) || scale < 0 || zero_point < -128 || zero_point > 127) return {};
    grids.push_back({scale, static_cast<int>(zero_point)});
  }
  return grids;
}

std::optional<Grids> grids_of(const Target& target, const Graph& graph, const Node& node) {
  if (!target.quantised) return std::nullopt;
  const auto input = byte_grids(graph.input_of(node, 0), 1);
  auto columns = byte_grids(graph.input_of(node, 1), graph.output_of(node).type.shape.back());
  if (input.empty() || columns.empty()) return std::nullopt;
  return Grids{input.front(), std::move(columns)};
}

/// From [out, height, width, in] to [out, taps * in]. No taps at all become one of zeros.
Tensor select_taps(const Tensor& weights, const TapSet& taps) {
  const Shape& shape = weights.shape();
  const int64_t tap_count = taps.y.size() * taps.x.size();
  if (tap_count == shape[1] * shape[2]) return weights;
  Tensor selected({DType::Float32, {shape[0], std::max<int64_t>(1, tap_count) * shape[3]}});
  float* to = selected.data<float>();
  for (int64_t out = 0; out < shape[0]; ++out) {
    for (const int y : taps.y) {
      for (const int x : taps.x) {
        to = std::copy_n(weights.data<float>() + ((out * shape[1] + y) * shape[2] + x) * shape[3], shape[3],
                         to);
      }
    }
  }
  return selected;
}

std::shared_ptr<Matrix> pack(const Target& target, const PlainMatrix& plain,
                             const std::optional<Grids>& grids, int64_t first_column, bool may_be_sparse) {
  std::shared_ptr<Matrix> matrix;
  if (grids) {
    const auto first = grids->columns.begin() + first_column;
    matrix = pack_quantised(*target.quantised, plain, {grids->input, {first, first + plain.columns}});
  }
  if (!matrix && may_be_sparse) matrix = pack_sparse(target.kernels, plain);
  return matrix ? matrix : pack_dense(target, fastest_format(target, plain.columns, plain.depth), plain);
}

}  // namespace

const MatrixKernels& likely_format(const Target& target, const Graph& graph, const Node& node) {
  const Shape& weights = graph.input_of(node, 1).type.shape;
  if (grids_of(target, graph, node)) return *target.quantised;
  return fastest_format(target, weights[0], weights.count() / weights[0]);
}

MatrixLayer::MatrixLayer(std::shared_ptr<const Filters> filters, const std::string& name,
                         int64_t rows_per_matrix)
    : filters_(std::move(filters)) {
  const std::string& kind = filters_->front()->kind;
  kernel = kind.empty() ? name : concat(name, " ", kind);
  adds_residual = true;
  // Matrices of different kinds share out their columns differently.
  splits_channels = std::ranges::all_of(*filters_, [&](const auto& matrix) { return matrix->kind == kind; });
  for (const auto& matrix : *filters_) {
    cost += rows_per_matrix * matrix->row_cost;
    input_cost += rows_per_matrix * matrix->input_cost;
    weight_bytes += matrix->bytes;
    idle_bytes += matrix->idle_bytes;
    scratch_bytes = std::max<size_t>(scratch_bytes, round_up(matrix->scratch_bytes, kHostAlignment));
    least_pixels = std::max(least_pixels, matrix->least_rows);
  }
}

std::shared_ptr<const Filters> pack_filters(const Target& target, const Graph& graph, const Node& node,
                                            const std::vector<TapSet>& tap_sets) {
  const Shape& output = graph.output_of(node).type.shape;
  const int64_t groups = node.integer("group", 1);
  const int columns = output.back() / groups;
  const bool may_be_sparse = output[1] * output[2] >= kLeastSparsePixels;
  const std::optional<Grids> grids = grids_of(target, graph, node);

  std::string key = concat("filters|", weights_key(graph, node), "|", groups, "|", may_be_sparse);
  if (grids) key += concat("|", std::bit_cast<uint32_t>(grids->input.scale), "|", grids->input.zero_point);
  for (const TapSet& taps : tap_sets) key += concat("|", join(taps.y), "/", join(taps.x));

  return target.weights.share(key, [&] {
    const Tensor all_weights = graph.input_of(node, 1).constant->load();
    const Tensor bias = load_bias(graph, node);
    auto filters = std::make_shared<Filters>();
    for (const TapSet& taps : tap_sets) {
      const Tensor weights = select_taps(all_weights, taps);
      const int depth = weights.count() / output.back();
      for (int64_t first = 0; first < output.back(); first += columns) {
        const PlainMatrix plain{columns, depth, weights.data<float>() + first * depth,
                                bias.data<float>() + first};
        filters->push_back(pack(target, plain, grids, first, may_be_sparse));
      }
    }
    return filters;
  });
}

}  // namespace sinew::cpu
