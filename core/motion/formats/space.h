#pragma once

#include <cmath>

// Vectors and rotations in right-handed space.

namespace sinew {

struct Vec3 {
  float x = 0;
  float y = 0;
  float z = 0;
};

constexpr Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vec3 operator*(Vec3 v, float factor) { return {v.x * factor, v.y * factor, v.z * factor}; }
constexpr float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline float length(Vec3 v) { return std::sqrt(dot(v, v)); }
/// The zero vector stays as it is.
inline Vec3 unit(Vec3 v) { return length(v) > 0 ? v * (1 / length(v)) : v; }

/// A rotation, as a quaternion of length 1.
struct Quaternion {
  Vec3 v;
  float w = 1;

  /// `axis` has length 1.
  static Quaternion about(Vec3 axis, float radians) {
    return {axis * std::sin(radians / 2), std::cos(radians / 2)};
  }

  /// The smallest rotation that takes one direction to another. None if either is the zero vector.
  static Quaternion between(Vec3 from, Vec3 to) {
    constexpr float kParallel = 1e-6f;
    if (length(from) == 0 || length(to) == 0) return {};
    const Vec3 normal = cross(unit(from), unit(to));
    const float angle = std::atan2(length(normal), dot(unit(from), unit(to)));
    if (length(normal) > kParallel) return about(unit(normal), angle);
    return about(unit(cross(from, std::abs(from.x) > std::abs(from.z) ? Vec3{0, 0, 1} : Vec3{1, 0, 0})),
                 angle);
  }

  Quaternion inverse() const { return {v * -1, w}; }
  /// `first`, then this.
  Quaternion operator*(const Quaternion& first) const {
    return {first.v * w + v * first.w + cross(v, first.v), w * first.w - dot(v, first.v)};
  }
  Vec3 operator()(Vec3 point) const { return point + cross(v, cross(v, point) + point * w) * 2; }
};

}  // namespace sinew
