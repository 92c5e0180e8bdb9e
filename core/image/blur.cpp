#include "core/image/blur.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/image/figures.h"

namespace sinew {
namespace {

constexpr float kMostBlocks = 128;

Blur::Side side_of(Interval pixels, float block_size) {
  const float blocks = std::floor(static_cast<float>(pixels.size()) / std::max(block_size, 1.0f));
  return {pixels, static_cast<int>(std::clamp(blocks, 1.0f, kMostBlocks))};
}

float mean_of(const Blur& blur, int column, int row, const Grid& grid, Field field) {
  const bool is_wide = grid.sample_mask > 0xff;
  std::array<int, Blur::kSamples> offsets{};
  for (int i = 0; i < Blur::kSamples; ++i)
    offsets[i] = blur.x.sampled_pixel(column, i) / grid.x.spacing * grid.cell_bytes + field.shift / 8;
  uint32_t sum = 0;
  for (int j = 0; j < Blur::kSamples; ++j) {
    const uint8_t* const bytes = grid.row(blur.y.sampled_pixel(row, j) / grid.y.spacing);
    for (const int at : offsets)
      sum += is_wide ? ((bytes[at] | bytes[at + 1] << 8) >> field.shift % 8) & grid.sample_mask : bytes[at];
  }
  return static_cast<float>(sum) / (Blur::kSamples * Blur::kSamples);
}

}  // namespace

Blur::Spline Blur::Side::spline_at(float position) const {
  const float place = (position - static_cast<float>(pixels.begin)) * static_cast<float>(blocks) /
                      static_cast<float>(pixels.size());
  const auto block = static_cast<int>(std::floor(place));
  const float share = place - std::floor(place);
  const auto inside = [&](int index) { return std::clamp(index, 0, blocks - 1); };
  return {{inside(block - 1), inside(block), inside(block + 1)},
          {0.5f * (1 - share) * (1 - share), 0.75f - (share - 0.5f) * (share - 0.5f), 0.5f * share * share}};
}

std::optional<Blur> Blur::of(const Tint& tint, Size frame) {
  const std::optional<Sweep> sweep = tint.blur > 0 ? sweep_of(tint.mask) : std::nullopt;
  const PixelBox box = sweep ? sweep->pixels(frame) : PixelBox();
  if (box.empty()) return {};
  return Blur{side_of(box.x, tint.blur), side_of(box.y, tint.blur)};
}

std::vector<BlockMean> block_means(const Blur& blur, const Grids& grids) {
  std::vector<BlockMean> means(static_cast<size_t>(blur.x.blocks) * blur.y.blocks);
  for (const Grid& grid : grids) {
    for (int block = 0; block < std::ssize(means); ++block) {
      for (const Field& field : std::span(grid.fields).first(grid.field_count))
        means[block][field.channel] =
            mean_of(blur, block % blur.x.blocks, block / blur.x.blocks, grid, field);
    }
  }
  return means;
}

}  // namespace sinew
