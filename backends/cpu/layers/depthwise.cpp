#include "backends/cpu/layers/sliding.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

struct PackedDepthwise {
  /// [vector of channels][tap][lane].
  Tensor weights;
  Tensor bias;

  PackedDepthwise(const Tensor& plain, const Tensor& plain_bias, int lanes) {
    const int64_t channels = plain.shape()[0];
    const int64_t taps = plain.count() / channels;
    weights = Tensor({DType::Float32, {divide_up(channels, lanes), taps, lanes}});
    bias = Tensor({DType::Float32, {round_up(channels, lanes)}});
    const int64_t last_vector = std::max<int64_t>(0, channels - lanes);
    for (int64_t first = 0; first < channels; first += lanes) {
      for (int64_t lane = 0; lane < std::min<int64_t>(lanes, channels); ++lane) {
        const int64_t channel = std::min(first, last_vector) + lane;
        bias.data<float>()[first + lane] = plain_bias.data<float>()[channel];
        for (int64_t tap = 0; tap < taps; ++tap) {
          weights.data<float>()[first * taps + tap * lanes + lane] =
              plain.data<float>()[channel * taps + tap];
        }
      }
    }
  }
};

class Depthwise final : public Layer {
 public:
  Depthwise(const Target& target, const Graph& graph, const Node& node)
      : kernels_(target.kernels),
        window_(window_of(graph, node)),
        channels_(graph.output_of(node).type.shape.back()) {
    packed_ = target.weights.share("depthwise|" + weights_key(graph, node), [&] {
      return std::make_shared<PackedDepthwise>(graph.input_of(node, 1).constant->load(),
                                               load_bias(graph, node), kernels_.lanes);
    });
    kernel = concat("depthwise ", window_.y.taps, "x", window_.x.taps);
    cost = graph.output_of(node).type.shape.count() * (int64_t{window_.y.taps} * window_.x.taps + 8);
    weight_bytes = packed_->weights.bytes() + packed_->bias.bytes();
    scratch_bytes = window_.y.taps * sizeof(float*);
    splits_channels = true;
  }

  Range input_rows(Range rows) const override { return rows_under_window(window_.y, rows); }

  /// A last vector that overlaps stays with its neighbour.
  Range channels_of(Share share) const override {
    const Range vectors = share.of(channels_ / kernels_.lanes);
    const bool is_last = share.index + 1 == share.count;
    return {vectors.begin * kernels_.lanes, is_last ? channels_ : vectors.end * kernels_.lanes};
  }

  void run(const Band& band) const override {
    const int lanes = kernels_.lanes;
    const Range channels = channels_of(band.channels);
    const int first = channels.begin;
    Rows in = band.in;
    in.data += first;
    auto* const in_rows = reinterpret_cast<const float**>(band.scratch);

    DepthwiseRow row;
    row.in = in_rows;
    row.x = window_.x;
    row.in_stride = in.pixel_stride;
    row.out_stride = band.to.stride;
    row.channels = channels.size();
    row.weights_stride = size_t{1} * window_.y.taps * window_.x.taps * lanes;
    row.bias = packed_->bias.data<float>() + first;
    row.bounds = band.to.bounds;
    const float* weights = packed_->weights.data<float>() + first / lanes * row.weights_stride;
    for (int y = 0; y < band.rows; ++y) {
      const Range taps = list_rows(window_.y, band.top + y, in, in_rows);
      row.in_rows = taps.size();
      row.weights = weights + taps.begin * window_.x.taps * lanes;
      row.out = band.to.at(size_t{1} * y * window_.x.output, first).out;
      kernels_.depthwise(row);
    }
  }

 private:
  const Kernels& kernels_;
  Window window_;
  int channels_;
  std::shared_ptr<const PackedDepthwise> packed_;
};

}  // namespace

std::unique_ptr<Layer> make_depthwise(const Target& target, const Graph& graph, const Node& node) {
  const Traits& traits = traits_of(node);
  if (!traits.convolution || traits.transposed || !has_constant_weights(graph, node)) return nullptr;
  const int64_t groups = node.integer("group", 1);
  const bool is_depthwise = graph.input_of(node, 0).type.shape.back() == groups &&
                            graph.output_of(node).type.shape.back() == groups;
  return is_depthwise ? std::make_unique<Depthwise>(target, graph, node) : nullptr;
}

}  // namespace sinew::cpu
