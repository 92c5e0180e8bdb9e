#include "core/pose/measure.h"

#include <limits>

namespace sinew {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

}  // namespace

Rect intersection(const Rect& a, const Rect& b) {
  const Point low{std::max(a.x, b.x), std::max(a.y, b.y)};
  const Point high{std::min(a.x + a.width, b.x + b.width), std::min(a.y + a.height, b.y + b.height)};
  return from_corners(low, {std::max(low.x, high.x), std::max(low.y, high.y)});
}

float overlap(const Rect& a, const Rect& b) {
  const float width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const float height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  if (!(width > 0 && height > 0)) return 0;
  return width * height / (a.width * a.height + b.width * b.height - width * height);
}

Rect box_around(std::span<const Keypoint> joints) {
  float best = 0;
  for (const Keypoint& joint : joints) best = std::max(best, joint.score);
  Point low{kInfinity, kInfinity};
  Point high{-kInfinity, -kInfinity};
  for (const Keypoint& joint : joints) {
    if (joint.score < best / 4) continue;
    low = {std::min(low.x, joint.x), std::min(low.y, joint.y)};
    high = {std::max(high.x, joint.x), std::max(high.y, joint.y)};
  }
  return low.x <= high.x ? from_corners(low, high) : Rect{};
}

float joint_distance(const Pose& a, const Pose& b, Point shift) {
  float sum = 0;
  float weights = 0;
  for (size_t i = 0; i < a.keypoints.size(); ++i) {
    const Keypoint& from = a.keypoints[i];
    const Keypoint& to = b.keypoints[i];
    const float weight = from.score * to.score + 1e-6f;
    sum += weight * distance({from.x + shift.x, from.y + shift.y}, position(to));
    weights += weight;
  }
  return sum / weights;
}

float region_distance(const Region& a, const Region& b) {
  const float larger = std::max(longer_side(a), longer_side(b));
  const float smaller = std::min(longer_side(a), longer_side(b));
  return larger < 2 * smaller ? distance(a.centre, b.centre) / larger : kInfinity;
}

bool is_worth_a_look(const Region& region, const Rect& picture) {
  const float side = longer_side(region);
  const float share = side / longer_side(picture);
  return share > 1e-3f && share < 20 && overlap(around(region.centre, side, side), picture) > 0;
}

Region scaled(Region region, float factor) {
  region.centre = {region.centre.x * factor, region.centre.y * factor};
  region.width *= factor;
  region.height *= factor;
  if (region.window) region.window = Affine::scale(factor, factor)(*region.window);
  return region;
}

std::optional<float> scale_between(const Rect& from, const Rect& to) {
  const float factor = to.width / from.width;
  if (std::abs(from.height * factor - to.height) <= 0.01f * to.height) return factor;
  return std::nullopt;
}

Point bounded_travel(Point velocity, Time elapsed, float fade_seconds, float limit) {
  if (elapsed <= Time::zero()) return {};
  float duration = -fade_seconds * std::expm1(-seconds(elapsed) / fade_seconds);
  const float speed = distance(velocity, {});
  if (speed * duration > limit) duration = limit / speed;
  return {velocity.x * duration, velocity.y * duration};
}

}  // namespace sinew
