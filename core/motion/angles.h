#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pose/pose.h"

namespace sinew {

/// A joint that scores less counts as not seen.
inline constexpr float kSeenScore = 0.3f;

/// A point of a body: the middle of two joints, or one joint named twice.
struct BodyPoint {
  int first = 0;
  int second = 0;

  /// The first of the `|`-separated choices that the skeleton has. A choice is a joint, or two with a `+`.
  static std::optional<BodyPoint> find(const Skeleton& skeleton, std::string_view choices);

  /// Empty unless its joints are seen.
  std::optional<Point> in(const Pose& pose) const;
};

inline constexpr std::string_view kMidShoulders = "left_shoulder+right_shoulder";
inline constexpr std::string_view kMidHips = "left_hip+right_hip";

/// How one angle is measured on one skeleton.
struct AngleDefinition {
  enum class Kind {
    /// The inner angle at the second of three points: 180 when they are in line.
    Joint,
    /// From straight down to the direction from the first point to the second: 0 to 180.
    FromVertical,
    /// Between the level and the line through the first two points: 0 to 90.
    FromLevel,
  };

  std::string name;
  Kind kind = Kind::Joint;
  std::array<BodyPoint, 3> points;

  /// In degrees, of an upright pose. Empty if a joint is not seen, or two points coincide.
  std::optional<float> in_picture(const Pose& pose) const;
  /// Also empty without world coordinates.
  std::optional<float> in_world(const Pose& pose) const;
};

/// The standard angles for which the skeleton has the joints. A skeleton that has none of them gets an angle
/// at each joint where exactly two bones meet, under that joint's name.
std::vector<AngleDefinition> angles_of(const Skeleton& skeleton);
/// Their names, in the order in which a pose has them.
std::vector<std::string> angle_names(const Skeleton& skeleton);
std::vector<std::string> standard_angle_names();

/// The pose as a pose file holds it, in upright coordinates. Whatever is measured on this comes out the same
/// from a running model and from its saved file.
Pose upright_as_saved(const Pose& stored, const FrameGeometry& geometry);

/// Replaces each pose's `angles` and `world_angles`.
void add_angles(PoseSet& set, const FrameGeometry& geometry);

}  // namespace sinew
