#include "core/image/exposure.h"
#include "core/image/kernels.h"
#include "core/image/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/image/finish_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/image/cells-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sinew::image_kernels::HWY_NAMESPACE {
namespace {

struct Pixels {
  Floats a, b, c;
};

HWY_INLINE Floats level_of(const std::array<float, 4>& row, const Pixels& in) {
  const Floats level = hn::MulAdd(
      in.a, splat(row[0]), hn::MulAdd(in.b, splat(row[1]), hn::MulAdd(in.c, splat(row[2]), splat(row[3]))));
  return clamp(level, splat(0), splat(255));
}

HWY_INLINE Pixels levels_of(const ColorTransform& transform, const Pixels& in) {
  return {level_of(transform.rows[0], in), level_of(transform.rows[1], in), level_of(transform.rows[2], in)};
}

HWY_INLINE Floats toned(const float* tones, Floats level) {
  return Offsets(hn::ShiftLeft<2>(rounded(level * splat((kToneSteps - 1) / 255.0)))).floats_in(tones);
}

HWY_INLINE Pixels sdr_levels_at(const Finish& finish, const Channels& samples, int pixel) {
  Pixels in{hn::LoadU(kFloats, samples[0] + pixel), hn::LoadU(kFloats, samples[1] + pixel),
            hn::LoadU(kFloats, samples[2] + pixel)};
  if (finish.two_greens) in.b = (in.b + hn::LoadU(kFloats, samples[kExtraChannel] + pixel)) * splat(0.5);
  const Pixels rgb = levels_of(finish.to_rgb, in);
  if (!finish.tones) return rgb;
  return levels_of(kWideToStandardGamut,
                   {toned(finish.tones, rgb.a), toned(finish.tones, rgb.b), toned(finish.tones, rgb.c)});
}

HWY_INLINE Floats with_gain(Floats level, float gain) {
  return hn::Min(level * splat(gain), hn::MulAdd(level, splat(kShoulderSlope), splat(kShoulderStart)));
}

template <typename T>
void narrow_to(const float* numbers, int count, std::byte* out) {
  const hn::Rebind<T, decltype(kFloats)> tag;
  T* const typed = reinterpret_cast<T*>(out);
  for (int i = 0; i < count; i += kLanes) {
    const Floats number = hn::LoadU(kFloats, numbers + i);
    if constexpr (std::is_same_v<T, hwy::float16_t>) {
      hn::StoreU(hn::DemoteTo(tag, number), tag, typed + i);
    } else if constexpr (std::is_same_v<T, int32_t>) {
      hn::StoreU(hn::NearestInt(number), tag, typed + i);
    } else {
      hn::StoreU(hn::DemoteTo(tag, hn::NearestInt(number)), tag, typed + i);
    }
  }
}

void narrow_to_halves(const float* numbers, int count, std::byte* out) {
  // Without SIMD, Highway truncates instead of rounding.
  if constexpr (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) {
    for (int i = 0; i < count; ++i) reinterpret_cast<Half*>(out)[i] = Half(numbers[i]);
  } else {
    narrow_to<hwy::float16_t>(numbers, count, out);
  }
}

}  // namespace

void finish_line(const Finish& shared, const Channels& lines, int count, float* out) {
  // Stores cannot alias these copies, so their constants stay in registers.
  const Finish finish = shared;
  const Channels samples = lines;
  const auto& mean = finish.sampling.mean;
  const Triple gain{1 / finish.sampling.std[0], 1 / finish.sampling.std[1], 1 / finish.sampling.std[2]};
  for (int pixel = 0; pixel < count; pixel += kLanes) {
    Pixels levels = sdr_levels_at(finish, samples, pixel);
    if (const float exposure = finish.sampling.gain; exposure != 1)
      levels = {with_gain(levels.a, exposure), with_gain(levels.b, exposure), with_gain(levels.c, exposure)};
    if (finish.channels == 1) {
      const Floats grey = level_of({kGreyWeights[0], kGreyWeights[1], kGreyWeights[2], 0}, levels);
      hn::StoreU((grey - splat(mean[0])) * splat(gain[0]), kFloats, out + pixel);
      continue;
    }
    if (finish.sampling.order == ChannelOrder::Bgr) levels = {levels.c, levels.b, levels.a};
    hn::StoreInterleaved3((levels.a - splat(mean[0])) * splat(gain[0]),
                          (levels.b - splat(mean[1])) * splat(gain[1]),
                          (levels.c - splat(mean[2])) * splat(gain[2]), kFloats, out + 3 * pixel);
  }
}

void narrow_line(const float* numbers, int count, DType dtype, std::byte* out) {
  if (dtype == DType::Float16) narrow_to_halves(numbers, count, out);
  if (dtype == DType::UInt8) narrow_to<uint8_t>(numbers, count, out);
  if (dtype == DType::Int8) narrow_to<int8_t>(numbers, count, out);
  if (dtype == DType::Int32) narrow_to<int32_t>(numbers, count, out);
}

}  // namespace sinew::image_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sinew::image_kernels {

HWY_EXPORT(finish_line);
HWY_EXPORT(narrow_line);

void finish_pixels(const Finish& finish, const Channels& samples, int count, float* out) {
  HWY_DYNAMIC_DISPATCH(finish_line)(finish, samples, count, out);
}

void narrow(const float* numbers, int count, DType dtype, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(narrow_line)(numbers, count, dtype, out);
}

}  // namespace sinew::image_kernels
#endif
