#pragma once

#include "backends/cpu/simd/vector-inl.h"

#include <hwy/contrib/math/math-inl.h>

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

/// Writes `value_at(i)` for each vector of `count` floats.
template <typename Function>
HWY_INLINE void generate(float* out, size_t count, Function value_at) {
  for (size_t i = 0; i < count; i += kLanes) store_up_to(count - i, value_at(i), out + i);
}

/// Highway's is valid up to 104, where it has already overflowed.
HWY_INLINE Vector exponential(Vector x) { return hn::Exp(kFloats, hn::Min(splat(104), x)); }
HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / (splat(1) + exponential(hn::Neg(x))); }
HWY_INLINE Vector hard_sigmoid(Vector x, float slope, float intercept) {
  return clamp(hn::MulAdd(x, splat(slope), splat(intercept)), {0, 1});
}
HWY_INLINE Vector leak(Vector x, Vector slope) { return hn::IfThenElse(x < splat(0), x * slope, x); }
HWY_INLINE Vector truth(hn::Mask<FloatTag> mask) { return hn::IfThenElseZero(mask, splat(1)); }

inline void activate(const Activation& activation, const float* in, float* out, size_t count) {
  const Bounds bounds{activation.min, activation.max};
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  const auto apply = [=](auto function) {
    generate(out, count, [=](size_t i) { return clamp(function(load(in + i)), bounds); });
  };
  switch (activation.function) {
    using enum Activation::Function;
    case None:
      return apply([](Vector x) { return x; });
    case LeakyRelu:
      return apply([=](Vector x) { return leak(x, splat(alpha)); });
    case Sigmoid:
      return apply([](Vector x) { return sigmoid(x); });
    case Tanh:
      return apply([](Vector x) { return hn::Tanh(kFloats, x); });
    case HardSigmoid:
      return apply([=](Vector x) { return hard_sigmoid(x, alpha, beta); });
    case HardSwish:
      return apply([](Vector x) { return x * hard_sigmoid(x, 1.0f / 6, 0.5f); });
    case Silu:
      return apply([](Vector x) { return x * sigmoid(x); });
  }
}

inline void compute(Arithmetic operation, const float* const* operands, float* out, size_t count) {
  const float* const first = operands[0];
  const float* const second = operands[1];
  const float* const third = operands[2];
  const auto unary = [=](auto function) {
    generate(out, count, [=](size_t i) { return function(load(first + i)); });
  };
  const auto binary = [=](auto function) {
    generate(out, count, [=](size_t i) { return function(load(first + i), load(second + i)); });
  };
  // clang-format off
  switch (operation) {
    using enum Arithmetic;
    case Add: return binary([](Vector a, Vector b) { return a + b; });
    case Sub: return binary([](Vector a, Vector b) { return a - b; });
    case Mul: return binary([](Vector a, Vector b) { return a * b; });
    case Div: return binary([](Vector a, Vector b) { return a / b; });
    case Min: return binary([](Vector a, Vector b) { return hn::Min(a, b); });
    case Max: return binary([](Vector a, Vector b) { return hn::Max(a, b); });
    case SquaredDifference: return binary([](Vector a, Vector b) { return (a - b) * (a - b); });
    case PRelu: return binary([](Vector a, Vector b) { return leak(a, b); });
    case Less: return binary([](Vector a, Vector b) { return truth(a < b); });
    case LessOrEqual: return binary([](Vector a, Vector b) { return truth(a <= b); });
    case Greater: return binary([](Vector a, Vector b) { return truth(a > b); });
    case GreaterOrEqual: return binary([](Vector a, Vector b) { return truth(a >= b); });
    case Equal: return binary([](Vector a, Vector b) { return truth(a == b); });
    case Not: return unary([](Vector x) { return splat(1) - x; });
    case Abs: return unary([](Vector x) { return hn::Abs(x); });
    case Neg: return unary([](Vector x) { return hn::Neg(x); });
    case Sqrt: return unary([](Vector x) { return hn::Sqrt(x); });
    case Reciprocal: return unary([](Vector x) { return splat(1) / x; });
    case Exp: return unary([](Vector x) { return exponential(x); });
    case Floor: return unary([](Vector x) { return hn::Floor(x); });
    case Round: return unary([](Vector x) { return hn::Round(x); });
    case Where:
      return generate(out, count, [=](size_t i) {
        return hn::IfThenElse(load(first + i) == splat(0), load(third + i), load(second + i));
      });
  }
  // clang-format on
}

inline void spread(const Spread& job) {
  const Spread p = job;
  const float* in = p.in;
  float* out = p.out;
  for (size_t run = 0; run < p.runs; ++run, in += p.in_stride, out += p.out_stride) {
    if (p.repeats) {
      const Vector value = splat(*in);
      for (size_t i = 0; i < p.length; i += kLanes) store(value, out + i);
    } else {
      for (size_t i = 0; i < p.length; i += kLanes) store(load(in + i), out + i);
    }
  }
}

inline void widen_bytes(const uint8_t* in, float* out, size_t count) {
  generate(out, count, [=](size_t i) {
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), in + i)));
  });
}

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
