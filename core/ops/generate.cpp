// Operators that make a tensor from a description of it.

#include "core/ops/element_type.h"
#include "core/ops/families.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

Definition shape(const Site& site) {
  const int64_t rank = site.rank(0);
  const auto bound = [&](std::string_view attribute, int64_t fallback) {
    const int64_t axis = site.node.integer(attribute, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const Shape sides = sides_of(site.shape(0), bound("start", 0), bound("end", rank));
  return known(Tensor::of({sides.rank()}, Ints(sides.begin(), sides.end())));
}

Definition size(const Site& site) { return known(Tensor::of<int64_t>({}, {site.shape(0).count()})); }

Definition constant_of_shape(const Site& site) {
  Tensor value({DType::Float32, {}});
  if (site.node.has("value")) {
    const Tensor* given = std::get_if<Tensor>(&site.node.attributes.find("value")->second);
    if (!given || given->count() != 1) fail("attribute 'value' must be a tensor of one element");
    value = *given;
  }
  site.require_rank(0, 0, 1);
  return {{{value.dtype(), Shape(site.ints(0))}}, [value](Tensors, Tensors out) {
            fill(out[0].data(), out[0].count(), value.data(), value.bytes());
          }};
}

template <typename T>
void count_up(Tensors in, Tensors out) {
  const std::span<T> values = out[0].values<T>();
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = plus(*in[0].data<T>(), times(cast<T>(i), *in[2].data<T>()));
}

Definition range(const Site& site) {
  const auto number = [&](size_t input) {
    site.require_dtype(input, site.dtype(0));
    site.require_count(input, 1);
    return site.constant(input).number(0);
  };
  if (number(2) == 0) fail("the step cannot be 0");
  double steps = (number(1) - number(0)) / number(2);
  if (site.dtype(0) == DType::Float32) steps = cast<float>(steps);
  return {{{site.dtype(0), {std::max<int64_t>(cast<int64_t>(std::ceil(steps)), 0)}}},
          visit_number(site.dtype(0), []<typename T>(T) { return &count_up<T>; }),
          as_numbers};
}

Definition one_hot(const Site& site) {
  const Shape& from = site.shape(0);
  const int axis = wrap_axis(site.node.integer("axis", -1), from.rank() + 1);
  const DType dtype = site.dtype(2);
  site.require_count(2, 2);
  Shape leading = sides_of(from, 0, axis);
  leading.push_back(site.integer(1));
  const Shape shape = sides_of(from, axis, from.rank(), leading);
  return {{{dtype, shape}}, [lanes = Lanes(shape, axis), size = size_of(dtype)](Tensors in, Tensors out) {
            fill(out[0].data(), out[0].count(), in[2].data(), size);
            for (int64_t i = 0; i < in[0].count(); ++i) {
              const auto index = cast<int64_t>(in[0].number(i));
              if (index < -lanes.side || index >= lanes.side) continue;
              const int64_t row = i / lanes.inner * lanes.side + (index < 0 ? index + lanes.side : index);
              std::memcpy(out[0].data() + (row * lanes.inner + i % lanes.inner) * size, in[2].data() + size,
                          size);
            }
          }};
}

Definition eye_like(const Site& site) {
  site.require_rank(0, 2, 2);
  const DType dtype = supported_dtype(site.node.integer("dtype", onnx_element_type(site.dtype(0))));
  const auto kernel = [k = site.node.integer("k", 0)](Tensors, Tensors out) {
    float* to = out[0].data<float>();
    for (int64_t row = 0; row < out[0].shape()[0]; ++row)
      for (int64_t column = 0; column < out[0].shape()[1]; ++column) *to++ = column - row == k ? 1 : 0;
  };
  return {{{dtype, site.shape(0)}}, kernel, as_float};
}

Definition trilu(const Site& site) {
  site.require_rank(0, 2);
  site.require_count(1, 1);
  const auto kernel = [lanes = Lanes(site.shape(0), site.rank(0) - 2), upper = site.flag("upper", true),
                       size = size_of(site.dtype(0))](Tensors in, Tensors out) {
    const int64_t k =
        optional_data(in, 1) ? std::clamp(cast<int64_t>(in[1].number(0)), -lanes.side, lanes.inner) : 0;
    convert(in[0], out[0]);
    for (int64_t row = 0; row < lanes.outer * lanes.side; ++row) {
      const int64_t edge = std::clamp<int64_t>(row % lanes.side + k + (upper ? 0 : 1), 0, lanes.inner);
      fill(out[0].data() + (row * lanes.inner + (upper ? 0 : edge)) * size, upper ? edge : lanes.inner - edge,
           nullptr, size);
    }
  };
  return {{site.type(0)}, kernel};
}

}  // namespace

std::vector<Operator> generate_operators() {
  return {{"ConstantOfShape", constant_of_shape},
          {"EyeLike", eye_like},
          {"OneHot", one_hot, 3},
          {"Range", range, 3},
          {"Shape", shape, 1, {.reads_only_shape = true}},
          {"Size", size, 1, {.reads_only_shape = true}},
          {"Trilu", trilu, 2}};
}

}  // namespace sinew::operators
