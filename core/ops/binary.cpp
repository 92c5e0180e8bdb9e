// Functions of two or more tensors that broadcast.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

/// One row of a walk over the result and two operands.
using Combine = void (*)(const Walk& walk, const Walk::Offsets& at, const Tensor& result, const Tensor& a,
                         const Tensor& b);

template <typename T, typename Function>
void combine_with(const Walk& walk, const Walk::Offsets& at, const Tensor& result, const Tensor& a,
                  const Tensor& b) {
  auto* out = result.data<decltype(Function{}(T{}, T{}))>() + at[0];
  const T* x = a.data<T>() + at[1];
  const T* y = b.data<T>() + at[2];
  const Walk::Offsets steps = walk.steps();
  for (int64_t i = 0, length = walk.row_length(); i < length; ++i)
    out[i * steps[0]] = Function{}(x[i * steps[1]], y[i * steps[2]]);
}

struct Binary {
  std::string_view name;
  Traits traits;
  Combine on_float = nullptr;
  Combine on_double = nullptr;
  Combine on_int = nullptr;
  Combine on_bool = nullptr;
  bool gives_bool = false;
};

template <typename F>
constexpr Binary numeric(std::string_view name, F, const Traits& traits = {}) {
  return {name, traits, combine_with<float, F>, combine_with<double, F>, combine_with<int64_t, F>};
}

template <typename F>
constexpr Binary comparison(std::string_view name, F function) {
  Binary entry = numeric(name, function);
  entry.gives_bool = true;
  entry.on_bool = combine_with<bool, F>;
  return entry;
}

template <typename F>
constexpr Binary logical(std::string_view name, F) {
  return {.name = name, .on_bool = combine_with<bool, F>};
}

template <typename F>
constexpr Binary bitwise(std::string_view name, F) {
  return {.name = name, .on_int = combine_with<int64_t, F>};
}

template <typename T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) fail("integer division by zero");
    if (b == -1) return negated(a);
  }
  return a / b;
}

/// With the dividend's sign.
template <typename T>
T c_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return plus(a, negated(times(quotient(a, b), b)));
  } else {
    return std::fmod(a, b);
  }
}

/// With the divisor's sign.
template <typename T>
T floor_remainder(T a, T b) {
  const T rest = c_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <typename T>
T floor_quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return quotient(a, b) - (floor_remainder(a, b) != c_remainder(a, b));
  } else {
    return std::floor(a / b);
  }
}

template <typename T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (exponent < 0) return cast<T>(std::pow(base, exponent));
    T result = 1;
    for (; exponent > 0; exponent >>= 1, base = times(base, base))
      if (exponent & 1) result = times(result, base);
    return result;
  } else {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  }
}

constexpr auto kAdd = [](auto a, auto b) { return plus(a, b); };
constexpr auto kSubtract = [](auto a, auto b) { return plus(a, negated(b)); };
constexpr auto kMultiply = [](auto a, auto b) { return times(a, b); };
constexpr auto kDivide = [](auto a, auto b) { return quotient(a, b); };
constexpr auto kLarger = [](auto a, auto b) { return larger(a, b); };
constexpr auto kSmaller = [](auto a, auto b) { return smaller(a, b); };

std::optional<Activation> at_least(const Site& site) {
  return site.node.inputs.size() == 2 ? clamp_between(site, 1, 0) : std::nullopt;
}

std::optional<Activation> at_most(const Site& site) {
  return site.node.inputs.size() == 2 ? clamp_between(site, 0, 1) : std::nullopt;
}

constexpr Binary kBinary[] = {
    numeric("Add", kAdd, {.commutative = true, .neutral = 0.0f, .affine = AffineRole::Shifts}),
    numeric("Div", kDivide, {.neutral = 1.0f, .affine = AffineRole::Scales}),
    numeric("FloorDiv", [](auto a, auto b) { return floor_quotient(a, b); }),
    numeric("Max", kLarger, {.variadic = true, .commutative = true, .activation = at_least}),
    numeric("Min", kSmaller, {.variadic = true, .commutative = true, .activation = at_most}),
    numeric("Mul", kMultiply, {.commutative = true, .neutral = 1.0f, .affine = AffineRole::Scales}),
    numeric("PRelu", [](auto x, auto slope) { return x < 0 ? times(x, slope) : x; }),
    numeric("SquaredDifference", [](auto a, auto b) { return times(kSubtract(a, b), kSubtract(a, b)); }),
    numeric("Sub", kSubtract, {.neutral = 0.0f, .affine = AffineRole::Shifts}),
    numeric("Sum", kAdd, {.variadic = true, .commutative = true}),
    comparison("Equal", std::equal_to()),
    comparison("Greater", std::greater()),
    comparison("GreaterOrEqual", std::greater_equal()),
    comparison("Less", std::less()),
    comparison("LessOrEqual", std::less_equal()),
    logical("And", std::logical_and()),
    logical("Or", std::logical_or()),
    logical("Xor", std::not_equal_to()),
    bitwise("BitwiseAnd", std::bit_and()),
    bitwise("BitwiseOr", std::bit_or()),
    bitwise("BitwiseXor", std::bit_xor()),
};

Combine loop_for(const Binary& entry, DType dtype) {
  const Combine combine = dtype == DType::Bool      ? entry.on_bool
                          : dtype == DType::Float64 ? entry.on_double
                          : is_float(dtype)         ? entry.on_float
                                                    : entry.on_int;
  if (!combine) fail("this operator does not take ", dtype);
  return combine;
}

/// Combines the inputs from left to right, with the result so far in the output.
Definition folded(const Site& site, const Binary& entry, View view = as_numbers) {
  const size_t count = site.node.inputs.size();
  if (count != 2 && !traits_of(site.node).variadic) fail("there must be 2 inputs, not ", count);
  Shape shape = site.shape(0);
  for (size_t i = 1; i < count; ++i) {
    if (view == as_numbers) site.require_dtype(i, site.dtype(0));
    shape = broadcast(shape, site.shape(i));
  }
  std::vector<Walk> walks;
  for (size_t i = 1; i < count; ++i) {
    walks.emplace_back(
        shape, std::vector{strides_of(shape), broadcast_strides(i == 1 ? site.shape(0) : shape, shape),
                           broadcast_strides(site.shape(i), shape)});
  }
  const auto kernel = [walks, combine = loop_for(entry, view(site.dtype(0)))](Tensors in, Tensors out) {
    if (walks.empty()) convert(in[0], out[0]);
    for (size_t i = 0; i < walks.size(); ++i) {
      walks[i].for_each_row([&](const Walk::Offsets& at) {
        combine(walks[i], at, out[0], i == 0 ? in[0] : out[0], in[i + 1]);
      });
    }
  };
  const DType dtype = entry.gives_bool ? DType::Bool : site.dtype(0);
  return {{{dtype, shape}}, kernel, view, operations_of(shape, {std::ssize(walks)})};
}

Definition binary(const Site& site) { return folded(site, entry_of(kBinary, site)); }

Definition mod(const Site& site) {
  return folded(site, site.flag("fmod")
                          ? numeric("Mod", [](auto a, auto b) { return c_remainder(a, b); })
                          : numeric("Mod", [](auto a, auto b) { return floor_remainder(a, b); }));
}

Definition pow(const Site& site) {
  const View as_double = [](DType) { return DType::Float64; };
  return folded(site, numeric("Pow", [](auto a, auto b) { return power(a, b); }),
                site.dtype(0) == site.dtype(1) ? as_numbers : as_double);
}

Definition bit_shift(const Site& site) {
  constexpr auto kLeft = [](int64_t a, int64_t b) { return b < 0 || b > 63 ? 0 : a << b; };
  constexpr auto kRight = [](int64_t a, int64_t b) { return a >> (b < 0 || b > 63 ? 63 : b); };
  return folded(site, site.choice("direction", {"LEFT", "RIGHT"}) ? bitwise("BitShift", kRight)
                                                                  : bitwise("BitShift", kLeft));
}

Definition mean(const Site& site) {
  site.require_float(0);
  Definition sum = folded(site, numeric("Mean", kAdd), as_float);
  sum.kernel = [add = std::move(sum.kernel)](Tensors in, Tensors out) {
    add(in, out);
    for (float& value : out[0].values<float>()) value /= static_cast<float>(in.size());
  };
  return sum;
}

Definition where(const Site& site) {
  site.require_dtype(0, DType::Bool);
  site.require_dtype(2, site.dtype(1));
  const Shape shape = broadcast(broadcast(site.shape(0), site.shape(1)), site.shape(2));
  std::vector<Ints> strides{strides_of(shape)};
  for (const size_t i : {0, 1, 2}) strides.push_back(broadcast_strides(site.shape(i), shape));
  const auto kernel = [walk = Walk(shape, strides)](Tensors in, Tensors out) {
    visit_size(size_of(out[0].dtype()), [&]<typename T>(T) {
      const bool* condition = in[0].data<bool>();
      const T* yes = in[1].data<T>();
      const T* no = in[2].data<T>();
      T* result = out[0].data<T>();
      walk.for_each(
          [=](const Walk::Offsets& at) { result[at[0]] = condition[at[1]] ? yes[at[2]] : no[at[3]]; });
    });
  };
  return {{{site.dtype(1), shape}}, kernel};
}

}  // namespace

std::vector<Operator> binary_operators() {
  std::vector<Operator> rows{{"BitShift", bit_shift, 2, {.elementwise = true}},
                             {"Mean", mean, Operator::kAnyCount, {.elementwise = true, .variadic = true}},
                             {"Mod", mod, 2, {.elementwise = true}},
                             {"Pow", pow, 2, {.elementwise = true, .neutral = 1.0f}},
                             {"Where", where, 3, {.elementwise = true}}};
  add_elementwise_rows(rows, kBinary, binary, Operator::kAnyCount);
  return rows;
}

}  // namespace sinew::operators
