#include "core/pose/extent.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/pose/measure.h"

namespace sinew {
namespace {

// Lengths are shares of an adult's height.

/// A straight part of the body, on either side. `to` is the joint further from the trunk.
struct Segment {
  std::string_view from;
  std::string_view to;
  float length;
  /// Of the flesh round `to`.
  float radius;
  /// How far a hand or a foot goes on past `to`, as a share of the part.
  float overhang = 0;
};

constexpr std::array<Segment, 6> kSegments{{{"hip", "shoulder", 0.3f, 0.05f},
                                            {"shoulder", "elbow", 0.17f, 0.035f},
                                            {"elbow", "wrist", 0.15f, 0.03f, 0.3f},
                                            {"shoulder", "hip", 0.3f, 0.07f},
                                            {"hip", "knee", 0.24f, 0.04f},
                                            {"knee", "ankle", 0.24f, 0.04f, 0.1f}}};
constexpr float kShoulderWidth = 0.21f;
constexpr float kEarToNose = 0.08f;
constexpr float kHeadRadius = 0.075f;
/// The middle of the head lies this far above that of the eyes and ears.
constexpr float kHeadRise = 0.015f;
/// Round any other joint, such as a toe.
constexpr float kSkin = 0.015f;
/// For a skeleton whose names say nothing: a share of the joints' own extent.
constexpr float kPlainMargin = 0.08f;

constexpr std::array<std::string_view, 2> kSides{"left_", "right_"};

bool is_inside(const Keypoint& joint, const Rect& picture) {
  return joint.x >= picture.x && joint.x <= picture.x + picture.width && joint.y >= picture.y &&
         joint.y <= picture.y + picture.height;
}

/// The point that is `share` of the way from `from` to `to`.
Point along(Point from, Point to, float share) {
  return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

/// A pose's joints by name, without those that the model doubts.
class Body {
 public:
  Body(const Pose& pose, const Skeleton& skeleton) : joints_(pose.keypoints), names_(skeleton.joints) {
    for (const Keypoint& joint : joints_) least_score_ = std::max(least_score_, joint.score / 4);
  }

  bool trusts(const Keypoint& joint) const { return joint.score >= least_score_; }

  std::optional<Point> find(std::string_view side, std::string_view name) const {
    for (size_t i = 0; i < std::min(names_.size(), joints_.size()); ++i) {
      const std::string_view whole = names_[i];
      if (whole.size() == side.size() + name.size() && whole.starts_with(side) && whole.ends_with(name))
        return trusts(joints_[i]) ? std::optional(position(joints_[i])) : std::nullopt;
    }
    return std::nullopt;
  }

  /// Of those that are found, on both sides.
  std::optional<Point> middle(std::initializer_list<std::string_view> names) const {
    Point mean;
    float count = 0;
    for (const std::string_view name : names) {
      for (const std::string_view side : kSides) {
        if (const auto joint = find(side, name)) mean = along(mean, *joint, 1 / ++count);
      }
    }
    return count > 0 ? std::optional(mean) : std::nullopt;
  }

  /// How tall the person would stand, or zero. A part that points at the camera looks short, so only the two
  /// that look longest count.
  float height() const {
    float first = 0;
    float second = 0;
    const auto measure = [&](std::optional<Point> from, std::optional<Point> to, float share) {
      const float height = from && to ? distance(*from, *to) / share : 0;
      second = std::max(second, std::min(first, height));
      first = std::max(first, height);
    };
    measure(find("left_", "shoulder"), find("right_", "shoulder"), kShoulderWidth);
    for (const std::string_view side : kSides) {
      measure(find(side, "ear"), find("", "nose"), kEarToNose);
      for (const Segment& segment : kSegments)
        measure(find(side, segment.from), find(side, segment.to), segment.length);
    }
    return second > 0 ? (first + second) / 2 : first;
  }

 private:
  std::span<const Keypoint> joints_;
  std::span<const std::string> names_;
  float least_score_ = 0;
};

Rect widened(const Rect& box, float margin) {
  return around(centre(box), box.width + 2 * margin, box.height + 2 * margin);
}

}  // namespace

Rect person_box(const Pose& pose, const Skeleton& skeleton, const Rect& picture) {
  const Body body(pose, skeleton);
  const float height = body.height();
  Rect box = box_around(pose.keypoints);
  if (!(height > 0)) return widened(box, kPlainMargin * longer_side(box));

  box = widened(box, kSkin * height);
  const auto include = [&](Point middle, float share) {
    const float radius = share * height;
    box = from_corners(
        {std::min(box.x, middle.x - radius), std::min(box.y, middle.y - radius)},
        {std::max(box.x + box.width, middle.x + radius), std::max(box.y + box.height, middle.y + radius)});
  };
  // A joint that scores little for being outside the picture shows that the body goes on to the edge.
  for (const Keypoint& joint : pose.keypoints) {
    if (!is_inside(joint, picture)) include(position(joint), 0);
  }
  for (const std::string_view side : kSides) {
    for (const Segment& segment : kSegments) {
      if (const auto to = body.find(side, segment.to))
        include(along(body.find(side, segment.from).value_or(*to), *to, 1 + segment.overhang),
                segment.radius);
    }
  }
  if (const auto face = body.middle({"eye", "ear"})) {
    const Point neck = body.middle({"shoulder"}).value_or(*face);
    const float length = distance(neck, *face);
    include(length > 0 ? along(neck, *face, 1 + kHeadRise * height / length) : *face, kHeadRadius);
  }
  return box;
}

void confine(Pose& pose, const Rect& picture) {
  const auto nearest_inside = [&](float x, float y) {
    return Point{std::clamp(x, picture.x, picture.x + picture.width),
                 std::clamp(y, picture.y, picture.y + picture.height)};
  };
  const auto [x, y, width, height] = pose.box;
  pose.box = from_corners(nearest_inside(x, y), nearest_inside(x + width, y + height));
  const auto discount = [&](std::vector<Keypoint>& joints) {
    for (Keypoint& joint : joints) {
      if (!is_inside(joint, picture)) joint.score = 0;
    }
  };
  discount(pose.keypoints);
  for (Part& part : pose.parts) discount(part.keypoints);
}

}  // namespace sinew
