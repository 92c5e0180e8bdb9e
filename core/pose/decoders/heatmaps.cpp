// One person, with a heatmap for each joint, and perhaps one more for the background.

#include <algorithm>
#include <limits>

#include "core/describe/family.h"
#include "core/pose/decoder.h"

namespace sinew {
namespace {

/// One joint's heat, with cells at whole coordinates.
struct Channel {
  const HeadMap& heat;
  int joint;

  float at(int x, int y) const { return heat.at(x, y, joint); }
  bool holds(int x, int y) const { return x >= 0 && y >= 0 && x < heat.width() && y < heat.height(); }
};

struct Peak {
  int column = 0;
  int row = 0;
  float value = -std::numeric_limits<float>::infinity();
};

/// The first of the highest cells.
Peak find_peak(const Channel& channel) {
  Peak peak;
  for (int y = 0; y < channel.heat.height(); ++y) {
    for (int x = 0; x < channel.heat.width(); ++x) {
      if (channel.at(x, y) > peak.value) peak = {x, y, channel.at(x, y)};
    }
  }
  return peak;
}

/// By a parabola along each axis. The peak is a run of equal cells where a model saturates, and then its
/// middle counts.
Point refine_by_parabolas(const Channel& channel, const Peak& peak) {
  const auto refine = [&](int first, int cells, auto value_at) {
    int last = first;
    while (last + 1 < cells && value_at(last + 1) == peak.value) ++last;
    const bool inside = first > 0 && last + 1 < cells;
    return (first + last) / 2.0f +
           (inside ? peak_offset(value_at(first - 1), peak.value, value_at(last + 1)) : 0);
  };
  return {refine(peak.column, channel.heat.width(), [&](int x) { return channel.at(x, peak.row); }),
          refine(peak.row, channel.heat.height(), [&](int y) { return channel.at(peak.column, y); })};
}

/// The logarithm of the heat after a Gaussian blur with a deviation of two cells, which is that of the
/// targets.
float log_blurred(const Channel& channel, int column, int row) {
  constexpr float kWeights[] = {1, 0.8825f, 0.6065f, 0.3247f, 0.1353f, 0.0439f};
  constexpr int kReach = std::size(kWeights) - 1;
  float sum = 0;
  for (int y = -kReach; y <= kReach; ++y) {
    for (int x = -kReach; x <= kReach; ++x) {
      if (channel.holds(column + x, row + y))
        sum += kWeights[std::abs(x)] * kWeights[std::abs(y)] * channel.at(column + x, row + y);
    }
  }
  return std::log(sum);
}

/// DARK (Zhang and others, 2020). Top-down models are trained to give a Gaussian, whose logarithm is a
/// quadratic, so one Newton step from the highest cell finds its top. Empty where the heat has another shape.
std::optional<Point> refine_by_dark(const Channel& channel, const Peak& peak) {
  if (!channel.holds(peak.column - 2, peak.row - 2) || !channel.holds(peak.column + 2, peak.row + 2))
    return std::nullopt;
  const auto at = [&](int x, int y) { return log_blurred(channel, peak.column + x, peak.row + y); };
  const float middle = at(0, 0), left = at(-1, 0), right = at(1, 0), up = at(0, -1), down = at(0, 1);
  const Point slope{(right - left) / 2, (down - up) / 2};
  const float xx = left + right - 2 * middle;
  const float yy = up + down - 2 * middle;
  const float xy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4;
  const float determinant = xx * yy - xy * xy;
  const Point step{(xy * slope.y - yy * slope.x) / determinant, (xy * slope.x - xx * slope.y) / determinant};
  if (!(xx < 0 && determinant > 0 && std::abs(step.x) <= 1 && std::abs(step.y) <= 1)) return std::nullopt;
  return Point{peak.column + step.x, peak.row + step.y};
}

bool is_saturated(const Channel& channel, const Peak& peak) {
  const auto is_as_high = [&](int x, int y) { return channel.holds(x, y) && channel.at(x, y) == peak.value; };
  return is_as_high(peak.column + 1, peak.row) && is_as_high(peak.column, peak.row + 1);
}

Affine cells_to_pixels(HeatmapAlignment alignment, const HeadMap& heat, Size input) {
  const Affine half = Affine::shift(0.5f, 0.5f);
  const int spare = alignment == HeatmapAlignment::Corners ? 1 : 0;
  const auto stride = [&](int pixels, int cells) {
    return static_cast<float>(pixels - spare) / static_cast<float>(std::max(cells - spare, 1));
  };
  const Affine scale = Affine::scale(stride(input.width, heat.width()), stride(input.height, heat.height()));
  return alignment == HeatmapAlignment::Centre ? scale * half : half * scale;
}

}  // namespace

Decoded decode_heatmaps(const DecoderInput& input) {
  const HeadMap heat(input, input.heads[0], input.joint_count(), 1);
  const Family& family = *input.model.recipe;
  const bool logits = input.model.settings.logits;
  Pose pose;
  for (int joint = 0; joint < input.joint_count(); ++joint) {
    const Channel channel{heat, joint};
    const Peak peak = find_peak(channel);
    const bool is_gaussian = family.role == Role::TopDown && !logits && !is_saturated(channel, peak);
    const std::optional<Point> top = is_gaussian ? refine_by_dark(channel, peak) : std::nullopt;
    const Point cell = top ? *top : refine_by_parabolas(channel, peak);
    pose.keypoints.push_back({cell.x, cell.y, 0, logits ? sigmoid(peak.value) : peak.value});
  }
  pose.score = family.role == Role::TopDown ? presence_score(pose.keypoints) : mean_score(pose.keypoints);
  transform(pose, cells_to_pixels(family.alignment, heat, input.size));
  return {{{std::move(pose)}}};
}

}  // namespace sinew
