#pragma once

// Plane geometry of poses and regions.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "core/pose/inference.h"

namespace sinew {

inline Point position(const Keypoint& joint) { return {joint.x, joint.y}; }
inline Point centre(const Rect& box) { return {box.x + box.width / 2, box.y + box.height / 2}; }
inline float longer_side(const Rect& box) { return std::max(box.width, box.height); }
inline float longer_side(const Region& region) { return std::max(region.width, region.height); }
inline bool has_area(const Rect& box) { return box.width > 0 && box.height > 0; }
inline Rect from_corners(Point low, Point high) { return {low.x, low.y, high.x - low.x, high.y - low.y}; }
inline Rect around(Point middle, float width, float height) {
  return {middle.x - width / 2, middle.y - height / 2, width, height};
}
inline float squared_distance(Point a, Point b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}
inline float distance(Point a, Point b) { return std::sqrt(squared_distance(a, b)); }

/// False for someone of whom only a close-up of the hands or the face is seen.
inline bool has_body(const Pose& pose) {
  return pose.parts.empty() ||
         std::ranges::any_of(pose.keypoints, [](const Keypoint& joint) { return joint.score > 0; });
}

/// The part of `a` that is inside `b`. It has no area if there is none.
Rect intersection(const Rect& a, const Rect& b);

/// Intersection over union.
float overlap(const Rect& a, const Rect& b);

/// The box round the joints that are likely to be right.
Rect box_around(std::span<const Keypoint> joints);

/// The mean distance between like joints, weighted by their scores, after `a` has moved by `shift`.
float joint_distance(const Pose& a, const Pose& b, Point shift = {});

/// The distance between two regions' centres as a share of their size. Infinite if their sizes are far apart.
float region_distance(const Region& a, const Region& b);

/// False for a region that misses the picture, has shrunk to nothing or has grown far beyond it.
bool is_worth_a_look(const Region& region, const Rect& picture);

Region scaled(Region region, float factor);

/// The factor from one picture's coordinates to another's, if the two have the same shape.
std::optional<float> scale_between(const Rect& from, const Rect& to);

/// How far something at this velocity is taken to move. Trust in the velocity fades with time, and the
/// way is never longer than `limit`.
Point bounded_travel(Point velocity, Time elapsed, float fade_seconds, float limit);

}  // namespace sinew
