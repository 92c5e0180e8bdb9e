// Operators that slide a window over a channels-last image.

#include "core/ops/epilogue.h"
#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/window.h"

namespace sinew::operators {
namespace {

/// Calls `visit(input position, tap)` for the taps of an output position that fall inside the input.
template <typename Visit>
void for_each_source(const WindowAxis& axis, int output, bool transposed, Visit visit) {
  if (transposed) {
    for (int tap = 0; tap < axis.taps; ++tap) {
      const int spread = output + axis.pad_before - tap * axis.dilation;
      if (spread >= 0 && spread % axis.stride == 0 && spread / axis.stride < axis.input)
        visit(spread / axis.stride, tap);
    }
    return;
  }
  // A pool's window can be far larger than its input, so the taps in the padding are not even counted.
  const int start = output * axis.stride - axis.pad_before;
  for (int tap = start < 0 ? (axis.dilation - 1 - start) / axis.dilation : 0;
       tap < axis.taps && start + tap * axis.dilation < axis.input; ++tap)
    visit(start + tap * axis.dilation, tap);
}

/// The output pixel that a kernel is working on.
struct Pixel {
  const Window& window;
  const float* image;
  int64_t image_channels;
  int y;
  int x;
  std::span<float> result;

  /// Calls `visit(input pixel, number of the tap)` for the taps that fall inside the image.
  template <typename Visit>
  void for_each_tap(bool transposed, Visit visit) const {
    for_each_source(window.y, y, transposed, [&](int64_t row, int64_t ky) {
      for_each_source(window.x, x, transposed, [&](int column, int kx) {
        visit(image + (row * window.x.input + column) * image_channels, ky * window.x.taps + kx);
      });
    });
  }
};

template <typename Visit>
void for_each_pixel(const Window& window, const Tensor& input, const Tensor& output, Visit visit) {
  const Shape& from = input.shape();
  const size_t channels = output.shape()[3];
  float* result = output.data<float>();
  for (int64_t item = 0; item < from[0]; ++item) {
    const float* image = input.data<float>() + item * from[1] * from[2] * from[3];
    for (int y = 0; y < window.y.output; ++y) {
      for (int x = 0; x < window.x.output; ++x, result += channels)
        visit(Pixel{window, image, from[3], y, x, {result, channels}});
    }
  }
}

struct Convolution {
  Window window;
  bool transposed;
  int64_t groups;
  Epilogue epilogue;

  void operator()(Tensors in, Tensors out) const {
    const float* bias = optional_data<float>(in, 2);
    const float* residual = optional_data<float>(in, 3);
    for_each_pixel(window, in[0], out[0], [&](const Pixel& pixel) {
      std::fill(pixel.result.begin(), pixel.result.end(), 0.0f);
      pixel.for_each_tap(transposed,
                         [&](const float* input, int64_t tap) { add_tap(pixel.result, input, in[1], tap); });
      for (size_t c = 0; c < pixel.result.size(); ++c) {
        const float value = epilogue.activation(pixel.result[c] + (bias ? bias[c] : 0));
        pixel.result[c] = residual ? epilogue.after_residual(value + *residual++) : value;
      }
    });
  }

  void add_tap(std::span<float> sums, const float* input, const Tensor& weights, int64_t tap) const {
    const Shape& shape = weights.shape();
    const int64_t depth = shape[3];
    const int64_t filter_size = shape[1] * shape[2] * depth;
    const int64_t per_group = shape[0] / groups;
    const float* filters = weights.data<float>() + tap * depth;
    for (int64_t group = 0, c = 0; group < groups; ++group, input += depth) {
      for (; c < (group + 1) * per_group; ++c)
        sums[c] +=
            depth == 1 ? *input * filters[c * filter_size] : dot(input, filters + c * filter_size, depth);
    }
  }
};

Definition convolution(const Site& site) {
  const Window window = window_of(site.graph, site.node);
  const Shape& x = site.shape(0);
  const Shape& w = site.shape(1);
  const int64_t groups = site.node.integer("group", 1);
  if (groups < 1 || w[3] < 1 || x[3] % groups != 0 || x[3] / groups != w[3] || w[0] % groups != 0)
    fail("weights for ", w[3], " channels in and ", w[0], " out, in ", groups, " groups, do not fit ", x[3],
         " channels");
  const Shape shape{x[0], window.y.output, window.x.output, w[0]};
  site.require_float(0);
  for (const size_t input : {1, 2, 3}) site.require_dtype(input, site.dtype(0));
  site.require_count(2, w[0]);
  site.require_shape(3, shape);
  const bool transposed = traits_of(site.node).transposed;
  // Transposed, each output tries every tap, and each input goes through all the weights.
  const double operations = transposed
                                ? operations_of(shape, {w[1], w[2]}) + operations_of(w, {x[0], x[1], x[2]})
                                : operations_of(shape, {w[1], w[2], w[3]});
  return {{{site.dtype(0), shape}},
          Convolution{window, transposed, groups, epilogue_of(site.node)},
          as_float,
          operations};
}

Definition pool(const Site& site, const Window& window, Kernel kernel) {
  if (!site.node.has("kernel_shape")) fail("attribute 'kernel_shape' is missing");
  const Shape& x = site.shape(0);
  const Shape shape{x[0], window.y.output, window.x.output, x[3]};
  const auto taps = [](const WindowAxis& axis) { return std::min(axis.taps, axis.input); };
  return {{{site.dtype(0), shape}},
          std::move(kernel),
          as_float,
          operations_of(shape, {taps(window.y), taps(window.x)})};
}

Definition max_pool(const Site& site) {
  const Window window = window_of(site.graph, site.node);
  return pool(site, window, [window](Tensors in, Tensors out) {
    for_each_pixel(window, in[0], out[0], [](const Pixel& pixel) {
      std::fill(pixel.result.begin(), pixel.result.end(), kLowest<float>);
      pixel.for_each_tap(false, [&](const float* input, int64_t) {
        for (float& best : pixel.result) best = std::max(best, *input++);
      });
    });
  });
}

/// `ceil_mode` can take a window past even the padding.
int64_t taps_within_padding(const WindowAxis& axis, int output) {
  const int room = axis.pad_before + axis.input + axis.pad_after - output * axis.stride;
  return std::min(axis.taps, (room - 1) / axis.dilation + 1);
}

Definition average_pool(const Site& site) {
  const Window window = window_of(site.graph, site.node);
  return pool(site, window,
              [window, count_padding = site.flag("count_include_pad")](Tensors in, Tensors out) {
                for_each_pixel(window, in[0], out[0], [&](const Pixel& pixel) {
                  std::fill(pixel.result.begin(), pixel.result.end(), 0.0f);
                  int64_t terms = 0;
                  pixel.for_each_tap(false, [&](const float* input, int64_t) {
                    add_scaled(pixel.result.data(), input, 1, pixel.image_channels);
                    ++terms;
                  });
                  if (count_padding)
                    terms = taps_within_padding(window.y, pixel.y) * taps_within_padding(window.x, pixel.x);
                  for (float& sum : pixel.result) sum /= static_cast<float>(std::max<int64_t>(terms, 1));
                });
              });
}

/// All the weights meet each pixel that the window slides over.
int64_t weights_times_pixels(const Site& site) {
  const Shape& image =
      traits_of(site.node).transposed ? site.shape(0) : site.graph.output_of(site.node).type.shape;
  return product(image, 0, 3) * site.shape(1).count();
}

}  // namespace

std::vector<Operator> convolution_operators() {
  constexpr Traits kPool{.pool = true, .axes = axes_of_an_item};
  return {{"AveragePool", average_pool, 1, kPool},
          {"Conv",
           convolution,
           4,
           {.convolution = true, .axes = axes_of_an_item, .multiply_adds = weights_times_pixels}},
          {"ConvTranspose",
           convolution,
           4,
           {.convolution = true,
            .transposed = true,
            .axes = axes_of_an_item,
            .multiply_adds = weights_times_pixels}},
          {"MaxPool", max_pool, 1, kPool}};
}

}  // namespace sinew::operators
