#pragma once

#include "backends/cpu/simd/vector-inl.h"

#include <hwy/contrib/math/math-inl.h>

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

/// Writes `value_at(i)` for each vector of `count` floats.
template <typename Function>
HWY_INLINE void generate(float* out, size_t count, Function value_at) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(value_at(i), out + i);
  if (i < count) store_up_to(count - i, value_at(i), out + i);
}

/// Writes `function(input, output)` over a block's output.
template <typename Function>
HWY_INLINE void map_block(Block p, Function function) {
  if (p.in_stride == p.columns && p.out_stride == p.columns) p.columns *= std::exchange(p.rows, 1);
  for (size_t row = 0; row < p.rows; ++row, p.in += p.in_stride, p.out += p.out_stride) {
    generate(p.out, p.columns, [&](size_t i) SINEW_INLINE_LAMBDA { return function(p.in + i, p.out + i); });
  }
}

/// e^-x + addend, to within 2e-7 of it, in half the time of `exponential`. Results that would be subnormal
/// are lost.
HWY_INLINE Vector decay_plus(Vector x, Vector addend) {
  // Adding this rounds to an integer, and leaves a float's biased exponent in the low bits.
  const Vector shift = splat(0x1.8p23f + 127), minus_log2_e = splat(-1.44269504f);
  x = clamp(x, {-88.7f, 88});
  const Vector shifted = hn::MulAdd(x, minus_log2_e, shift);
  const Vector fraction = hn::MulAdd(x, minus_log2_e, shift - shifted);
  // The polynomial that is nearest to 2^fraction from -1/2 to 1/2.
  Vector power = splat(0.00132647269f);
  SINEW_UNROLL
  for (const float coefficient : {0.00967151266f, 0.0555073374f, 0.240222421f, 0.693146978f, 1.0f}) {
    power = hn::MulAdd(power, fraction, splat(coefficient));
  }
  return hn::MulAdd(power, hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted))), addend);
}

/// Highway's is valid up to 104, where it has already overflowed.
HWY_INLINE Vector exponential(Vector x) { return hn::Exp(kFloats, hn::Min(splat(104), x)); }
HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / decay_plus(x, splat(1)); }

/// 1 - erf(|x|), by formula 7.1.26 of Abramowitz and Stegun, whose error is under 2e-7.
HWY_INLINE Vector erf_tail(Vector x) {
  const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911f), splat(1));
  Vector sum = splat(1.061405429f);
  SINEW_UNROLL
  for (const float coefficient : {-1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f}) {
    sum = hn::MulAdd(sum, t, splat(coefficient));
  }
  return sum * t * decay_plus(x * x, splat(0));
}

HWY_INLINE Vector gelu(Vector x) {
  const Vector tail = erf_tail(x * splat(0.70710678f)) * splat(0.5f);
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

HWY_INLINE Vector gelu_by_tanh(Vector x) {
  return x / decay_plus(x * hn::MulAdd(x * x, splat(0.0713548163f), splat(1.59576912f)), splat(1));
}

HWY_INLINE Vector hard_sigmoid(Vector x, float slope, float intercept) {
  return clamp(hn::MulAdd(x, splat(slope), splat(intercept)), {0, 1});
}
HWY_INLINE Vector leak(Vector x, Vector slope) { return hn::IfThenElse(x < splat(0), x * slope, x); }
HWY_INLINE Vector truth(hn::Mask<FloatTag> mask) { return hn::IfThenElseZero(mask, splat(1)); }

inline void activate(const Activation& activation, const Block& block) {
  const Bounds bounds{activation.min, activation.max};
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  const auto apply = [&](auto function) {
    if (bounds.min == Bounds{}.min && bounds.max == Bounds{}.max)
      return map_block(block, [=](const float* in, float*) { return function(load(in)); });
    map_block(block, [=](const float* in, float*) { return clamp(function(load(in)), bounds); });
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
      return apply([](Vector x) { return x / decay_plus(x, splat(1)); });
  }
}

inline void accumulate(const Block& block) {
  map_block(block, [](const float* in, const float* out) { return load(in) + load(out); });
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
    case Square: return unary([](Vector x) { return x * x; });
    case Gelu: return unary([](Vector x) { return gelu(x); });
    case GeluByTanh: return unary([](Vector x) { return gelu_by_tanh(x); });
    case Where:
      return generate(out, count, [=](size_t i) {
        return hn::IfThenElse(load(first + i) == splat(0), load(third + i), load(second + i));
      });
  }
  // clang-format on
}

inline void widen_bytes(const uint8_t* in, bool are_signed, float* out, size_t count) {
  // Flipping a signed byte's top bit adds 128.
  const IntVector flip = hn::Set(kInts, are_signed ? 128 : 0);
  generate(out, count, [=](size_t i) {
    const IntVector bytes = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), in + i));
    return hn::ConvertTo(kFloats, hn::Xor(bytes, flip) - flip);
  });
}

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
