#include <algorithm>

#include "backends/cpu/layers/filters.h"
#include "backends/cpu/layers/sliding.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

/// Outputs `first`, `first + step` and so on along one axis, which all use the same taps. A convolution has
/// one phase; a transposed one has as many as its stride, and each is an ordinary convolution.
struct Phase {
  int first = 0;
  int step = 1;
  int outputs = 0;
  std::vector<int> taps;
  /// For each tap, output i of the phase reads input i * input_step + offset.
  std::vector<int64_t> offsets;
  int input_step = 1;
};

std::vector<Phase> phases_of(const WindowAxis& axis, bool is_transposed) {
  const int step = is_transposed ? axis.stride : 1;
  std::vector<Phase> phases;
  for (int first = 0; first < std::min(step, axis.output); ++first) {
    Phase phase{first, step, static_cast<int>(divide_up(axis.output - first, step))};
    phase.input_step = is_transposed ? 1 : axis.stride;
    for (int tap = 0; tap < axis.taps; ++tap) {
      const int64_t reach = int64_t{tap} * axis.dilation - axis.pad_before;
      if ((first - reach) % step != 0) continue;
      phase.taps.push_back(tap);
      phase.offsets.push_back(is_transposed ? (first - reach) / step : reach);
    }
    phases.push_back(std::move(phase));
  }
  return phases;
}

/// The pixels are the rows, as they lie.
class Pointwise final : public MatrixLayer {
 public:
  Pointwise(const Target& target, const Graph& graph, const Node& node, const Shape& input)
      : MatrixLayer(pack_filters(target, graph, node, {{{0}, {0}}}), "pointwise",
                    input.count() / input.back()),
        width_(input[2]) {}

  Range input_rows(Range rows) const override { return rows; }

  void run(const Band& band) const override {
    for (int y = 0, rows = 0; y < band.rows; y += rows) {
      rows = std::min(band.rows - y, band.in.contiguous_from(band.top + y));
      filters_->front()->multiply({.in = band.in[band.top + y],
                                   .in_stride = band.in.pixel_stride,
                                   .rows = rows * width_,
                                   .to = band.to.at(y * width_, 0),
                                   .columns = band.channels,
                                   .scratch = band.scratch});
    }
  }

 private:
  int64_t width_;
};

std::vector<TapSet> tap_sets(const std::vector<Phase>& y_phases, const std::vector<Phase>& x_phases) {
  std::vector<TapSet> sets;
  for (const Phase& y : y_phases) {
    for (const Phase& x : x_phases) sets.push_back({y.taps, x.taps});
  }
  return sets;
}

/// The rows are patches of the input. They are read where they lie, or else copied a few at a time into
/// memory that stays in the cache.
class PatchConvolution final : public MatrixLayer {
 public:
  PatchConvolution(const Target& target, const Graph& graph, const Node& node, const Window& window,
                   std::vector<Phase> y_phases, std::vector<Phase> x_phases)
      : MatrixLayer(pack_filters(target, graph, node, tap_sets(y_phases, x_phases)),
                    concat(traits_of(node).transposed ? "transposed conv " : "conv ", window.y.taps, "x",
                           window.x.taps),
                    graph.output_of(node).type.shape[0] * y_phases[0].outputs * x_phases[0].outputs),
        kernels_(target.kernels),
        window_(window),
        is_transposed_(traits_of(node).transposed),
        y_phases_(std::move(y_phases)),
        x_phases_(std::move(x_phases)),
        groups_(node.integer("group", 1)),
        group_channels_(graph.input_of(node, 0).type.shape.back() / groups_),
        group_outputs_(graph.output_of(node).type.shape.back() / groups_),
        patches_offset_(scratch_bytes) {
    splits_channels = splits_channels && groups_ == 1;
    const size_t patch_bytes = patch_stride(window.y.taps, window.x.taps) * sizeof(float);
    const int64_t pixels = int64_t{y_phases_[0].outputs} * x_phases_[0].outputs;
    // Two patches have room for the segments of one, too.
    const int64_t affordable = std::max<size_t>(2, kMostBlockBytes / patch_bytes);
    block_pixels_ = std::min<int64_t>({pixels, affordable, std::max(least_pixels, kLeastBlockPixels)});
    scratch_bytes += block_pixels_ * patch_bytes;
  }

  Range input_rows(Range rows) const override {
    const WindowAxis& y = window_.y;
    if (!is_transposed_) return rows_under_window(y, rows);
    const auto first_reaching = [&](int64_t row) {
      return std::min<int64_t>(y.input, divide_up(std::max<int64_t>(0, row + y.pad_before), y.stride));
    };
    return {first_reaching(rows.begin - int64_t{y.taps - 1} * y.dilation), first_reaching(rows.end)};
  }

  void run(const Band& band) const override {
    auto matrix = filters_->begin();
    for (const Phase& y : y_phases_) {
      const Range rows{divide_up(std::max(0, band.top - y.first), y.step),
                       divide_up(std::max(0, band.top + band.rows - y.first), y.step)};
      for (const Phase& x : x_phases_) {
        for (int group = 0; group < groups_; ++group) convolve(band, {y, x, group, **matrix++}, rows);
      }
    }
  }

 private:
  static constexpr int kLeastBlockPixels = 96;
  static constexpr size_t kMostBlockBytes = 16 << 20;
  // With fewer in a row, the pixels at its ends would take too much of the time.
  static constexpr int kLeastPixelsInPlace = 48;

  struct Part {
    const Phase& y;
    const Phase& x;
    int group;
    const Matrix& matrix;
  };

  /// One row of the input.
  struct Pixels {
    /// Null in the padding.
    const float* first;
    size_t stride;
  };

  /// Copies overshoot by up to a vector.
  size_t patch_stride(size_t y_taps, size_t x_taps) const {
    return std::max<size_t>(1, y_taps * x_taps) * group_channels_ + kernels_.lanes;
  }

  /// `rows` are those of the phase.
  void convolve(const Band& band, const Part& part, Range rows) const {
    const int64_t width = part.x.outputs;
    const Range middle = taps_adjoin(band.in, part.x) && part.matrix.reads_segments && !part.y.taps.empty()
                             ? inside(part.x, {0, width}, part.x.offsets.front(), part.x.offsets.back())
                             : Range{};
    const bool in_place = middle.size() >= kLeastPixelsInPlace;
    // A block of patches may run on into the next row if its outputs stay evenly spaced.
    if (!in_place && part.y.step == 1 && part.x.step == 1) {
      return multiply_patches(band, part, {rows.begin * width, rows.end * width});
    }
    for (int64_t y = rows.begin, first = y * width; y < rows.end; ++y, first += width) {
      const Range done = in_place && multiply_in_place(band, part, y, middle) ? middle : Range{};
      multiply_patches(band, part, {first, first + done.begin});
      multiply_patches(band, part, {first + done.end, first + width});
    }
  }

  bool taps_adjoin(const Rows& in, const Phase& x) const {
    return in.pixel_stride == group_channels_ && !x.taps.empty() &&
           x.offsets.back() - x.offsets.front() + 1 == std::ssize(x.taps);
  }

  Destination destination(const Band& band, const Part& part, int64_t y, int64_t x) const {
    const int64_t pixel =
        (part.y.first + y * part.y.step - band.top) * window_.x.output + part.x.first + x * part.x.step;
    Destination to = band.to.at(pixel, part.group * group_outputs_);
    to.stride *= part.x.step;
    to.residual_stride *= part.x.step;
    return to;
  }

  /// Each row of the window is one segment of the patch. Returns false if one lies in the padding.
  bool multiply_in_place(const Band& band, const Part& part, int64_t y, Range xs) const {
    const std::span segments(reinterpret_cast<ptrdiff_t*>(band.scratch + patches_offset_),
                             part.y.taps.size());
    for (size_t tap = 0; tap < segments.size(); ++tap) {
      const int64_t source = y * part.y.input_step + part.y.offsets[tap];
      if (source < 0 || source >= window_.y.input) return false;
      segments[tap] = (band.in[source] - band.in.data) * sizeof(float);
    }
    part.matrix.multiply(
        {.in = band.in.data + (xs.begin * part.x.input_step + part.x.offsets.front()) * band.in.pixel_stride,
         .in_stride = part.x.input_step * band.in.pixel_stride,
         .rows = xs.size(),
         .to = destination(band, part, y, xs.begin),
         .columns = band.channels,
         .scratch = band.scratch,
         .segments = segments});
    return true;
  }

  /// `pixels` count along the rows of the phase.
  void multiply_patches(const Band& band, const Part& part, Range pixels) const {
    const int64_t width = part.x.outputs;
    const size_t stride = patch_stride(part.y.taps.size(), part.x.taps.size());
    auto* const patches = reinterpret_cast<float*>(band.scratch + patches_offset_);
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += block_pixels_) {
      const int64_t count = std::min<int64_t>(pixels.end - pixel, block_pixels_);
      for (int64_t done = 0, length = 0; done < count; done += length) {
        const int64_t x = (pixel + done) % width;
        length = std::min(count - done, width - x);
        copy_patches(band.in, part, (pixel + done) / width, {x, x + length}, patches + done * stride, stride);
      }
      part.matrix.multiply({patches, stride, count, destination(band, part, pixel / width, pixel % width),
                            band.channels, band.scratch});
    }
  }

  /// Copies the patches of outputs `xs` in row `y` of the phase.
  void copy_patches(const Rows& in, const Part& part, int64_t y, Range xs, float* patches,
                    size_t stride) const {
    if (part.y.taps.empty() || part.x.taps.empty()) {
      std::fill_n(patches, xs.size() * stride, 0.0f);
      return;
    }
    const std::vector<int64_t>& offsets = part.x.offsets;
    for (const int64_t y_offset : part.y.offsets) {
      const int64_t source = y * part.y.input_step + y_offset;
      const bool is_inside = source >= 0 && source < window_.y.input;
      const Pixels row{is_inside ? in[source] + part.group * group_channels_ : nullptr, in.pixel_stride};
      const Range whole = row.first && taps_adjoin(in, part.x)
                              ? inside(part.x, xs, offsets.front(), offsets.back())
                              : Range{xs.end, xs.end};
      copy_taps(row, part.x, {xs.begin, whole.begin}, patches, stride);
      copy_runs(row, part.x, whole, offsets.front(), offsets.size(),
                patches + (whole.begin - xs.begin) * stride, stride);
      copy_taps(row, part.x, {whole.end, xs.end}, patches + (whole.end - xs.begin) * stride, stride);
      patches += offsets.size() * group_channels_;
    }
  }

  /// The part of `xs` whose inputs from offset `low` to `high` are all in the image.
  Range inside(const Phase& x, Range xs, int64_t low, int64_t high) const {
    const int64_t begin = std::clamp(divide_up(std::max<int64_t>(0, -low), x.input_step), xs.begin, xs.end);
    const int64_t end = divide_up(std::max<int64_t>(0, window_.x.input - high), x.input_step);
    return {begin, std::clamp(end, begin, xs.end)};
  }

  /// One tap at a time, with zeros for those in the padding.
  void copy_taps(Pixels row, const Phase& x, Range xs, float* patches, size_t stride) const {
    if (xs.size() == 0) return;
    for (const int64_t offset : x.offsets) {
      const Range real = row.first ? inside(x, xs, offset, offset) : Range{xs.end, xs.end};
      for (const Range padding : {Range{xs.begin, real.begin}, Range{real.end, xs.end}}) {
        for (int64_t i = padding.begin; i < padding.end; ++i) {
          std::fill_n(patches + (i - xs.begin) * stride, group_channels_, 0.0f);
        }
      }
      copy_runs(row, x, real, offset, 1, patches + (real.begin - xs.begin) * stride, stride);
      patches += group_channels_;
    }
  }

  void copy_runs(Pixels row, const Phase& x, Range xs, int64_t offset, size_t taps, float* patches,
                 size_t stride) const {
    if (xs.size() == 0) return;
    kernels_.spread({.in = row.first + (xs.begin * x.input_step + offset) * row.stride,
                     .in_stride = x.input_step * row.stride,
                     .runs = static_cast<size_t>(xs.size()),
                     .length = taps * group_channels_,
                     .out = patches,
                     .out_stride = stride});
  }

  const Kernels& kernels_;
  Window window_;
  bool is_transposed_;
  std::vector<Phase> y_phases_;
  std::vector<Phase> x_phases_;
  int groups_;
  size_t group_channels_;
  size_t group_outputs_;
  size_t patches_offset_;
  int block_pixels_ = 0;
};

bool is_identity(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.output == axis.input;
}

}  // namespace

bool is_pointwise(const Graph& graph, const Node& node) {
  const Traits& traits = traits_of(node);
  if (!traits.convolution || traits.transposed || !joins_images(graph, node)) return false;
  if (node.integer("group", 1) != 1 || !has_constant_weights(graph, node)) return false;
  const Window window = window_of(graph, node);
  return is_identity(window.y) && is_identity(window.x);
}

std::unique_ptr<Layer> make_convolution(const Target& target, const Graph& graph, const Node& node) {
  const bool is_transposed = traits_of(node).transposed;
  if (!traits_of(node).convolution || !has_constant_weights(graph, node)) return nullptr;
  if (is_pointwise(graph, node)) {
    return std::make_unique<Pointwise>(target, graph, node, graph.input_of(node, 0).type.shape);
  }
  const Window window = window_of(graph, node);
  // Each phase of each group has a matrix of its own.
  constexpr double kMostMatrices = 1 << 13;
  const double phases = is_transposed ? 1.0 * window.y.stride * window.x.stride : 1;
  if (phases * node.integer("group", 1) > kMostMatrices) return nullptr;
  return std::make_unique<PatchConvolution>(target, graph, node, window, phases_of(window.y, is_transposed),
                                            phases_of(window.x, is_transposed));
}

}  // namespace sinew::cpu
