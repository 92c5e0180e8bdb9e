#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/cast.h"
#include "core/base/tensor.h"

// Arithmetic that is defined for every input: integers wrap, and floats saturate when they become integers.

namespace sinew::operators {

/// The type in which sums and products of T cannot be undefined.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <typename T>
T plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <typename T>
T negated(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <typename T>
T times(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <typename T>
T magnitude(T a) {
  return a <= 0 ? plus(negated(a), T{0}) : a;
}

/// As in NumPy, a NaN wins.
template <typename T>
T larger(T a, T b) {
  return a < b || std::isnan(b) ? b : a;
}

template <typename T>
T smaller(T a, T b) {
  return b < a || std::isnan(b) ? b : a;
}

/// Infinity, or the largest integer.
template <typename T>
inline constexpr T kHighest = std::is_integral_v<T> ? std::numeric_limits<T>::max()
                                                    : std::numeric_limits<T>::infinity();
template <typename T>
inline constexpr T kLowest = std::is_integral_v<T> ? std::numeric_limits<T>::min() : -kHighest<T>;

/// Casts each element. The tensors have equally many.
void convert(const Tensor& from, const Tensor& to);
/// Sets every element of a run to the one at `value`, or to zero if that is null.
void fill(std::byte* to, int64_t count, const std::byte* value, size_t element_size);

/// Calls `visitor(T{})` with the type that `as_numbers` gives, other than bool.
template <typename Visitor>
auto visit_number(DType dtype, Visitor visitor) {
  if (dtype == DType::Bool) fail("this operator needs numbers, not bool");
  if (dtype == DType::Float64) return visitor(double{});
  return is_float(dtype) ? visitor(float{}) : visitor(int64_t{});
}

/// Calls `visitor(T{})` with an unsigned integer as large as the element, for code that only moves data.
template <typename Visitor>
auto visit_size(size_t element_size, Visitor visitor) {
  if (element_size == 1) return visitor(uint8_t{});
  if (element_size == 2) return visitor(uint16_t{});
  return element_size == 4 ? visitor(uint32_t{}) : visitor(uint64_t{});
}

/// The weight of a sample at `distance`, from 0 to 2, in Keys' cubic interpolation.
inline float cubic_weight(float distance, float a) {
  const float d = distance;
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

float dot(const float* a, const float* b, int64_t count);
/// to += factor * from
void add_scaled(float* to, const float* from, float factor, int64_t count);

}  // namespace sinew::operators
