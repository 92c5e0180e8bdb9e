#include "core/pose/parts/crops.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/pose/measure.h"

namespace sinew {
namespace {

constexpr float kDegree = std::numbers::pi_v<float> / 180;

/// The limits of MediaPipe's holistic graph. All but `turn` are shares of the refined crop's side.
struct Tolerance {
  float turn;
  float shift;
  float growth;
  /// The landmarks must lie in this much of the crop.
  float core;
};
constexpr Tolerance kHandTolerance{40 * kDegree, 0.2f, 0.4f, 0.9f};
constexpr Tolerance kFaceTolerance{15 * kDegree, 0.1f, 0.3f, 0.8f};

float angle_of(Point up) { return std::atan2(up.x, -up.y); }

}  // namespace

BodyAxis crop_axis(const Rect& box, Point up, CropRule rule) {
  const Point middle = centre(box);
  const Affine to_picture = Affine::shift(middle.x, middle.y) * Affine::rotation(angle_of(up));
  const float rise = rule.rise * box.height;
  return {to_picture(Point{0, -rise}), to_picture(Point{0, -rise - rule.scale * longer_side(box) / 2})};
}

BodyAxis crop_axis(std::span<const Keypoint> points, Point up, CropRule rule) {
  const Affine straighten = Affine::rotation(-angle_of(up));
  Point low{INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY};
  for (const Keypoint& point : points) {
    const Point straight = straighten(position(point));
    low = {std::min(low.x, straight.x), std::min(low.y, straight.y)};
    high = {std::max(high.x, straight.x), std::max(high.y, straight.y)};
  }
  const Rect box = from_corners(low, high);
  return crop_axis(around(straighten.inverse()(centre(box)), box.width, box.height), up, rule);
}

Region square_on(const BodyAxis& axis) {
  const auto [middle, top] = axis;
  const float side = 2 * distance(middle, top);
  return {middle, side, side, angle_of(step_between(middle, top))};
}

bool agrees_with_refiner(PartKind kind, const Region& followed, std::span<const Keypoint> landmarks,
                         const Region& refined) {
  const Tolerance& most = kind == PartKind::Hands ? kHandTolerance : kFaceTolerance;
  const Affine to_crop =
      Affine::rotation(-refined.angle) * Affine::shift(-refined.centre.x, -refined.centre.y);
  const auto is_within = [&](Point point, float share) {
    const Point offset = to_crop(point);
    return std::max(std::abs(offset.x), std::abs(offset.y)) <= share * refined.width;
  };
  return std::abs(std::remainder(followed.angle - refined.angle, 360 * kDegree)) <= most.turn &&
         is_within(followed.centre, most.shift) &&
         std::abs(followed.width - refined.width) <= most.growth * refined.width &&
         std::ranges::all_of(
             landmarks, [&](const Keypoint& point) { return is_within(position(point), most.core / 2); });
}

}  // namespace sinew
