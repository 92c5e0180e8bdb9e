// Operators that read a channels-first image at positions that a tensor gives.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/window.h"

namespace sinew::operators {
namespace {

/// The pixels along one axis that a sample mixes.
struct Taps {
  struct Tap {
    int64_t position;
    float weight;
  };

  void add(int64_t position, float weight) { list[count++] = {position, weight}; }
  const Tap* begin() const { return list.data(); }
  const Tap* end() const { return list.data() + count; }

  std::array<Tap, 4> list{};
  int count = 0;
};

float sample(const float* plane, int64_t width, const Taps& rows, const Taps& columns) {
  float sum = 0;
  for (const auto& [y, y_weight] : rows)
    for (const auto& [x, x_weight] : columns) sum += y_weight * x_weight * plane[y * width + x];
  return sum;
}

const Shape& image_shape(const Site& site) {
  site.require_rank(0, 4, 4);
  if (site.shape(0)[2] == 0 || site.shape(0)[3] == 0) fail("the image ", site.shape(0), " is empty");
  return site.shape(0);
}

struct GridSampler {
  enum class Mode { Linear, Nearest, Cubic };
  enum class Padding { Zeros, Border, Reflection };

  Mode mode;
  Padding padding;
  bool align_corners;

  float padded(float position, float last) const {
    if (padding == Padding::Zeros) return position;
    if (padding == Padding::Reflection) {
      const float margin = align_corners ? 0 : 0.5f;
      const float period = 2 * (last + 2 * margin);
      position = period > 0 ? std::abs(std::remainder(position + margin, period)) - margin : 0;
    }
    return std::clamp(position, 0.0f, last);
  }

  Taps taps(float coordinate, int64_t side) const {
    const auto last = static_cast<float>(side - 1);
    float position = align_corners ? (coordinate + 1) / 2 * last : ((coordinate + 1) * (last + 1) - 1) / 2;
    if (mode != Mode::Cubic) position = padded(position, last);
    const int count = mode == Mode::Nearest ? 1 : mode == Mode::Linear ? 2 : 4;
    const float first = count == 1 ? std::nearbyint(position) : std::floor(position) - (count == 4 ? 1 : 0);
    Taps taps;
    for (int k = 0; k < count; ++k) {
      const float at = first + static_cast<float>(k);
      const float distance = std::abs(at - position);
      const auto pixel = cast<int64_t>(std::nearbyint(padded(at, last)));
      if (pixel >= 0 && pixel < side)
        taps.add(pixel, count == 1 ? 1 : count == 2 ? 1 - distance : cubic_weight(distance, -0.75f));
    }
    return taps;
  }

  void operator()(Tensors in, Tensors out) const {
    const Shape& x = in[0].shape();
    const int64_t points = out[0].shape()[2] * out[0].shape()[3];
    const float* grid = in[1].data<float>();
    for (int64_t item = 0; item < x[0]; ++item) {
      for (int64_t point = 0; point < points; ++point, grid += 2) {
        const Taps columns = taps(grid[0], x[3]);
        const Taps rows = taps(grid[1], x[2]);
        for (int64_t plane = item * x[1]; plane < (item + 1) * x[1]; ++plane)
          out[0].data<float>()[plane * points + point] =
              sample(in[0].data<float>() + plane * x[2] * x[3], x[3], rows, columns);
      }
    }
  }
};

Definition grid_sample(const Site& site) {
  const Shape& x = image_shape(site);
  const Shape& grid = site.shape(1);
  site.require_shape(1, {x[0], grid[1], grid[2], 2});
  // Opset 16 has the last two names.
  const int mode = site.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  const GridSampler sampler{
      static_cast<GridSampler::Mode>(std::array{0, 1, 2, 0, 2}[mode]),
      static_cast<GridSampler::Padding>(site.choice("padding_mode", {"zeros", "border", "reflection"})),
      site.flag("align_corners")};
  return {{{site.dtype(0), {x[0], x[1], grid[1], grid[2]}}}, sampler, as_float};
}

Definition affine_grid(const Site& site) {
  const Shape size(site.ints(1));
  if (size.rank() != 4) fail_as_unsupported("size ", size, " is not supported: it needs 4 dimensions");
  site.require_shape(0, {size[0], 2, 3});
  const auto kernel = [size, margin = site.flag("align_corners") ? 0.0f : 0.5f](Tensors in, Tensors out) {
    const auto coordinate = [&](int64_t i, int64_t side) {
      const float span = cast<float>(side - 1) + 2 * margin;
      return span > 0 ? 2 * (cast<float>(i) + margin) / span - 1 : -1;
    };
    float* to = out[0].data<float>();
    for (int64_t row = 0; row < size[0] * size[2]; ++row) {
      const float* theta = in[0].data<float>() + row / size[2] * 6;
      const float y = coordinate(row % size[2], size[2]);
      for (int64_t column = 0; column < size[3]; ++column)
        for (const float* t : {theta, theta + 3})
          *to++ = t[0] * coordinate(column, size[3]) + t[1] * y + t[2];
    }
  };
  return {{{site.dtype(0), {size[0], size[2], size[3], 2}}}, kernel, as_float};
}

/// One axis of a region, cut into bins that each take some samples.
struct Bins {
  float start;
  float size;
  int64_t samples;
  int64_t side;

  Taps taps(int64_t bin, int64_t sample) const {
    const float position =
        start + size * (cast<float>(bin) + (cast<float>(sample) + 0.5f) / cast<float>(samples));
    Taps taps;
    if (!(position >= -1 && position <= cast<float>(side))) return taps;
    const float inside = std::clamp(position, 0.0f, cast<float>(side - 1));
    const int64_t low = std::min(cast<int64_t>(inside), side - 1);
    taps.add(low, 1 - (inside - cast<float>(low)));
    taps.add(std::min(low + 1, side - 1), inside - cast<float>(low));
    return taps;
  }
};

/// In one bin, along a side of the image.
int64_t most_samples(int64_t side) { return 4 * side + 64; }

struct RoiAligner {
  bool take_max;
  bool half_pixel;
  float scale;
  int64_t sampling_ratio;

  Bins bins(float low, float high, int64_t count, int64_t side) const {
    const float length = half_pixel ? (high - low) * scale : std::max((high - low) * scale, 1.0f);
    const float size = length / cast<float>(count);
    const int64_t samples = sampling_ratio > 0 ? sampling_ratio : cast<int64_t>(std::ceil(size));
    if (samples > most_samples(side)) fail("a region or its sampling ratio is far larger than the image");
    return {low * scale - (half_pixel ? 0.5f : 0), size, std::max<int64_t>(samples, 0), side};
  }

  float pooled(const float* plane, const Bins& rows, const Bins& columns, int64_t y, int64_t x) const {
    float sum = 0;
    float peak = kLowest<float>;
    for (int64_t i = 0; i < rows.samples * columns.samples; ++i) {
      const Taps down = rows.taps(y, i / columns.samples);
      const Taps across = columns.taps(x, i % columns.samples);
      sum += sample(plane, columns.side, down, across);
      if (!take_max) continue;
      // ONNX takes the largest of the weighted corners, not of the interpolated samples.
      for (const auto& [row, y_weight] : std::span(down.list).first<2>()) {
        for (const auto& [column, x_weight] : std::span(across.list).first<2>())
          peak = std::max(peak, y_weight * x_weight * plane[row * columns.side + column]);
      }
    }
    if (rows.samples == 0 || columns.samples == 0) return 0;
    return take_max ? peak : sum / cast<float>(rows.samples * columns.samples);
  }

  void operator()(Tensors in, Tensors out) const {
    const Shape& image = in[0].shape();
    const Shape& shape = out[0].shape();
    float* to = out[0].data<float>();
    for (int64_t region = 0; region < shape[0]; ++region) {
      const float* box = in[1].data<float>() + 4 * region;
      const auto item = cast<int64_t>(in[2].number(region));
      if (item < 0 || item >= image[0]) fail("index ", item, " is outside a batch of ", image[0]);
      const Bins rows = bins(box[1], box[3], shape[2], image[2]);
      const Bins columns = bins(box[0], box[2], shape[3], image[3]);
      for (int64_t c = 0; c < shape[1]; ++c) {
        const float* plane = in[0].data<float>() + (item * image[1] + c) * image[2] * image[3];
        for (int64_t y = 0; y < shape[2]; ++y)
          for (int64_t x = 0; x < shape[3]; ++x) *to++ = pooled(plane, rows, columns, y, x);
      }
    }
  }
};

Definition roi_align(const Site& site) {
  const int64_t regions = site.shape(2).count();
  if (site.shape(1) != Shape{regions, 4})
    fail("regions ", site.shape(1), " do not fit ", regions, " indices");
  const Node& node = site.node;
  const Shape shape{regions, image_shape(site)[1], node.integer("output_height", 1),
                    node.integer("output_width", 1)};
  const RoiAligner aligner{
      site.choice("mode", {"avg", "max"}) == 1,
      site.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0,
      node.real("spatial_scale", 1), node.integer("sampling_ratio", 0)};
  const auto samples = [&](int axis) {
    const int64_t most = most_samples(site.shape(0)[axis]);
    return aligner.sampling_ratio > 0 ? std::min(aligner.sampling_ratio, most) : most;
  };
  return {{{site.dtype(0), shape}}, aligner, as_float, operations_of(shape, {samples(2), samples(3)})};
}

Taps linear_taps(float position, int64_t side) {
  Taps taps;
  for (const float at : {std::floor(position), std::floor(position) + 1})
    if (at >= 0 && cast<int64_t>(at) < side) taps.add(cast<int64_t>(at), 1 - std::abs(at - position));
  return taps;
}

/// A convolution whose taps are each moved by an offset, and weighted by a mask.
struct DeformedConvolution {
  Window window;
  int64_t groups;
  int64_t offset_groups;
  /// What the taps of one output pixel read, as [channel, tap].
  Tensor patch;

  void read_patch(Tensors in, int64_t item, int y, int x) const {
    const Shape& image = in[0].shape();
    const int64_t taps = int64_t{window.y.taps} * window.x.taps;
    const int64_t pixels = int64_t{window.y.output} * window.x.output;
    const int64_t pixel = int64_t{y} * window.x.output + x;
    const int64_t depth = image[1] / offset_groups;
    const float* mask = optional_data<float>(in, 4);
    for (int64_t i = 0; i < offset_groups * taps; ++i) {
      const int64_t plane = item * offset_groups * taps + i;
      const auto along = [&](const WindowAxis& axis, int output, int64_t tap, int64_t offset_plane) {
        const int64_t position = output * axis.stride + tap * axis.dilation - axis.pad_before;
        return linear_taps(cast<float>(position) + in[2].data<float>()[offset_plane * pixels + pixel],
                           axis.input);
      };
      const Taps rows = along(window.y, y, i % taps / window.x.taps, 2 * plane);
      const Taps columns = along(window.x, x, i % window.x.taps, 2 * plane + 1);
      const float weight = mask ? mask[plane * pixels + pixel] : 1;
      for (int64_t c = i / taps * depth; c < (i / taps + 1) * depth; ++c) {
        const float* channel = in[0].data<float>() + (item * image[1] + c) * image[2] * image[3];
        patch.data<float>()[c * taps + i % taps] = weight * sample(channel, image[3], rows, columns);
      }
    }
  }

  void operator()(Tensors in, Tensors out) const {
    const Shape& shape = out[0].shape();
    const int64_t pixels = shape[2] * shape[3];
    const int64_t length = patch.count() / groups;
    const float* bias = optional_data<float>(in, 3);
    for (int64_t item = 0; item < shape[0]; ++item) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        read_patch(in, item, cast<int>(pixel / shape[3]), cast<int>(pixel % shape[3]));
        for (int64_t c = 0; c < shape[1]; ++c) {
          const float* group = patch.data<float>() + c / (shape[1] / groups) * length;
          out[0].data<float>()[(item * shape[1] + c) * pixels + pixel] =
              dot(group, in[1].data<float>() + c * length, length) + (bias ? bias[c] : 0);
        }
      }
    }
  }
};

Definition deform_conv(const Site& site) {
  const Shape& x = image_shape(site);
  site.require_rank(1, 4, 4);
  const Shape& w = site.shape(1);
  const Graph channels_last{.values = {{.type = {.shape = {x[0], x[2], x[3], x[1]}}},
                                       {.type = {.shape = {w[0], w[2], w[3], w[1]}}}}};
  const Window window =
      window_of(channels_last, {.op = "Conv", .inputs = {0, 1}, .attributes = site.node.attributes});
  const int64_t groups = site.node.integer("group", 1);
  const int64_t offset_groups = site.node.integer("offset_group", 1);
  const auto divides = [](int64_t count, int64_t whole) {
    return count >= 1 && count <= whole && whole % count == 0;
  };
  if (!divides(groups, x[1]) || !divides(groups, w[0]) || !divides(offset_groups, x[1]) ||
      x[1] / groups != w[1])
    fail("weights ", w, " in ", groups, " groups and ", offset_groups, " offset groups do not fit ", x);
  const int64_t planes = Shape{offset_groups, w[2], w[3]}.count();
  const Shape offsets{x[0], 2 * planes, window.y.output, window.x.output};
  if (site.shape(2) != offsets) fail("the offsets must be ", offsets, ", but are ", site.shape(2));
  site.require_count(3, w[0]);
  site.require_shape(4, {x[0], planes, offsets[2], offsets[3]});
  const Tensor patch = site.scratch(DType::Float32, Shape{x[1], w[2], w[3]}.count());
  const Shape shape{x[0], w[0], offsets[2], offsets[3]};
  return {{{site.dtype(0), shape}},
          DeformedConvolution{window, groups, offset_groups, patch},
          as_float,
          operations_of(shape, {w[1], w[2], w[3]})};
}

}  // namespace

std::vector<Operator> sampling_operators() {
  return {{"DeformConv", deform_conv, 5},
          {"AffineGrid", affine_grid, 2},
          {"GridSample", grid_sample, 2},
          {"RoiAlign", roi_align, 3}};
}

}  // namespace sinew::operators
