#include <map>

#include "backends/cpu/layers/sliding.h"

namespace sinew::cpu {
namespace {

/// For each output, one over the number of taps that an average counts.
std::vector<float> averaging_scales(const WindowAxis& axis, bool counts_padding) {
  const int64_t low = counts_padding ? -axis.pad_before : 0;
  const int64_t high = int64_t{axis.input} + (counts_padding ? axis.pad_after : 0);
  std::vector<float> scales;
  for (int64_t output = 0; output < axis.output; ++output) {
    int counted = 0;
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const int64_t source = output * axis.stride - axis.pad_before + tap * axis.dilation;
      counted += source >= low && source < high;
    }
    scales.push_back(1.0f / std::max(counted, 1));
  }
  return scales;
}

class Pool final : public Layer {
 public:
  Pool(const Target& target, const Graph& graph, const Node& node, Fold fold)
      : kernels_(target.kernels),
        window_(window_of(graph, node)),
        fold_(fold),
        channels_(graph.output_of(node).type.shape.back()),
        y_scales_(averaging_scales(window_.y, node.integer("count_include_pad", 0))),
        x_scales_(averaging_scales(window_.x, node.integer("count_include_pad", 0))) {
    kernel = "pool";
    const int64_t pixels = graph.output_of(node).type.shape.count() / channels_;
    cost = pixels * round_up(channels_, kernels_.lanes) * window_.y.taps * window_.x.taps * 4;
    scratch_bytes = window_.y.taps * sizeof(float*);
  }

  Range input_rows(Range rows) const override { return rows_under_window(window_.y, rows); }

  void run(const Band& band) const override {
    auto* const in_rows = reinterpret_cast<const float**>(band.scratch);
    WindowRow row{.in = in_rows, .x = window_.x, .stride = band.to.stride, .channels = channels_};
    for (int y = 0; y < band.rows; ++y) {
      row.in_rows = list_rows(window_.y, band.top + y, band.in, in_rows).size();
      row.out = band.to.at(size_t{1} * y * window_.x.output, 0).out;
      kernels_.pool(row, fold_, x_scales_.data(), y_scales_[band.top + y]);
    }
  }

 private:
  const Kernels& kernels_;
  Window window_;
  Fold fold_;
  int channels_;
  std::vector<float> y_scales_;
  std::vector<float> x_scales_;
};

}  // namespace

std::unique_ptr<Layer> make_pool(const Target& target, const Graph& graph, const Node& node) {
  static const std::map<std::string_view, Fold> kFolds{{"AveragePool", Fold::Sum}, {"MaxPool", Fold::Max}};
  const auto fold = kFolds.find(node.op);
  if (fold == kFolds.end()) return nullptr;
  // Tables here grow with the window, which padding can make far larger than the image.
  const Window window = window_of(graph, node);
  constexpr int kMostTaps = 1 << 10;
  if (std::max(window.y.taps, window.x.taps) > kMostTaps) return nullptr;
  return std::make_unique<Pool>(target, graph, node, fold->second);
}

}  // namespace sinew::cpu
