#include "core/image/exposure.h"

#include <array>

namespace sinew {

float gain_for_white(int white) {
  constexpr float kLevelledWhite = 208;
  constexpr float kMaxGain = 12;
  const auto level = static_cast<float>(std::clamp(white, 1, kWellExposed));
  const float shortfall = kWellExposed / level;
  return std::min({shortfall * shortfall, kLevelledWhite / level, kMaxGain});
}

float exposure_gain(const Tensor& thumbnail) {
  const std::span<const uint8_t> levels = thumbnail.values<const uint8_t>();
  std::array<int, 256> histogram{};
  int lit = 0;
  for (size_t at = 0; at + 2 < levels.size(); at += 3) {
    const int level = std::max({levels[at], levels[at + 1], levels[at + 2]});
    ++histogram[level];
    lit += level >= kDarkestLit;
  }
  int white = 255;
  for (int reaching = histogram[white]; reaching * kLitPerWhite < lit;) reaching += histogram[--white];
  return gain_for_white(white);
}

}  // namespace sinew
