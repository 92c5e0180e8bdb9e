#include <algorithm>

#include "backends/cpu/base/own_operators.h"
#include "backends/cpu/layers/layer.h"

namespace sinew::cpu {
namespace {

class Resize final : public Layer {
 public:
  Resize(const Target& target, const Graph& graph, const Node& node)
      : kernels_(target.kernels),
        y_taps_(taps_of(node, 'y')),
        x_taps_(taps_of(node, 'x')),
        channels_(graph.output_of(node).type.shape.back()) {
    kernel = "resize";
    cost = graph.output_of(node).type.shape.count() * 12;
    adds_residual = true;
  }

  Range input_rows(Range rows) const override {
    return {y_taps_[rows.begin].first, y_taps_[rows.end - 1].second + 1};
  }

  void run(const Band& band) const override {
    for (int y = 0; y < band.rows; ++y) {
      const ResizeTap& tap = y_taps_[band.top + y];
      kernels_.resize({.upper = band.in[tap.first],
                       .lower = band.in[tap.second],
                       .in_stride = band.in.pixel_stride,
                       .lower_weight = tap.weight,
                       .taps = x_taps_.data(),
                       .width = static_cast<int>(x_taps_.size()),
                       .channels = channels_,
                       .to = band.to.at(y * x_taps_.size(), 0)});
    }
  }

 private:
  const Kernels& kernels_;
  std::vector<ResizeTap> y_taps_;
  std::vector<ResizeTap> x_taps_;
  int channels_;
};

}  // namespace

std::unique_ptr<Layer> make_resize(const Target& target, const Graph& graph, const Node& node) {
  return node.op == kResizeImage ? std::make_unique<Resize>(target, graph, node) : nullptr;
}

}  // namespace sinew::cpu
