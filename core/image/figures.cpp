#include "core/image/figures.h"

#include <cmath>

#include "core/image/color.h"
#include "core/image/convert_reference.h"

namespace sinew {
namespace {

constexpr float kLargestRadius = 16384;
/// No soft edge reaches further than this past a stroke's radius.
constexpr float kEdgeMargin = 2;

/// Shortens a segment to where one coordinate lies from `low` to `high`. False if nothing is left.
bool clip_axis(Stroke& stroke, float Point::*axis, float Point::*other, float low, float high) {
  const auto [least, most] = std::minmax({stroke.from.*axis, stroke.to.*axis});
  if (most < low || least > high) return false;
  const auto pull_in = [&](Point& end, const Point& anchor) {
    const float edge = std::clamp(end.*axis, low, high);
    if (edge == end.*axis) return;
    // Measured from the other end, which keeps the direction exact when only this one is far away.
    const double share = (double{edge} - anchor.*axis) / (double{end.*axis} - anchor.*axis);
    end.*other = static_cast<float>(anchor.*other + share * (double{end.*other} - anchor.*other));
    end.*axis = edge;
  };
  const Stroke whole = stroke;
  pull_in(stroke.from, whole.to);
  pull_in(stroke.to, whole.from);
  return true;
}

}  // namespace

void check_paintable(const PixelFormat& format) {
  if (format.model == ColorModel::Bayer) fail("cannot draw on Bayer video; put bayer2rgb before the overlay");
}

Ink ink_of(Color color, const PixelFormat& format, const Colorimetry& colorimetry) {
  const Triple levels{static_cast<float>(color.red), static_cast<float>(color.green),
                      static_cast<float>(color.blue)};
  const Triple samples = rgb_to_samples(levels, format, colorimetry);
  const auto largest = static_cast<float>((1 << format.bits) - 1);
  Ink ink{.opacity = static_cast<float>(color.alpha) / 255};
  for (int c = 0; c < 3; ++c) ink.samples[c] = std::clamp(samples[c], 0.0f, largest);
  ink.samples[kExtraChannel] = largest;
  return ink;
}

PixelBox covered_part(const Tensor& coverage) {
  if (coverage.dtype() != DType::UInt8 || coverage.shape().rank() != 2 || !coverage.on_host()) {
    fail("a mask must be uint8 [H, W] on the host, not ", coverage.type());
  }
  const auto width = static_cast<int>(coverage.shape()[1]);
  const auto height = static_cast<int>(coverage.shape()[0]);
  PixelBox box{{width, 0}, {height, 0}};
  for (int y = 0; y < height; ++y) {
    const uint8_t* const row = coverage.data<uint8_t>() + static_cast<ptrdiff_t>(y) * width;
    Interval set{0, width};
    while (!set.empty() && row[set.begin] == 0) ++set.begin;
    while (!set.empty() && row[set.end - 1] == 0) --set.end;
    if (set.empty()) continue;
    box.x = {std::min(box.x.begin, std::max(set.begin - 1, 0)),
             std::max(box.x.end, std::min(set.end + 1, width))};
    box.y = {std::min(box.y.begin, std::max(y - 1, 0)), std::min(y + 2, height)};
  }
  return box;
}

std::optional<Stroke> clipped(Stroke stroke, Size frame) {
  const std::array numbers{stroke.from.x, stroke.from.y, stroke.to.x, stroke.to.y, stroke.radius};
  if (!std::ranges::all_of(numbers, [](float n) { return std::isfinite(n); }) || stroke.radius <= 0)
    return {};
  stroke.radius = std::min(stroke.radius, kLargestRadius);
  const float margin = stroke.radius + kEdgeMargin;
  const float right = static_cast<float>(frame.width) + margin;
  const float bottom = static_cast<float>(frame.height) + margin;
  if (!clip_axis(stroke, &Point::x, &Point::y, -margin, right)) return {};
  if (!clip_axis(stroke, &Point::y, &Point::x, -margin, bottom)) return {};
  return stroke;
}

PixelBox Sweep::pixels(Size frame) const {
  return pixels_under({std::min(from.x, to.x) - reach.x, std::min(from.y, to.y) - reach.y,
                       std::abs(to.x - from.x) + 2 * reach.x, std::abs(to.y - from.y) + 2 * reach.y},
                      frame);
}

Interval Sweep::columns(Interval rows, Size frame) const {
  Stroke part{from, to};
  if (!clip_axis(part, &Point::y, &Point::x, static_cast<float>(rows.begin) - reach.y,
                 static_cast<float>(rows.end) + reach.y)) {
    return {};
  }
  return Sweep{part.from, part.to, reach}.pixels(frame).x;
}

Sweep sweep_of(const Stroke& stroke) {
  return {stroke.from, stroke.to, {stroke.radius + kEdgeMargin, stroke.radius + kEdgeMargin}};
}

std::optional<Sweep> sweep_of(const Mask& mask) {
  const PixelBox covered = covered_part(mask.coverage);
  if (covered.empty() || !is_usable(mask.to_frame) || !is_usable(mask.to_frame.inverse())) return {};
  const Rect box =
      mask.to_frame(Rect{static_cast<float>(covered.x.begin), static_cast<float>(covered.y.begin),
                         static_cast<float>(covered.x.size()), static_cast<float>(covered.y.size())});
  const Point middle{box.x + box.width / 2, box.y + box.height / 2};
  return Sweep{middle, middle, {box.width / 2 + kEdgeMargin, box.height / 2 + kEdgeMargin}};
}

PixelBox painted_part(const DrawList& list, Size frame) {
  PixelBox all{{frame.width, 0}, {frame.height, 0}};
  const auto include = [&](const Sweep& sweep) {
    const PixelBox box = sweep.pixels(frame);
    if (box.empty()) return;
    all = {{std::min(all.x.begin, box.x.begin), std::max(all.x.end, box.x.end)},
           {std::min(all.y.begin, box.y.begin), std::max(all.y.end, box.y.end)}};
  };
  for (const Tint& tint : list.tints) {
    if (const auto sweep = sweep_of(tint.mask)) include(*sweep);
  }
  for (const Stroke& stroke : list.strokes) {
    if (const auto visible = clipped(stroke, frame)) include(sweep_of(*visible));
  }
  return all;
}

}  // namespace sinew
