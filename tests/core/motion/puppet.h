#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "core/describe/skeletons.h"
#include "core/pose/measurements.h"

namespace sinew::test {

/// A person of COCO's 17 joints, seen from the side and facing right. Angles are in degrees.
struct Puppet {
  int id = 1;
  /// Of the ankles, in pixels.
  float x = 640;
  float y = 650;
  float stature = 400;
  /// Forwards from the vertical: the shins, the thighs and the trunk. With all three at 90 it lies prone.
  float shin = 0;
  float thigh = 0;
  float trunk = 0;

  static constexpr Size kPicture{1280, 720};

  Puppet& knees(float inner_angle) {
    shin = (180 - inner_angle) * 0.35f;
    thigh = -(180 - inner_angle) * 0.65f;
    trunk = (180 - inner_angle) * 0.4f;
    return *this;
  }
  Puppet& toppled(float degrees) {
    shin = thigh = trunk = degrees;
    return *this;
  }

  operator Pose() const {  // NOLINT(google-explicit-constructor): scenes are lists of puppets
    const auto step = [&](Point from, float degrees, float length) {
      const float radians = degrees * std::numbers::pi_v<float> / 180;
      return Point{from.x + std::sin(radians) * length * stature,
                   from.y - std::cos(radians) * length * stature};
    };
    const Point ankle{x, y};
    const Point knee = step(ankle, shin, 0.24f);
    const Point hip = step(knee, thigh, 0.25f);
    const Point shoulder = step(hip, trunk, 0.29f);
    const Point ear = step(shoulder, trunk, 0.11f);
    const Point nose = step(ear, trunk + 90, 0.05f);
    Pose pose{.id = id, .score = 0.9f, .keypoints = {{nose.x, nose.y, 0, 0.9f}}};
    Point low = nose;
    Point high = nose;
    for (const Point joint : {step(ear, trunk + 80, 0.04f), ear, shoulder, step(shoulder, trunk, -0.17f),
                              step(shoulder, trunk, -0.32f), hip, knee, ankle}) {
      pose.keypoints.insert(pose.keypoints.end(), 2, {joint.x, joint.y, 0, 0.9f});
      low = {std::min(low.x, joint.x), std::min(low.y, joint.y)};
      high = {std::max(high.x, joint.x), std::max(high.y, joint.y)};
    }
    const float margin = 0.06f * stature;
    pose.box = {low.x - margin, low.y - margin, high.x - low.x + 2 * margin, high.y - low.y + 2 * margin};
    return pose;
  }
};

/// A frame's result.
inline PoseSet set_of(std::vector<Pose> poses) {
  return {.skeleton = find_skeleton("coco-17"),
          .poses = std::move(poses),
          .measurements = std::make_shared<Measurements>()};
}

}  // namespace sinew::test
