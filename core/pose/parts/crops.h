#pragma once

// The square crops that models of hands and faces are given. A decoder states the next one as an axis from
// its centre to the middle of its top edge, because two points survive any change of coordinates.

#include <span>

#include "core/describe/family.h"
#include "core/pose/inference.h"

namespace sinew {

/// How a crop is made from a part's box: `scale` times its longer side, and raised by `rise` of its height.
struct CropRule {
  float scale = 1;
  float rise = 0;
};

inline Point step_between(Point from, Point to) { return {to.x - from.x, to.y - from.y}; }
/// The way to the top of a face whose eyes are here.
inline Point above_eyes(Point right, Point left) { return {left.y - right.y, right.x - left.x}; }

/// The crop of a box that is turned about its centre until its top faces `up`.
BodyAxis crop_axis(const Rect& box, Point up, CropRule rule);
/// Likewise, of the smallest such box that holds the points.
BodyAxis crop_axis(std::span<const Keypoint> points, Point up, CropRule rule);
Region square_on(const BodyAxis& axis);

/// Whether the crop that follows a part's own landmarks may be kept, now that a refiner has given its own.
/// The landmarks' crop is the steadier, but only the refiner's brings back one that has drifted.
bool agrees_with_refiner(PartKind kind, const Region& followed, std::span<const Keypoint> landmarks,
                         const Region& refined);

}  // namespace sinew
