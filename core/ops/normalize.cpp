// Normalisations. As in ONNX, those that know of channels have them on axis 1.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

/// Maps each lane along the attribute `axis` with `function(from, to, count, step)`.
Definition by_lanes(const Site& site, void (*function)(const float*, float*, int64_t, int64_t)) {
  site.require_float(0);
  const auto kernel = [function, lanes = Lanes(site.shape(0), site.axis(-1))](Tensors in, Tensors out) {
    for (int64_t first = 0; first < in[0].count(); first += lanes.side * lanes.inner) {
      for (int64_t at = first; at < first + lanes.inner; ++at)
        function(in[0].data<float>() + at, out[0].data<float>() + at, lanes.side, lanes.inner);
    }
  };
  return {{site.type(0)}, kernel, as_float};
}

template <bool logarithm>
void softmax_lane(const float* x, float* y, int64_t count, int64_t step) {
  const int64_t end = count * step;
  float peak = kLowest<float>;
  for (int64_t i = 0; i < end; i += step) peak = std::max(peak, x[i]);
  double sum = 0;
  for (int64_t i = 0; i < end; i += step) {
    const float power = std::exp(x[i] - peak);
    y[i] = logarithm ? x[i] - peak : power;
    sum += power;
  }
  const auto term = static_cast<float>(logarithm ? std::log(sum) : 1 / sum);
  for (int64_t i = 0; i < end; i += step) y[i] = logarithm ? y[i] - term : y[i] * term;
}

template <int p>
void unit_lane(const float* x, float* y, int64_t count, int64_t step) {
  double sum = 0;
  for (int64_t i = 0; i < count * step; i += step) sum += p == 1 ? std::abs(x[i]) : x[i] * x[i];
  const auto norm = static_cast<float>(p == 1 ? sum : std::sqrt(sum));
  for (int64_t i = 0; i < count * step; i += step) y[i] = norm == 0 ? 0 : x[i] / norm;
}

Definition softmax(const Site& site) { return by_lanes(site, softmax_lane<false>); }
Definition log_softmax(const Site& site) { return by_lanes(site, softmax_lane<true>); }

Definition lp_normalization(const Site& site) {
  const int64_t p = site.node.integer("p", 2);
  if (p != 1 && p != 2) fail("p must be 1 or 2, not ", p);
  return by_lanes(site, p == 1 ? unit_lane<1> : unit_lane<2>);
}

struct Moments {
  float mean;
  float inverse_deviation;
};

Moments moments_of(std::span<const float> values, float epsilon, bool centre = true) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const float x : values) mean += x;
  mean = centre ? mean / count : 0;
  double squares = 0;
  for (const float x : values) squares += (x - mean) * (x - mean);
  return {static_cast<float>(mean), static_cast<float>(1 / std::sqrt(squares / count + epsilon))};
}

void standardise(const float* x, float* y, int64_t count, const Moments& moments, float scale = 1,
                 float bias = 0) {
  const float factor = moments.inverse_deviation * scale;
  for (int64_t i = 0; i < count; ++i) y[i] = (x[i] - moments.mean) * factor + bias;
}

Lanes channels_of(const Site& site) {
  site.require_float(0);
  site.require_rank(0, 2);
  return {site.shape(0), 1};
}

float epsilon_of(const Site& site) { return site.node.real("epsilon", 1e-5f); }

Definition batch_normalization(const Site& site) {
  if (site.flag("training_mode")) fail_as_unsupported("training mode is not supported");
  const Lanes lanes = channels_of(site);
  for (const size_t input : {1, 2, 3, 4})
    if (site.shape(input).count() != lanes.side)
      fail("input ", input, " needs a number for each of ", lanes.side, " channels");
  const auto kernel = [lanes, epsilon = epsilon_of(site)](Tensors in, Tensors out) {
    for (int64_t plane = 0; plane < lanes.outer * lanes.side; ++plane) {
      const auto parameter = [&](size_t input) { return in[input].data<float>()[plane % lanes.side]; };
      standardise(in[0].data<float>() + plane * lanes.inner, out[0].data<float>() + plane * lanes.inner,
                  lanes.inner, {parameter(3), 1 / std::sqrt(parameter(4) + epsilon)}, parameter(1),
                  parameter(2));
    }
  };
  return {{site.type(0)}, kernel, as_float};
}

Definition normalize_groups(const Site& site, int64_t groups) {
  const Lanes lanes = channels_of(site);
  // Opset 18 has a scale and a bias for each group, and later ones for each channel.
  const int64_t parameters = site.shape(1).count();
  if (groups < 1 || lanes.side % groups != 0 || (parameters != groups && parameters != lanes.side) ||
      site.shape(2).count() != parameters)
    fail(groups, " groups, scale ", site.shape(1), " and bias ", site.shape(2), " do not fit ", lanes.side,
         " channels");
  const auto kernel = [lanes, parameters, width = lanes.side / groups, epsilon = epsilon_of(site)](
                          Tensors in, Tensors out) {
    Moments moments{};
    for (int64_t plane = 0; plane < lanes.outer * lanes.side; ++plane) {
      const float* x = in[0].data<float>() + plane * lanes.inner;
      if (plane % width == 0) moments = moments_of({x, x + width * lanes.inner}, epsilon);
      const int64_t k = plane % lanes.side / (lanes.side / parameters);
      standardise(x, out[0].data<float>() + plane * lanes.inner, lanes.inner, moments, in[1].data<float>()[k],
                  in[2].data<float>()[k]);
    }
  };
  return {{site.type(0)}, kernel, as_float};
}

Definition group_normalization(const Site& site) {
  return normalize_groups(site, site.node.integer("num_groups", 1));
}

Definition instance_normalization(const Site& site) { return normalize_groups(site, channels_of(site).side); }

Ints axes_from_attribute_on(const Site& site) { return axis_range(site.axis(-1), site.rank(0)); }

/// Without centring, it is RMSNormalization.
template <bool kCentre>
Definition layer_normalization(const Site& site) {
  site.require_float(0);
  const Shape& shape = site.shape(0);
  const int axis = site.axis(-1);
  TensorType statistics{DType::Float32, shape};
  for (int k = axis; k < shape.rank(); ++k) statistics.shape[k] = 1;
  const Walk walk(shape, {strides_of(shape), broadcast_strides(site.shape(1), shape),
                          broadcast_strides(site.has(2) ? site.shape(2) : Shape(), shape)});
  const auto kernel = [walk, length = product(shape, axis, shape.rank()), epsilon = epsilon_of(site)](
                          Tensors in, Tensors out) {
    float* y = out[0].data<float>();
    for (int64_t row = 0; row < out[1].count(); ++row) {
      const float* x = in[0].data<float>() + row * length;
      const Moments moments = moments_of({x, x + length}, epsilon, kCentre);
      standardise(x, y + row * length, length, moments);
      out[1].data<float>()[row] = moments.mean;
      out[2].data<float>()[row] = moments.inverse_deviation;
    }
    const float* scale = in[1].data<float>();
    const float* bias = optional_data<float>(in, 2);
    walk.for_each(
        [=](const Walk::Offsets& at) { y[at[0]] = y[at[0]] * scale[at[1]] + (bias ? bias[at[2]] : 0); });
  };
  return {{site.type(0), statistics, statistics}, kernel, as_float};
}

Definition local_response(const Site& site) {
  const int64_t size = site.node.integer("size", 0);
  if (size < 1) fail("size cannot be ", size);
  const auto kernel =
      [lanes = channels_of(site), size, alpha = site.node.real("alpha", 1e-4f) / cast<float>(size),
       beta = site.node.real("beta", 0.75f), bias = site.node.real("bias", 1)](Tensors in, Tensors out) {
        const float* x = in[0].data<float>();
        for (int64_t plane = 0; plane < lanes.outer * lanes.side; ++plane) {
          const int64_t below = std::min(plane % lanes.side, (size - 1) / 2);
          const int64_t above = std::min(lanes.side - 1 - plane % lanes.side, size / 2);
          for (int64_t at = plane * lanes.inner; at < (plane + 1) * lanes.inner; ++at) {
            float squares = 0;
            for (int64_t k = -below; k <= above; ++k)
              squares += x[at + k * lanes.inner] * x[at + k * lanes.inner];
            out[0].data<float>()[at] = x[at] / std::pow(bias + alpha * squares, beta);
          }
        }
      };
  return {{site.type(0)}, kernel, as_float, operations_of(site.shape(0), {std::min(size, site.shape(0)[1])})};
}

}  // namespace

std::vector<Operator> normalize_operators() {
  constexpr Traits kByItem{.axes = axes_of_an_item};
  constexpr Traits kByLanes{.axes = one_axis<-1>, .layout = {.axis_attribute = true}};
  return {{"BatchNormalization", batch_normalization, 5, kByItem},
          {"GroupNormalization", group_normalization, 3, kByItem},
          {"InstanceNormalization", instance_normalization, 3, kByItem},
          {"LRN", local_response, 1, kByItem},
          {"LayerNormalization", layer_normalization<true>, 3, {.axes = axes_from_attribute_on}},
          {"LogSoftmax", log_softmax, 1, kByLanes},
          {"LpNormalization", lp_normalization, 1, kByLanes},
          {"RMSNormalization", layer_normalization<false>, 2, {.axes = axes_from_attribute_on}},
          {"Softmax", softmax, 1, kByLanes}};
}

}  // namespace sinew::operators
