// Winograd's convolution, F(m x m, 3 x 3). A tile of m by m outputs takes (m + 2)^2 multiplications for each
// pair of channels, in place of 9 m^2.

#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/layers/filters.h"
#include "backends/cpu/layers/sliding.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

using Taps = std::array<float, 3>;

/// The weights' transform along one axis, for the points of simd/winograd-inl.h.
std::span<const Taps> weight_transform(int outputs) {
  static constexpr std::array<Taps, 4> kForTwo{
      {{1, 0, 0}, {0.5f, 0.5f, 0.5f}, {0.5f, -0.5f, 0.5f}, {0, 0, 1}}};
  static constexpr std::array<Taps, 6> kForFour{{{1 / 4.f, 0, 0},
                                                 {-1 / 6.f, -1 / 6.f, -1 / 6.f},
                                                 {-1 / 6.f, 1 / 6.f, -1 / 6.f},
                                                 {1 / 24.f, 1 / 12.f, 1 / 6.f},
                                                 {1 / 24.f, -1 / 12.f, 1 / 6.f},
                                                 {0, 0, 1}}};
  return outputs == 2 ? std::span<const Taps>(kForTwo) : kForFour;
}

/// From [outer, 3, inner] to [outer, inner].
void mix_taps(const Taps& mix, const float* in, int64_t outer, int64_t inner, float* out) {
  for (int64_t i = 0; i < outer; ++i, in += 3 * inner) {
    for (int64_t k = 0; k < inner; ++k)
      *out++ = mix[0] * in[k] + mix[1] * in[inner + k] + mix[2] * in[2 * inner + k];
  }
}

/// A size of tile and a number format, for one layer.
struct Variant {
  int outputs;
  const MatrixKernels* format;
  Window window;
  int channels;
  int columns;

  int planes() const { return (outputs + 2) * (outputs + 2); }
  int64_t tiles_across() const { return divide_up(window.x.output, outputs); }
  int64_t tiles() const { return divide_up(window.y.output, outputs) * tiles_across(); }
  /// In the unit of Layer::cost.
  int64_t input_cost() const { return tiles() * planes() * 6 * channels; }
  int64_t transforms_cost() const { return input_cost() + tiles() * planes() * 5 * columns; }
};

/// The time for one image, with that of fetching the weights, which decides the matter for a small image.
double cost_of_products(const MatrixKernels& format, int64_t rows, int64_t columns, int64_t depth) {
  constexpr double kCostOfByte = 1;
  // Fewer rows cannot hide the latency of their sums.
  constexpr int64_t kLeastRows = 4;
  return std::max(rows, kLeastRows) * static_cast<double>(dense_row_cost(format, columns, depth)) +
         kCostOfByte * columns * depth * size_of(format.input);
}

double cost_of(const Variant& it) {
  return it.planes() * cost_of_products(*it.format, it.tiles(), it.columns, it.channels) +
         it.transforms_cost();
}

std::shared_ptr<const Filters> pack_planes(const Target& target, const Graph& graph, const Node& node,
                                           const Variant& variant) {
  const std::string key = concat("winograd|", weights_key(graph, node), "|", variant.outputs);
  return target.weights.share(key, [&] {
    const Tensor weights = graph.input_of(node, 1).constant->load(), bias = load_bias(graph, node);
    const int64_t columns = variant.columns, channels = variant.channels;
    std::vector<float> rows_mixed(columns * 3 * channels), plane(columns * channels), zeros(columns);
    const std::span<const Taps> transform = weight_transform(variant.outputs);
    auto filters = std::make_shared<Filters>();
    for (const Taps& y : transform) {
      mix_taps(y, weights.data<float>(), columns, 3 * channels, rows_mixed.data());
      for (const Taps& x : transform) {
        mix_taps(x, rows_mixed.data(), columns, channels, plane.data());
        // The output transform adds the plane of the point (1, 1) to every pixel once.
        const bool has_bias = &y == &transform[1] && &x == &transform[1];
        filters->push_back(pack_dense(
            target, *variant.format,
            {variant.columns, variant.channels, plane.data(), has_bias ? bias.data<float>() : zeros.data()}));
      }
    }
    return filters;
  });
}

/// Transforms a block of tiles, multiplies each plane by its matrix, and transforms the products back.
class Winograd final : public MatrixLayer {
 public:
  Winograd(const Target& target, const Graph& graph, const Node& node, const Variant& variant, int64_t images)
      : MatrixLayer(pack_planes(target, graph, node, variant),
                    concat("winograd ", variant.outputs, "x", variant.outputs), images * variant.tiles()),
        variant_(variant),
        transforms_(target.kernels.winograd[variant.outputs / 4]),
        in_stride_(round_up(variant.channels, target.kernels.lanes)),
        out_stride_(round_up(variant.columns, target.kernels.lanes)),
        padding_({DType::Float32, {variant.channels}}),
        planes_offset_(scratch_bytes) {
    // Large weights come from afar for each block, so they are worth a block that overflows the cache.
    constexpr size_t kBlockBytes = 192 << 10;
    constexpr int64_t kTileUnit = 12, kMostTiles = 4 * kTileUnit;
    const size_t tile_bytes = variant.planes() * (in_stride_ + out_stride_) * sizeof(float);
    const int64_t fitting = std::max(kBlockBytes, weight_bytes) / tile_bytes / kTileUnit * kTileUnit;
    block_tiles_ = std::min(variant.tiles(), std::clamp(fitting, kTileUnit, kMostTiles));
    scratch_bytes +=
        variant.planes() * (plane_stride(in_stride_) + plane_stride(out_stride_)) * sizeof(float);
    cost += images * variant.transforms_cost();
    input_cost += images * variant.input_cost();
    row_unit = variant.outputs;
    least_pixels = block_tiles_ * variant.outputs * variant.outputs;
  }

  Range input_rows(Range rows) const override { return rows_under_window(variant_.window.y, rows); }

  void run(const Band& band) const override {
    const int64_t first = band.top / row_unit * variant_.tiles_across();
    const int64_t count = divide_up(band.rows, row_unit) * variant_.tiles_across();
    const int blocks = divide_up(count, block_tiles_);
    for (int block = 0; block < blocks; ++block) {
      const Range tiles = Share{block, blocks}.of(count);
      convolve(band, {first + tiles.begin, first + tiles.end});
    }
  }

 private:
  /// The extra line keeps the planes from all meeting in the same sets of the cache.
  size_t plane_stride(size_t tile_stride) const {
    constexpr size_t kLineFloats = kHostAlignment / sizeof(float);
    return (divide_up(block_tiles_ * tile_stride, kLineFloats) | 1) * kLineFloats;
  }

  /// Calls `visit(top, left, index)` for each, with its place in the output.
  template <typename Visit>
  void for_each_tile(Range tiles, Visit visit) const {
    int top = tiles.begin / variant_.tiles_across() * row_unit;
    int left = tiles.begin % variant_.tiles_across() * row_unit;
    for (int64_t index = 0; index < tiles.size(); ++index, left += row_unit) {
      if (left >= variant_.window.x.output) {
        top += row_unit;
        left = 0;
      }
      visit(top, left, index);
    }
  }

  void convolve(const Band& band, Range tiles) const {
    const size_t in_plane = plane_stride(in_stride_), out_plane = plane_stride(out_stride_);
    auto* const inputs = reinterpret_cast<float*>(band.scratch + planes_offset_);
    float* const products = inputs + variant_.planes() * in_plane;
    transform_inputs(band.in, tiles, inputs);
    Product product{.in = inputs,
                    .in_stride = in_stride_,
                    .rows = tiles.size(),
                    .to = {products, out_stride_},
                    .columns = band.channels,
                    .scratch = band.scratch};
    for (const auto& matrix : *filters_) {
      matrix->multiply(product);
      product.in += in_plane;
      product.to.out += out_plane;
    }
    const Range columns = channels_of(band.channels);
    const int width = variant_.window.x.output;
    for_each_tile(tiles, [&](int top, int left, int64_t index) {
      const int64_t y = top - band.top;
      transforms_.transform_output(products + index * out_stride_ + columns.begin, out_plane, columns.size(),
                                   std::min<int>(row_unit, band.rows - y), std::min(row_unit, width - left),
                                   width, band.to.at(y * width + left, columns.begin));
    });
  }

  void transform_inputs(const Rows& in, Range tiles, float* planes) const {
    const Window& window = variant_.window;
    const size_t in_plane = plane_stride(in_stride_);
    std::array<const float*, WinogradKernels::kMaxSide> rows{};
    InputTile tile{rows.data(),           0, window.x.input, in.pixel_stride, variant_.channels,
                   padding_.data<float>()};
    for_each_tile(tiles, [&](int top, int left, int64_t index) {
      for (int i = 0; (index == 0 || left == 0) && i < row_unit + 2; ++i) {
        const int y = top - window.y.pad_before + i;
        rows[i] = y >= 0 && y < window.y.input ? in[y] : nullptr;
      }
      tile.left = left - window.x.pad_before;
      transforms_.transform_input(tile, planes + index * in_stride_, in_plane);
    });
  }

  Variant variant_;
  WinogradKernels transforms_;
  /// Between the tiles in a plane.
  size_t in_stride_;
  size_t out_stride_;
  Tensor padding_;
  size_t planes_offset_;
  int64_t block_tiles_ = 0;
};

bool has_three_plain_taps(const WindowAxis& axis) {
  return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
}

}  // namespace

std::unique_ptr<Layer> make_winograd(const Target& target, const Graph& graph, const Node& node) {
  const Traits& traits = traits_of(node);
  if (!target.may_transform || !traits.convolution || traits.transposed) return nullptr;
  if (node.integer("group", 1) != 1 || !has_constant_weights(graph, node)) return nullptr;
  const Window window = window_of(graph, node);
  if (!has_three_plain_taps(window.y) || !has_three_plain_taps(window.x)) return nullptr;

  const Shape& output = graph.output_of(node).type.shape;
  const int channels = graph.input_of(node, 0).type.shape.back(), columns = output.back();
  if (channels < target.kernels.lanes) return nullptr;
  // The large tile magnifies rounding some twentyfold, which only floats can afford. The small one doubles
  // it, which bytes and halves cannot.
  const MatrixKernels& fastest = fastest_format(target, columns, channels);
  const Variant large{4, &target.kernels.fp32, window, channels, columns};
  const Variant small{2, fastest.input == DType::Int16 ? &fastest : large.format, window, channels, columns};
  const Variant& best = cost_of(large) < cost_of(small) ? large : small;
  const double direct = cost_of_products(likely_format(target, graph, node), output[1] * output[2], columns,
                                         int64_t{9} * channels);
  if (cost_of(best) >= direct) return nullptr;
  return std::make_unique<Winograd>(target, graph, node, best, output[0]);
}

}  // namespace sinew::cpu
