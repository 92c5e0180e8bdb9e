#include <algorithm>
#include <map>
#include <vector>

#include "backends/cpu/base/own_operators.h"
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
    clamps = false;
    const int64_t at_once = int64_t{window_.x.output} * window_.y.taps * window_.x.taps;
    const int64_t in_turn =
        int64_t{window_.x.input} * (window_.y.taps + 2) + int64_t{window_.x.output} * window_.x.taps;
    separates_ = in_turn < at_once;
    const int64_t rows = graph.output_of(node).type.shape[0] * window_.y.output;
    cost = rows * std::min(at_once, in_turn) * round_up(channels_, kernels_.lanes) * 4;
    scratch_bytes = columns_offset() + (separates_ ? sizeof(float) * window_.x.input * channels_ : 0);
  }

  Range input_rows(Range rows) const override { return rows_under_window(window_.y, rows); }

  void run(const Band& band) const override {
    auto* const in_rows = reinterpret_cast<const float**>(band.scratch);
    for (int y = 0; y < band.rows; ++y) {
      PoolRow row{{.in = in_rows,
                   .in_rows = static_cast<int>(list_rows(window_.y, band.top + y, band.in, in_rows).size()),
                   .x = window_.x,
                   .in_stride = band.in.pixel_stride,
                   .out_stride = band.to.stride,
                   .channels = channels_,
                   .out = band.to.at(size_t{1} * y * window_.x.output, 0).out}};
      if (separates_) {
        in_rows[0] = fold_columns(row, reinterpret_cast<float*>(band.scratch + columns_offset()));
        row.in_rows = 1;
        row.in_stride = channels_;
      }
      row.scales = x_scales_.data();
      row.scale = y_scales_[band.top + y];
      kernels_.pool(row, fold_);
    }
  }

 private:
  size_t columns_offset() const { return round_up(window_.y.taps * sizeof(float*), kHostAlignment); }

  /// Folds the rows under the window into one.
  const float* fold_columns(PoolRow row, float* out) const {
    row.x = {.input = window_.x.input, .output = window_.x.input};
    row.out = out;
    row.out_stride = channels_;
    kernels_.pool(row, fold_);
    return out;
  }

  const Kernels& kernels_;
  Window window_;
  Fold fold_;
  int channels_;
  /// Whether it folds down the window and then across, which a large window makes worth while.
  bool separates_ = false;
  std::vector<float> y_scales_;
  std::vector<float> x_scales_;
};

/// A sum over a window, in which each tap has channels of its own.
class TapSum final : public Layer {
 public:
  TapSum(const Target& target, const Graph& graph, const Node& node)
      : kernels_(target.kernels),
        window_(window_of_tap_sum(graph, node)),
        channels_(graph.output_of(node).type.shape.back()) {
    kernel = "sum taps";
    clamps = false;
    cost = graph.input_of(node, 0).type.shape.count() * 4;
    scratch_bytes = window_.y.taps * sizeof(float*);
  }

  Range input_rows(Range rows) const override { return rows_under_window(window_.y, rows); }

  void run(const Band& band) const override {
    auto* const in_rows = reinterpret_cast<const float**>(band.scratch);
    for (int y = 0; y < band.rows; ++y) {
      const Range taps = list_rows(window_.y, band.top + y, band.in, in_rows);
      for (int64_t i = 0; i < taps.size(); ++i) in_rows[i] += (taps.begin + i) * window_.x.taps * channels_;
      PoolRow row{{.in = in_rows,
                   .in_rows = static_cast<int>(taps.size()),
                   .x = window_.x,
                   .in_stride = band.in.pixel_stride,
                   .out_stride = band.to.stride,
                   .channels = channels_,
                   .out = band.to.at(size_t{1} * y * window_.x.output, 0).out}};
      row.tap_stride = channels_;
      kernels_.pool(row, Fold::Sum);
    }
  }

 private:
  const Kernels& kernels_;
  Window window_;
  int channels_;
};

}  // namespace

std::unique_ptr<Layer> make_pool(const Target& target, const Graph& graph, const Node& node) {
  if (node.op == kSumTaps) return std::make_unique<TapSum>(target, graph, node);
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
