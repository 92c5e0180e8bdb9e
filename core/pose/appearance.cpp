#include "core/pose/appearance.h"

#include <algorithm>

#include "core/pose/measure.h"

namespace sinew {
namespace {

using Joints = std::optional<JointPair> Anatomy::*;

/// A stretch of the lines that run from one pair of joints to another.
struct Stretch {
  Joints from;
  Joints to;
  float start;
  float end;
  /// How far the lines are drawn in from the joints towards the middle of the body, from 0 to 0.5.
  float inset;
  /// How much it tells people apart. Thin limbs are often missed, which samples the background instead.
  float importance;
};

constexpr std::array<Stretch, Appearance::kParts> kStretches{{
    {&Anatomy::ears, &Anatomy::shoulders, -0.35f, 0.05f, 0.3f, 0.5f},
    {&Anatomy::shoulders, &Anatomy::hips, 0.05f, 0.35f, 0.2f, 1},
    {&Anatomy::shoulders, &Anatomy::hips, 0.35f, 0.65f, 0.25f, 1},
    {&Anatomy::shoulders, &Anatomy::hips, 0.65f, 0.95f, 0.2f, 0.7f},
    {&Anatomy::shoulders, &Anatomy::elbows, 0.1f, 0.7f, 0, 0.5f},
    {&Anatomy::elbows, &Anatomy::wrists, 0.1f, 0.8f, 0, 0.25f},
    {&Anatomy::hips, &Anatomy::knees, 0.1f, 0.5f, 0, 1},
    {&Anatomy::hips, &Anatomy::knees, 0.5f, 0.95f, 0, 0.6f},
    {&Anatomy::knees, &Anatomy::ankles, 0.1f, 0.7f, 0, 0.5f},
}};
constexpr int kSamplesPerLine = 5;
/// A joint that scores less is a guess, and one that scores twice as much counts in full.
constexpr float kLeastJointScore = 0.2f;
/// The importance that two appearances must have in common.
constexpr float kLeastInCommon = 1;

/// In levels. It keeps the noise of dark pixels from counting as colour.
constexpr float kDarkLevel = 25;
// How much a plain part of one person varies from frame to frame.
constexpr float kBrightnessSpread = 0.22f;
constexpr float kColourSpread = 0.04f;
/// Neighbouring samples often fall on one pixel, so a part's mean is only as sure as that of this many.
constexpr float kIndependentSamples = 4;
/// Shade makes all of a person darker at once. Up to this much of a common change is put down to it.
constexpr float kMaxShade = 0.2f;

bool contains(const Rect& box, Point point) {
  return point.x >= box.x && point.x < box.x + box.width && point.y >= box.y && point.y < box.y + box.height;
}

std::array<float, 3> colour_of(const uint8_t* pixel) {
  const float red = pixel[0], green = pixel[1], blue = pixel[2];
  const float total = red + green + blue + 3 * kDarkLevel;
  return {std::log(total), (red - green) / total, (green - blue) / total};
}

}  // namespace

Appearance::Appearance(const Pose& pose, const Anatomy& anatomy, const Tensor& thumbnail,
                       const Affine& to_thumbnail, const Rect& picture) {
  const int64_t width = thumbnail.shape()[1];
  const Rect pixels{0, 0, static_cast<float>(width), static_cast<float>(thumbnail.shape()[0])};
  for (size_t index = 0; index < kParts; ++index) {
    const Stretch& stretch = kStretches[index];
    const std::optional<JointPair>& from = anatomy.*stretch.from;
    const std::optional<JointPair>& to = anatomy.*stretch.to;
    if (!from || !to) continue;
    Part& part = parts_[index];
    for (const int side : {0, 1}) {
      const auto end_at = [&](const JointPair& pair) {
        return blend(position(pose.keypoints[pair[side]]), position(pose.keypoints[pair[1 - side]]),
                     stretch.inset);
      };
      const float score = std::min(pose.keypoints[(*from)[side]].score, pose.keypoints[(*to)[side]].score);
      const float weight = std::min(score / kLeastJointScore - 1, 1.0f);
      for (int step = 0; step < kSamplesPerLine && weight > 0; ++step) {
        const float along =
            std::lerp(stretch.start, stretch.end, static_cast<float>(step) / (kSamplesPerLine - 1));
        const Point place = blend(end_at(*from), end_at(*to), along);
        const Point pixel = to_thumbnail(place);
        if (!contains(picture, place) || !contains(pixels, pixel)) continue;
        const int64_t offset = static_cast<int64_t>(pixel.y) * width + static_cast<int64_t>(pixel.x);
        const Colour colour = colour_of(thumbnail.data<uint8_t>() + 3 * offset);
        part.weight += weight;
        for (size_t axis = 0; axis < 3; ++axis) {
          const float deviation = colour[axis] - part.mean[axis];
          const float share = weight / part.weight;
          part.mean[axis] += share * deviation;
          part.variance[axis] = (1 - share) * (part.variance[axis] + share * deviation * deviation);
        }
      }
    }
    part.weight /= 2 * kSamplesPerLine;
  }
}

std::optional<float> Appearance::difference(const Appearance& other) const {
  std::array<float, kParts> weights{};
  float in_common = 0;
  float shade = 0;
  for (size_t i = 0; i < kParts; ++i) {
    weights[i] = kStretches[i].importance * std::min(parts_[i].weight, other.parts_[i].weight);
    in_common += weights[i];
    shade += weights[i] * (parts_[i].mean[0] - other.parts_[i].mean[0]);
  }
  if (in_common < kLeastInCommon) return std::nullopt;
  shade = std::clamp(shade / in_common, -kMaxShade, kMaxShade);

  float sum = 0;
  for (size_t i = 0; i < kParts; ++i) {
    const Part &a = parts_[i], &b = other.parts_[i];
    const auto pattern = [&](size_t axis) {
      return (a.variance[axis] + b.variance[axis]) / kIndependentSamples;
    };
    const float brightness = a.mean[0] - b.mean[0] - shade;
    const float hue = squared_distance({a.mean[1], a.mean[2]}, {b.mean[1], b.mean[2]});
    const float squared = brightness * brightness / (kBrightnessSpread * kBrightnessSpread + pattern(0)) +
                          hue / (kColourSpread * kColourSpread + pattern(1) + pattern(2));
    // No one part, however different, outweighs the others.
    sum += weights[i] * squared / (squared + 2);
  }
  return sum / in_common;
}

float Appearance::share_shown_by(const Appearance& other) const {
  float known = 0, shown = 0;
  for (size_t i = 0; i < kParts; ++i) {
    const float weight = kStretches[i].importance * parts_[i].weight;
    known += weight;
    if (2 * other.parts_[i].weight >= parts_[i].weight) shown += weight;
  }
  return known > 0 ? shown / known : 1;
}

void Appearance::learn(const Appearance& seen, float share) {
  for (size_t i = 0; i < kParts; ++i) {
    Part& known = parts_[i];
    const Part& fresh = seen.parts_[i];
    if (fresh.weight == 0) continue;
    known.weight = std::lerp(known.weight, fresh.weight, share);
    const float pull = share * fresh.weight / known.weight;
    for (size_t axis = 0; axis < 3; ++axis) {
      known.mean[axis] = std::lerp(known.mean[axis], fresh.mean[axis], pull);
      known.variance[axis] = std::lerp(known.variance[axis], fresh.variance[axis], pull);
    }
  }
}

void Appearance::relight(float gain) {
  for (Part& part : parts_) {
    if (part.weight == 0) continue;
    const float before = std::exp(part.mean[0]);
    const float after = gain * (before - 3 * kDarkLevel) + 3 * kDarkLevel;
    const float saturation = gain * before / after;
    part.mean = {std::log(after), part.mean[1] * saturation, part.mean[2] * saturation};
  }
}

Rect trunk_box(const Pose& pose, const Anatomy& anatomy) {
  /// A share of its length. The flesh reaches beyond the joints, which coincide in a side view.
  constexpr float kFlesh = 0.08f;
  std::vector<Keypoint> joints;
  for (const auto& pair : {anatomy.shoulders, anatomy.hips, anatomy.knees}) {
    if (pair) joints.insert(joints.end(), {pose.keypoints[(*pair)[0]], pose.keypoints[(*pair)[1]]});
  }
  if (joints.empty()) return pose.box;
  const Rect box = box_around(joints);
  const float margin = 2 * kFlesh * longer_side(box);
  return around(centre(box), box.width + margin, box.height + margin);
}

}  // namespace sinew
