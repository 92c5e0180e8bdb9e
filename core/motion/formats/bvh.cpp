#include "core/motion/formats/bvh.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/motion/formats/rig.h"
#include "core/motion/formats/text.h"

namespace sinew {
namespace {

/// BVH has no comments. So Sinew knows its own result by the way that it spells the first three zeros.
constexpr std::string_view kBvhStart = "HIERARCHY\nROOT Hips\n{\n\tOFFSET 0.0 0.00 0.000\n";
constexpr std::string_view kBvhStartOfACamera = "HIERARCHY\nROOT Hips\n{\n\tOFFSET 0 0 0\n";
constexpr std::string_view kRotationChannels = "Zrotation Xrotation Yrotation\n";
constexpr int kDecimals = 3;
constexpr int kIntervalDecimals = 7;

/// Degrees about z, x and y. A point is turned about y first.
using Euler = std::array<double, 3>;

std::string centimetres(Vec3 metres) {
  const Vec3 v = metres * 100;
  return concat(decimal(v.x, kDecimals), " ", decimal(v.y, kDecimals), " ", decimal(v.z, kDecimals));
}

/// Many triples give one rotation. The one nearest to the last frame's keeps a program that interpolates them
/// from spinning the bone.
Euler euler_near(const Quaternion& rotation, const Euler& last) {
  constexpr double kDegrees = 180 / std::numbers::pi;
  const Vec3 y_axis = rotation({0, 1, 0});
  const float z = std::atan2(-y_axis.x, y_axis.y);
  const float x = std::atan2(y_axis.z, std::hypot(y_axis.x, y_axis.y));
  // Taking y from what is left stays exact where x is near 90 degrees, and z is mostly rounding.
  const Quaternion rest =
      (Quaternion::about({0, 0, 1}, z) * Quaternion::about({1, 0, 0}, x)).inverse() * rotation;
  const float y = 2 * std::atan2(rest.v.y, rest.w);

  std::array<Euler, 2> choices{Euler{z * kDegrees, x * kDegrees, y * kDegrees},
                               Euler{z * kDegrees + 180, 180 - x * kDegrees, y * kDegrees + 180}};
  std::array<double, 2> distances{};
  for (size_t choice = 0; choice < choices.size(); ++choice) {
    for (size_t axis = 0; axis < last.size(); ++axis) {
      const double change = std::remainder(choices[choice][axis] - last[axis], 360);
      choices[choice][axis] = last[axis] + change;
      distances[choice] += std::abs(change);
    }
  }
  return choices[distances[1] < distances[0]];
}

/// The bones that hang from one bone, or else its end.
std::string children_of(const std::vector<Rig::Bone>& bones, int parent, const std::string& indent) {
  const auto block = [&](const std::string& title, Vec3 offset, const std::string& more) {
    return concat(indent, title, "\n", indent, "{\n", indent, "\tOFFSET ", centimetres(offset), "\n", more,
                  indent, "}\n");
  };
  std::string text;
  for (int i = 0; i < std::ssize(bones); ++i) {
    if (bones[i].parent != parent) continue;
    text += block("JOINT " + bones[i].name, bones[i].offset,
                  concat(indent, "\tCHANNELS 3 ", kRotationChannels, children_of(bones, i, indent + '\t')));
  }
  return text.empty() ? block("End Site", bones[parent].tip, "") : text;
}

}  // namespace

std::string bvh_text(const Clip& clip, bool is_from_camera) {
  Rig rig(*clip.skeleton);
  std::vector<std::span<const Vec3>> seen;
  for (const Clip::Frame& frame : clip.frames) {
    if (frame.is_seen) seen.emplace_back(frame.joints);
  }
  rig.fit(seen);

  std::string text =
      concat(is_from_camera ? kBvhStartOfACamera : kBvhStart, "\tCHANNELS 6 Xposition Yposition Zposition ",
             kRotationChannels, children_of(rig.bones(), 0, "\t"), "}\nMOTION\nFrames: ", clip.frames.size(),
             "\nFrame Time: ", decimal(clip.interval, kIntervalDecimals), "\n");
  std::vector<Euler> angles(rig.bones().size());
  std::span<const float> scores;
  for (const Clip::Frame& frame : clip.frames) {
    if (frame.is_seen) scores = frame.scores;
    text += centimetres(rig.root(frame.joints));
    const std::vector<Quaternion> rotations = rig.rotations(frame.joints, scores);
    for (size_t i = 0; i < angles.size(); ++i) {
      angles[i] = euler_near(rotations[i], angles[i]);
      for (const double degrees : angles[i]) text += ' ' + decimal(degrees, kDecimals);
    }
    text += '\n';
  }
  return text;
}

bool is_repeatable_bvh(std::string_view start) { return start.starts_with(kBvhStart); }

}  // namespace sinew
