// Between floats and the integer grids that stand for them.

#include "core/ops/element_type.h"
#include "core/ops/families.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

/// Which scale and zero point each element takes: one for all, one per position on an axis, or one per block.
class Grid {
 public:
  explicit Grid(const Site& site) : lanes_({1, site.shape(0).count()}, 0) {
    const int64_t count = std::max(site.shape(1).count(), site.has(2) ? site.shape(2).count() : 0);
    for (const size_t input : {1, 2})
      if ((input == 1 || site.has(input)) && site.shape(input).count() != 1)
        site.require_count(input, std::max<int64_t>(count, 1));
    if (count == 1) return;
    const int axis = site.axis(1);
    lanes_ = Lanes(site.shape(0), axis);
    block_ = site.node.integer("block_size", 0);
    Shape expected{lanes_.side};
    if (block_ > 0) {
      expected = site.shape(0);
      expected[axis] = blocks_ = (lanes_.side - 1) / block_ + 1;
    }
    if (count != expected.count())
      fail("the scales and zero points must be ", expected, ", but there are ", count);
  }

  /// Sets each result to `function(element, scale, zero point)`.
  template <typename Function>
  void map(Tensors in, const Tensor& result, Function function) const {
    const float none = 0;
    const float* zeros = optional_data(in, 2) ? in[2].data<float>() : &none;
    const int64_t zero_step = zeros != &none && in[2].count() > 1;
    const int64_t scale_step = in[1].count() > 1;
    const int64_t block_step = block_ > 0;
    const float* x = in[0].data<float>();
    float* y = result.data<float>();
    for (int64_t outer = 0; outer < lanes_.outer; ++outer) {
      for (int64_t i = 0; i < lanes_.side; ++i) {
        int64_t k = block_ > 0 ? (outer * blocks_ + i / block_) * lanes_.inner : i;
        for (int64_t inner = 0; inner < lanes_.inner; ++inner, k += block_step)
          *y++ = function(*x++, in[1].data<float>()[k * scale_step], zeros[k * zero_step]);
      }
    }
  }

 private:
  Lanes lanes_;
  int64_t block_ = 0;
  int64_t blocks_ = 0;
};

DType output_dtype(const Site& site, DType fallback) {
  const int64_t number = site.node.integer("output_dtype", 0);
  return number == 0 ? fallback : supported_dtype(number);
}

// Results saturate when they leave the kernel's floats for their own type.
float quantized(float x, float scale, float zero) { return std::rint(x / scale) + zero; }

Definition quantize(const Site& site) {
  const DType dtype = site.has(2) ? site.dtype(2) : output_dtype(site, DType::UInt8);
  if (is_float(dtype)) fail("cannot quantise to ", dtype);
  const auto kernel = [grid = Grid(site)](Tensors in, Tensors out) {
    grid.map(in, out[0], [](float x, float scale, float zero) { return quantized(x, scale, zero); });
  };
  return {{{dtype, site.shape(0)}}, kernel, as_float};
}

Definition dequantize(const Site& site) {
  site.require_float(1);
  const auto kernel = [grid = Grid(site)](Tensors in, Tensors out) {
    grid.map(in, out[0], [](float x, float scale, float zero) { return (x - zero) * scale; });
  };
  return {{{output_dtype(site, site.dtype(1)), site.shape(0)}}, kernel, as_float};
}

Definition quantize_to_fit(const Site& site) {
  const auto kernel = [](Tensors in, Tensors out) {
    const std::span<const float> values = in[0].values<const float>();
    float low = 0;
    float high = 0;
    for (const float x : values) {
      low = std::min(low, x);
      high = std::max(high, x);
    }
    const float scale = *out[1].data<float>() = high > low ? (high - low) / 255 : 1;
    const float zero = *out[2].data<float>() = std::rint(-low / scale);
    std::transform(values.begin(), values.end(), out[0].data<float>(),
                   [&](float x) { return quantized(x, scale, zero); });
  };
  return {{{DType::UInt8, site.shape(0)}, {DType::Float32, {}}, {DType::UInt8, {}}}, kernel, as_float};
}

}  // namespace

std::vector<Operator> quantize_operators() {
  return {{"DequantizeLinear", dequantize, 3, {.quantizes = true}},
          {"DynamicQuantizeLinear", quantize_to_fit},
          {"QuantizeLinear", quantize, 3, {.quantizes = true}}};
}

}  // namespace sinew::operators
