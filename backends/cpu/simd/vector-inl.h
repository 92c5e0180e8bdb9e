#pragma once

// The file that includes this first names its target in HWY_BASELINE_TARGETS, and any features that Highway
// does not know in SINEW_SIMD_FEATURES. Only code between the two macros below is compiled for that target,
// so the standard library's inline functions stay safe on any processor.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <hwy/highway.h>

#include "backends/cpu/simd/kernels.h"

#ifdef SINEW_SIMD_FEATURES
#define SINEW_SIMD_BEGIN HWY_PUSH_ATTRIBUTES(SINEW_SIMD_FEATURES)
#define SINEW_SIMD_END HWY_POP_ATTRIBUTES
#else
#define SINEW_SIMD_BEGIN HWY_BEFORE_NAMESPACE();
#define SINEW_SIMD_END HWY_AFTER_NAMESPACE();
#endif

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define SINEW_UNROLL _Pragma("GCC unroll 32")
#define SINEW_INLINE_LAMBDA __attribute__((always_inline))

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Vector = hn::Vec<FloatTag>;
using IntVector = hn::Vec<IntTag>;

inline constexpr FloatTag kFloats;
inline constexpr IntTag kInts;
inline constexpr int kLanes = hn::MaxLanes(kFloats);
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kFloats, to); }

/// Without AVX-512 they are slow on some processors, and on others rewrite the lanes that they should leave.
inline constexpr bool kHasMaskedStores = kLanes == 16;

HWY_INLINE void store_up_to(size_t count, Vector value, float* to) {
  if (HWY_LIKELY(count >= kLanes)) return store(value, to);
  if constexpr (kHasMaskedStores) return hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
  HWY_ALIGN float lanes[kLanes];
  store(value, lanes);
  const float* from = lanes;
  SINEW_UNROLL
  for (int piece = 8; piece > 0; piece /= 2) {
    if (piece >= kLanes || !(count & piece)) continue;
    std::memcpy(to, from, piece * sizeof(float));
    to += piece;
    from += piece;
  }
}

/// In this order, x86 lets a NaN through.
HWY_INLINE Vector clamp(Vector value, Bounds bounds) {
  return hn::Min(splat(bounds.max), hn::Max(splat(bounds.min), value));
}

/// Calls `use(clamp)` with the cheapest function that clamps to these bounds. On x86, comparing floats
/// takes the turns of multiplications. Those that are not negative have the order of their bits.
template <typename Use>
HWY_INLINE void with_clamp(Bounds bounds, Use use) {
  const Vector low = splat(bounds.min), high = splat(bounds.max);
  if (HWY_ARCH_X86 && std::bit_cast<int32_t>(bounds.min) >= 0) {
    use([=](Vector value) {
      const IntVector raised = hn::Max(hn::BitCast(kInts, low), hn::BitCast(kInts, value));
      return hn::BitCast(kFloats, hn::Min(hn::BitCast(kInts, high), raised));
    });
  } else {
    use([=](Vector value) { return hn::Min(high, hn::Max(low, value)); });
  }
}

/// Hides a pointer's history, or the compiler computes every address of a tile ahead, and spills them.
template <typename T>
HWY_INLINE void conceal(T*& pointer) {
  asm("" : "+r"(pointer));
}

HWY_INLINE void deliver(Vector sum, const Destination& to, size_t row, size_t column, size_t count) {
  sum = clamp(sum, to.bounds);
  if (to.residual)
    sum = clamp(sum + load(to.residual + row * to.residual_stride + column), to.after_residual);
  store_up_to(count, sum, to.out + row * to.stride + column);
}

/// Calls `visit(i, keep)` for each vector of `count` floats. `keep(value, other)` has `other` in the lanes
/// past the end.
template <typename Visit>
HWY_INLINE void for_each_vector(size_t count, Visit visit) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) visit(i, [](Vector value, Vector) { return value; });
  if (i == count) return;
  const auto inside = hn::FirstN(kFloats, count - i);
  visit(i, [=](Vector value, Vector other) { return hn::IfThenElse(inside, value, other); });
}

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
