#pragma once

// Stands in for Highway on a processor without AVX-512, with sixteen lanes in plain loops. The files of the
// AVX-512 kernels compile against it unchanged, which tests their tiles, panels and tails, though not
// Highway's instructions. It has only the operations that the kernels use.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#define HWY_NAMESPACE emulated
#define HWY_SCALAR 1
#define HWY_TARGET 2
#define HWY_ARCH_X86 1
#define HWY_ARCH_ARM_A64 0
#define HWY_NATIVE_FMA 1
#define HWY_INLINE inline
#define HWY_ALIGN
#define HWY_LIKELY(condition) (condition)
#define HWY_UNLIKELY(condition) (condition)
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define HWY_PUSH_ATTRIBUTES(features)
#define HWY_POP_ATTRIBUTES

// NOLINTBEGIN(readability-identifier-naming): the names are Highway's and Intel's.
namespace hwy::emulated {

template <typename T, size_t kCount>
struct Tag {
  using Lane = T;
  static constexpr size_t kLanes = kCount;
};

template <typename T, size_t kCount>
struct Lanes {
  std::array<T, kCount> raw;
};

template <typename T>
using ScalableTag = Tag<T, 64 / sizeof(T)>;
template <typename T, typename D>
using Rebind = Tag<T, D::kLanes>;
template <typename D>
using RebindToSigned = Rebind<int32_t, D>;
template <typename T, typename D>
using Repartition = Tag<T, D::kLanes * sizeof(typename D::Lane) / sizeof(T)>;
template <typename D>
using Half = Tag<typename D::Lane, D::kLanes / 2>;
template <typename D>
using Vec = Lanes<typename D::Lane, D::kLanes>;
template <typename D>
using Mask = Lanes<bool, D::kLanes>;

using Floats = Lanes<float, 16>;
using Ints = Lanes<int32_t, 16>;
using Bools = Lanes<bool, 16>;

template <typename T, size_t kCount, typename Function>
Lanes<T, kCount> each(Function lane) {
  Lanes<T, kCount> result;
  for (size_t i = 0; i < kCount; ++i) result.raw[i] = static_cast<T>(lane(i));
  return result;
}

template <typename D>
constexpr size_t MaxLanes(D) {
  return D::kLanes;
}
template <typename T, size_t kCount, typename Value>
Lanes<T, kCount> Set(Tag<T, kCount>, Value value) {
  return each<T, kCount>([=](size_t) { return value; });
}
template <typename D>
Vec<D> Zero(D) {
  return {};
}
template <typename D>
Vec<D> LoadU(D, const void* from) {
  Vec<D> result;
  std::memcpy(&result, from, sizeof result);
  return result;
}
template <typename D>
void StoreU(Vec<D> value, D, void* to) {
  std::memcpy(to, &value, sizeof value);
}
template <typename D, typename V>
Vec<D> BitCast(D, V value) {
  return std::bit_cast<Vec<D>>(value);
}
template <typename V>
auto GetLane(V value) {
  return value.raw[0];
}

#define SINEW_BY_LANE(name, Result, expression)                        \
  template <typename T, size_t kCount>                                 \
  Lanes<Result, kCount> name(Lanes<T, kCount> x, Lanes<T, kCount> y) { \
    return each<Result, kCount>([&](size_t i) {                        \
      const T a = x.raw[i], b = y.raw[i];                              \
      return expression;                                               \
    });                                                                \
  }
// Adding in doubles is exact for integers, which then wrap as they do in a register.
template <typename T>
T wrapped(double value) {
  return std::is_integral_v<T> ? static_cast<T>(static_cast<int64_t>(value)) : static_cast<T>(value);
}
SINEW_BY_LANE(operator+, T, wrapped<T>(double{1} * a + b))
SINEW_BY_LANE(operator-, T, wrapped<T>(double{1} * a - b))
SINEW_BY_LANE(operator*, T, a* b)
SINEW_BY_LANE(operator/, T, a / b)
SINEW_BY_LANE(Xor, T, a ^ b)
SINEW_BY_LANE(Min, T, a < b ? a : b)
SINEW_BY_LANE(Max, T, a > b ? a : b)
SINEW_BY_LANE(operator<, bool, a < b)
SINEW_BY_LANE(operator<=, bool, a <= b)
SINEW_BY_LANE(operator>, bool, a > b)
SINEW_BY_LANE(operator>=, bool, a >= b)
SINEW_BY_LANE(operator==, bool, a == b)
#undef SINEW_BY_LANE

inline void operator+=(Floats& a, Floats b) { a = a + b; }
inline void operator*=(Floats& a, Floats b) { a = a * b; }

inline Floats map(Floats x, float (*function)(float)) {
  return each<float, 16>([&](size_t i) { return function(x.raw[i]); });
}
inline Floats Abs(Floats x) { return map(x, std::fabs); }
inline Floats Sqrt(Floats x) { return map(x, std::sqrt); }
inline Floats Floor(Floats x) { return map(x, std::floor); }
inline Floats Round(Floats x) { return map(x, std::rint); }
inline Floats Neg(Floats x) {
  return map(x, [](float a) { return -a; });
}
inline Floats MulAdd(Floats a, Floats b, Floats c) {
  return each<float, 16>([&](size_t i) { return std::fma(a.raw[i], b.raw[i], c.raw[i]); });
}
inline Floats NegMulAdd(Floats a, Floats b, Floats c) { return MulAdd(Neg(a), b, c); }
template <int kBits>
Ints ShiftLeft(Ints x) {
  return each<int32_t, 16>([&](size_t i) { return x.raw[i] << kBits; });
}

template <typename T, typename V>
Lanes<T, 16> ConvertTo(Tag<T, 16>, V x) {
  return each<T, 16>([&](size_t i) { return x.raw[i]; });
}
template <typename D, typename V>
Vec<D> PromoteTo(D tag, V x) {
  return ConvertTo(tag, x);
}
template <typename T>
Lanes<T, 16> DemoteTo(Tag<T, 16>, Ints x) {
  using Limits = std::numeric_limits<T>;
  return each<T, 16>([&](size_t i) { return std::clamp<int32_t>(x.raw[i], Limits::min(), Limits::max()); });
}

template <typename D>
void BlendedStore(Floats value, Bools mask, D, float* to) {
  for (size_t i = 0; i < 16; ++i) {
    if (mask.raw[i]) to[i] = value.raw[i];
  }
}
template <typename D>
Bools FirstN(D, size_t count) {
  return each<bool, 16>([=](size_t i) { return i < count; });
}
template <typename D>
size_t CountTrue(D, Bools mask) {
  return std::ranges::count(mask.raw, true);
}
inline Floats IfThenElse(Bools mask, Floats yes, Floats no) {
  return each<float, 16>([&](size_t i) { return (mask.raw[i] ? yes : no).raw[i]; });
}
inline Floats IfThenElseZero(Bools mask, Floats yes) { return IfThenElse(mask, yes, {}); }

template <typename D>
Floats SumOfLanes(D tag, Floats x) {
  return Set(tag, std::reduce(x.raw.begin(), x.raw.end()));
}
template <typename D>
Floats MinOfLanes(D tag, Floats x) {
  return Set(tag, std::ranges::min(x.raw));
}
template <typename D>
Floats MaxOfLanes(D tag, Floats x) {
  return Set(tag, std::ranges::max(x.raw));
}

template <typename D, typename V>
Vec<D> LowerHalf(D tag, V x) {
  return LoadU(tag, x.raw.data());
}
template <typename D, typename V>
Vec<D> UpperHalf(D tag, V x) {
  return LoadU(tag, x.raw.data() + D::kLanes);
}
template <typename D, typename V>
Vec<D> Combine(D, V upper, V lower) {
  return std::bit_cast<Vec<D>>(std::array{lower, upper});
}

/// Within each block of four lanes.
inline Floats interleave_from(size_t first, Floats a, Floats b) {
  return each<float, 16>([&](size_t i) { return (i % 2 ? b : a).raw[i / 4 * 4 + first + i % 4 / 2]; });
}
template <typename D>
Floats InterleaveLower(D, Floats a, Floats b) {
  return interleave_from(0, a, b);
}
template <typename D>
Floats InterleaveUpper(D, Floats a, Floats b) {
  return interleave_from(2, a, b);
}

inline void store_interleaved(std::initializer_list<Floats> vectors, float* to) {
  for (size_t i = 0; i < 16; ++i) {
    for (const Floats& vector : vectors) *to++ = vector.raw[i];
  }
}
template <typename D>
void StoreInterleaved2(Floats a, Floats b, D, float* to) {
  store_interleaved({a, b}, to);
}
template <typename D>
void StoreInterleaved3(Floats a, Floats b, Floats c, D, float* to) {
  store_interleaved({a, b, c}, to);
}

/// Adds to each lane the products of the narrower numbers in it.
template <typename Left, typename Right, typename Raw>
Ints dot_products(const std::array<int32_t, 16>& sums, const Raw& left, const Raw& right) {
  constexpr size_t kCount = 4 / sizeof(Left);
  const auto a = std::bit_cast<std::array<Left, 16 * kCount>>(left);
  const auto b = std::bit_cast<std::array<Right, 16 * kCount>>(right);
  return each<int32_t, 16>([&](size_t i) {
    return std::inner_product(&a[i * kCount], &a[i * kCount] + kCount, &b[i * kCount], int64_t{sums[i]});
  });
}
template <typename D, typename V>
Ints ReorderWidenMulAccumulate(D, V a, V b, Ints sums, Ints& /*more_sums*/) {
  return dot_products<int16_t, int16_t>(sums.raw, a, b);
}

}  // namespace hwy::emulated

// NOLINTBEGIN(bugprone-reserved-identifier)
#define _mm512_dpbusd_epi32 hwy::emulated::dot_products<uint8_t, int8_t>
#define _mm512_dpwssd_epi32 hwy::emulated::dot_products<int16_t, int16_t>
// NOLINTEND(bugprone-reserved-identifier)
// The kernels use it only to steer the allocation of registers.
#define asm(...) static_cast<void>(0)
// NOLINTEND(readability-identifier-naming)
