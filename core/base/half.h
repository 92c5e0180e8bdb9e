#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace sinew {

/// An IEEE 754 binary16 number, for storage only.
struct Half {
  uint16_t bits = 0;

  Half() = default;

  explicit Half(float value) {
    const auto sign = static_cast<uint16_t>(std::signbit(value) ? 0x8000 : 0);
    const float magnitude = std::abs(value);
    if (std::isnan(value)) {
      bits = sign | 0x7e00;
    } else if (magnitude >= 65520.0f) {
      bits = sign | 0x7c00;
    } else if (magnitude < 0x1p-14f) {
      bits = sign | static_cast<uint16_t>(std::nearbyint(magnitude * 0x1p24f));
    } else {
      const uint32_t rebased = std::bit_cast<uint32_t>(magnitude) - (112u << 23);
      const uint32_t to_nearest_even = 0xfff + ((rebased >> 13) & 1);
      bits = sign | static_cast<uint16_t>((rebased + to_nearest_even) >> 13);
    }
  }

  operator float() const {
    const uint32_t rest = bits & 0x7fffu;
    float magnitude = std::bit_cast<float>((rest << 13) + (112u << 23));
    if (rest < 0x400) magnitude = static_cast<float>(rest) * 0x1p-24f;
    if (rest >= 0x7c00) magnitude = std::bit_cast<float>((rest << 13) | 0x7f800000u);
    // Without a branch, which the signs of a model's weights would make a coin toss.
    return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | (bits & 0x8000u) << 16);
  }
};

}  // namespace sinew
