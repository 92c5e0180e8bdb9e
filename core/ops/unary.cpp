// Functions of one element.

#include <numbers>

#include "core/ops/families.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

using Map = void (*)(const Tensor& from, const Tensor& to);

template <typename T, typename Function>
void map_with(const Tensor& from, const Tensor& to) {
  using Result = decltype(Function{}(T{}));
  std::transform(from.data<T>(), from.data<T>() + from.count(), to.data<Result>(), Function{});
}

/// A function whose precision matters, as in shape arithmetic, and so has a loop for each kind of number.
struct Exact {
  template <typename Function>
  constexpr Exact(std::string_view op, Function, const Traits& promises = {})
      : name(op),
        traits(promises),
        gives_bool(std::is_same_v<decltype(Function{}(0.0f)), bool>),
        on_float(map_with<float, Function>),
        on_double(map_with<double, Function>),
        on_int(map_with<int64_t, Function>) {}

  std::string_view name;
  Traits traits;
  bool gives_bool;
  Map on_float;
  Map on_double;
  Map on_int;
};

template <typename T>
T rounded(T x, double (*round)(double)) {
  return std::is_integral_v<T> ? x : static_cast<T>(round(static_cast<double>(x)));
}

std::optional<Activation> as_clamp_at_zero(const Site&) { return Activation{.min = 0}; }

constexpr Exact kExact[] = {
    {"Abs", [](auto x) { return magnitude(x); }},
    {"Ceil", [](auto x) { return rounded(x, std::ceil); }},
    {"Floor", [](auto x) { return rounded(x, std::floor); }},
    {"IsNaN", [](auto x) { return std::isnan(x); }},
    {"Log1p", []<typename T>(T x) { return cast<T>(std::log1p(x)); }},
    {"Neg", [](auto x) { return negated(x); }},
    {"Reciprocal", []<typename T>(T x) { return cast<T>(1.0 / static_cast<double>(x)); }},
    {"Relu", []<typename T>(T x) { return x < 0 ? T{0} : x; }, {.activation = as_clamp_at_zero}},
    {"Round", [](auto x) { return rounded(x, std::nearbyint); }},
    {"Sign", []<typename T>(T x) { return x > 0 ? T{1} : (x < 0 ? T{-1} : x); }},
    {"Sqrt", []<typename T>(T x) { return cast<T>(std::sqrt(x)); }},
};

Definition exact(const Site& site) {
  const Exact& entry = entry_of(kExact, site);
  const Map map = visit_number(site.dtype(0), [&]<typename T>(T) {
    return std::is_integral_v<T> ? entry.on_int : std::is_same_v<T, float> ? entry.on_float : entry.on_double;
  });
  return {{{entry.gives_bool ? DType::Bool : site.dtype(0), site.shape(0)}},
          [map](Tensors in, Tensors out) { map(in[0], out[0]); },
          as_numbers};
}

struct Parameter {
  std::string_view attribute;
  float fallback = 0;

  float of(const Site& site) const { return attribute.empty() ? 0 : site.node.real(attribute, fallback); }
};

/// A function that is computed in float32, with up to two parameters.
struct Curve {
  std::string_view name;
  float (*function)(float x, float a, float b);
  Parameter a{};
  Parameter b{};
  Traits traits{};
};

/// A curve that an epilogue has too, with the node's parameters.
template <Activation::Function kFunction>
std::optional<Activation> as_activation(const Site& site);

template <float (*function)(float)>
float plain(float x, float, float) {
  return function(x);
}

float softplus(float x) { return std::max(x, 0.0f) + std::log1p(std::exp(-std::abs(x))); }
float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float softsign(float x) { return x / (1 + std::abs(x)); }
float mish(float x) { return x * std::tanh(softplus(x)); }
float hard_sigmoid(float x, float a, float b) { return std::clamp(a * x + b, 0.0f, 1.0f); }
float hard_swish(float x) { return x * hard_sigmoid(x, 1.0f / 6, 0.5f); }
float leaky_relu(float x, float a, float) { return x < 0 ? a * x : x; }
float elu(float x, float a, float) { return x < 0 ? a * std::expm1(x) : x; }
float selu(float x, float a, float gamma) { return gamma * elu(x, a, 0); }
float celu(float x, float a, float) { return x < 0 ? a * std::expm1(x / a) : x; }
float shrink(float x, float lambda, float bias) { return x < -lambda ? x + bias : x > lambda ? x - bias : 0; }
float exact_gelu(float x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<float>); }
float tanh_gelu(float x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715f * x * x * x)));
}

using enum Activation::Function;

constexpr Curve kCurves[] = {
    {"Acos", plain<acosf>},
    {"Acosh", plain<acoshf>},
    {"Asin", plain<asinf>},
    {"Asinh", plain<asinhf>},
    {"Atan", plain<atanf>},
    {"Atanh", plain<atanhf>},
    {"Celu", celu, {"alpha", 1}},
    {"Cos", plain<cosf>},
    {"Cosh", plain<coshf>},
    {"Elu", elu, {"alpha", 1}},
    {"Erf", plain<erff>},
    {"Exp", plain<expf>},
    {"Expm1", plain<expm1f>},
    {"HardSigmoid",
     hard_sigmoid,
     {"alpha", 0.2f},
     {"beta", 0.5f},
     {.activation = as_activation<HardSigmoid>}},
    {"HardSwish", plain<hard_swish>, {}, {}, {.activation = as_activation<HardSwish>}},
    {"LeakyRelu", leaky_relu, {"alpha", 0.01f}, {}, {.activation = as_activation<LeakyRelu>}},
    {"Log", plain<logf>},
    {"Mish", plain<mish>},
    {"Selu", selu, {"alpha", 1.6732632f}, {"gamma", 1.050701f}},
    {"Shrink", shrink, {"lambd", 0.5f}, {"bias", 0}},
    {"Sigmoid", plain<sigmoid>, {}, {}, {.activation = as_activation<Sigmoid>}},
    {"Sin", plain<sinf>},
    {"Sinh", plain<sinhf>},
    {"Softplus", plain<softplus>},
    {"Softsign", plain<softsign>},
    {"Swish", [](float x, float a, float) { return x * sigmoid(a * x); }, {"alpha", 1}},
    {"Tan", plain<tanf>},
    {"Tanh", plain<tanhf>, {}, {}, {.activation = as_activation<Tanh>}},
    {"ThresholdedRelu", [](float x, float a, float) { return x > a ? x : 0.0f; }, {"alpha", 1}},
};

template <Activation::Function kFunction>
std::optional<Activation> as_activation(const Site& site) {
  const Curve& curve = entry_of(kCurves, site);
  return Activation{kFunction, curve.a.of(site), curve.b.of(site)};
}

Definition along(const Site& site, const Curve& curve) {
  const auto kernel = [a = curve.a.of(site), b = curve.b.of(site), function = curve.function](Tensors in,
                                                                                              Tensors out) {
    const float* x = in[0].data<float>();
    for (float& y : out[0].values<float>()) y = function(*x++, a, b);
  };
  return {{site.type(0)}, kernel, as_float};
}

Definition curve(const Site& site) { return along(site, entry_of(kCurves, site)); }

Definition gelu(const Site& site) {
  return along(site,
               {"Gelu", site.choice("approximate", {"none", "tanh"}) ? plain<tanh_gelu> : plain<exact_gelu>});
}

Definition is_inf(const Site& site) {
  const auto kernel = [up = site.flag("detect_positive", true), down = site.flag("detect_negative", true)](
                          Tensors in, Tensors out) {
    for (int64_t i = 0; i < in[0].count(); ++i) {
      const double x = in[0].number(i);
      out[0].data<bool>()[i] = std::isinf(x) && (x > 0 ? up : down);
    }
  };
  return {{{DType::Bool, site.shape(0)}}, kernel};
}

Definition invert(const Site& site) {
  if (is_float(site.dtype(0))) fail("floats have no bitwise inverse");
  const std::byte mask{static_cast<uint8_t>(site.dtype(0) == DType::Bool ? 1 : 0xff)};
  return {{site.type(0)}, [mask](Tensors in, Tensors out) {
            std::transform(in[0].data(), in[0].data() + in[0].bytes(), out[0].data(),
                           [mask](std::byte bits) { return bits ^ mask; });
          }};
}

Definition logical_not(const Site& site) {
  site.require_dtype(0, DType::Bool);
  return invert(site);
}

template <typename T>
void clip_values(Tensors in, Tensors out) {
  const T low = optional_data(in, 1) ? *in[1].data<T>() : kLowest<T>;
  const T high = optional_data(in, 2) ? *in[2].data<T>() : kHighest<T>;
  const T* x = in[0].data<T>();
  for (T& y : out[0].values<T>()) y = std::min(std::max(*x++, low), high);
}

Definition clip(const Site& site) {
  for (const size_t bound : {1, 2}) {
    site.require_dtype(bound, site.dtype(0));
    site.require_count(bound, 1);
  }
  return {
      {site.type(0)}, visit_number(site.dtype(0), []<typename T>(T) { return &clip_values<T>; }), as_numbers};
}

std::optional<Activation> clip_as_clamp(const Site& site) { return clamp_between(site, 1, 2); }

}  // namespace

std::vector<Operator> unary_operators() {
  std::vector<Operator> rows{{"BitwiseNot", invert, 1, {.elementwise = true}},
                             {"Clip", clip, 3, {.elementwise = true, .activation = clip_as_clamp}},
                             {"Gelu", gelu, 1, {.elementwise = true}},
                             {"IsInf", is_inf, 1, {.elementwise = true}},
                             {"Not", logical_not, 1, {.elementwise = true}}};
  add_elementwise_rows(rows, kExact, exact, 1);
  add_elementwise_rows(rows, kCurves, curve, 1);
  return rows;
}

}  // namespace sinew::operators
