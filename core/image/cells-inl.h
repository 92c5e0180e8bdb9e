// A grid's cells in vectors, one to a lane. Highway includes this once for each target.

#if defined(SINEW_IMAGE_CELLS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SINEW_IMAGE_CELLS_INL_H
#undef SINEW_IMAGE_CELLS_INL_H
#else
#define SINEW_IMAGE_CELLS_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>

#include "core/image/grid.h"
#include "core/image/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sinew::image_kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, kPadding> kFloats;
inline constexpr hn::Rebind<int32_t, decltype(kFloats)> kInts;
inline constexpr hn::Rebind<uint32_t, decltype(kFloats)> kWords;
inline constexpr hn::Rebind<uint16_t, decltype(kFloats)> kShorts;
inline constexpr hn::Rebind<uint8_t, decltype(kFloats)> kBytes;
inline constexpr int kLanes = hn::MaxLanes(kFloats);

using Floats = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;
using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Floats splat(double value) { return hn::Set(kFloats, static_cast<float>(value)); }
HWY_INLINE Floats counting_from(int first) {
  // At -O2, g++ compiles hn::Iota to a scalar loop through memory.
  static constexpr float kCounting[kPadding] = {0, 1, 2, 3, 4, 5, 6, 7};
  return hn::LoadU(kFloats, kCounting) + splat(first);
}
HWY_INLINE Floats clamp(Floats value, Floats low, Floats high) { return hn::Min(hn::Max(value, low), high); }
HWY_INLINE Floats lerp(Floats from, Floats to, Floats share) { return hn::MulAdd(to - from, share, from); }

/// For numbers under 2^22, where it is quicker than hn::NearestInt, which guards against overflow.
HWY_INLINE Ints rounded(Floats value) {
  const Floats bias = splat(0x1.8p23);
  return hn::BitCast(kInts, value + bias) - hn::BitCast(kInts, bias);
}

/// A byte offset for each lane. Plain loads from them are faster than the gather instruction of most CPUs.
class Offsets {
 public:
  HWY_INLINE explicit Offsets(Ints offsets) { hn::Store(offsets, kInts, offsets_); }

  HWY_INLINE Words words_in(const void* base) const {
    return load(kWords, static_cast<const uint8_t*>(base), 0);
  }
  HWY_INLINE Floats floats_in(const float* base) const { return hn::BitCast(kFloats, words_in(base)); }

 private:
  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> load(Tag tag, const uint8_t* base, int first) const {
    constexpr int kCount = hn::MaxLanes(Tag());
    if constexpr (kCount > 4) {
      const hn::Half<Tag> half;
      return Combine(tag, load(half, base, first + kCount / 2), load(half, base, first));
    } else {
      auto words = hn::Set(tag, word(base, first));
#pragma GCC unroll 4
      for (int lane = 1; lane < kCount; ++lane) words = hn::InsertLane(words, lane, word(base, first + lane));
      return words;
    }
  }

  HWY_INLINE uint32_t word(const uint8_t* base, int lane) const {
    uint32_t value;
    // Without `volatile` the compiler extracts the offsets from their vector, which is slower.
    std::memcpy(&value, base + static_cast<const volatile int32_t&>(offsets_[lane]), sizeof value);
    return value;
  }

  HWY_ALIGN int32_t offsets_[kLanes];
};

HWY_INLINE Ints field_of(Words cells, int shift, Words mask) {
  return hn::BitCast(kInts, hn::ShiftRightSame(cells, shift) & mask);
}
HWY_INLINE Floats sample_of(Words cells, int shift, Words mask) {
  return hn::ConvertTo(kFloats, field_of(cells, shift, mask));
}

template <int kCellBytes>
HWY_INLINE Words load_cells(const uint8_t* from) {
  if constexpr (kCellBytes == 1) {
    return hn::PromoteTo(kWords, hn::LoadU(kBytes, from));
  } else if constexpr (kCellBytes == 2) {
    return hn::PromoteTo(kWords, hn::LoadU(kShorts, reinterpret_cast<const uint16_t*>(from)));
  } else if constexpr (kCellBytes == 3) {
    hn::Vec<decltype(kBytes)> low, middle, high;
    hn::LoadInterleaved3(kBytes, from, low, middle, high);
    return hn::PromoteTo(kWords, low) | hn::ShiftLeft<8>(hn::PromoteTo(kWords, middle)) |
           hn::ShiftLeft<16>(hn::PromoteTo(kWords, high));
  } else {
    return hn::LoadU(kWords, reinterpret_cast<const uint32_t*>(from));
  }
}

/// For the end of a row, where only `bytes` may be read.
template <int kCellBytes>
HWY_NOINLINE Words load_last_cells(const uint8_t* from, int bytes) {
  HWY_ALIGN uint8_t copy[kLanes * kCellBytes] = {};
  std::memcpy(copy, from, bytes);
  return load_cells<kCellBytes>(copy);
}

template <int kCellBytes>
HWY_INLINE Words load_cells(const uint8_t* from, int bytes_left) {
  if (HWY_LIKELY(bytes_left >= kLanes * kCellBytes)) return load_cells<kCellBytes>(from);
  return load_last_cells<kCellBytes>(from, bytes_left);
}

}  // namespace sinew::image_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
