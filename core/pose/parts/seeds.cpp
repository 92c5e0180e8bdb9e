#include "core/pose/parts/seeds.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/pose/measure.h"
#include "core/pose/parts/crops.h"

namespace sinew {
namespace {

// The scores at which a joint is worth a look, and at which it can be relied on.
constexpr float kWorthALook = 0.2f;
constexpr float kSure = 0.5f;

// In pixels. Either crop then holds a part of about 18, in which fingers or lips are a pixel wide.
constexpr float kSmallestHandCrop = 40;
constexpr float kSmallestFaceCrop = 48;

// In lengths of a forearm.
constexpr float kWristToKnuckles = 0.3f;
constexpr float kFaceWidth = 0.55f;
// The joints of a hand that points at the camera lie close together, and so do those of a face from the side.
// No crop is less than this much of the size that the body suggests.
constexpr float kLeastOfHand = 0.4f;
constexpr float kLeastOfFace = 0.7f;

// As in MediaPipe's holistic graph: round a square of twice the way from the wrist to the knuckles, and
// round the joints of the face.
constexpr CropRule kHandRule{2.7f, 0.1f};
constexpr CropRule kFaceRule{3};

class BodyJoints {
 public:
  BodyJoints(const Pose& pose, const Skeleton& skeleton) : pose_(pose), skeleton_(skeleton) {}

  std::optional<Keypoint> joint(std::string_view name) const {
    const size_t index = std::ranges::find(skeleton_.joints, name) - skeleton_.joints.begin();
    return index < pose_.keypoints.size() ? std::optional(pose_.keypoints[index]) : std::nullopt;
  }
  float score(std::string_view name) const { return joint(name).value_or(Keypoint()).score; }
  std::optional<Point> seen(std::string_view name) const {
    const auto found = joint(name);
    return found && found->score >= kWorthALook ? std::optional(position(*found)) : std::nullopt;
  }
  /// Halfway between a left joint and its twin, or at the one that is seen.
  std::optional<Point> middle(const std::string& name) const {
    const auto left = seen("left_" + name);
    const auto right = seen("right_" + name);
    return left && right ? blend(*left, *right, 0.5f) : left ? left : right;
  }

  /// A forearm's length if it lay across the view. Foreshortening only shortens, so the longest estimate
  /// counts.
  float forearm() const {
    float length =
        std::max(0.7f * span("left_shoulder", "right_shoulder"), 1.4f * span("left_ear", "right_ear"));
    for (const std::string side : {"left_", "right_"}) {
      length = std::max({length, span(side + "elbow", side + "wrist"),
                         0.85f * span(side + "shoulder", side + "elbow"),
                         0.45f * span(side + "shoulder", side + "hip")});
    }
    return length;
  }

 private:
  float span(std::string_view from, std::string_view to) const {
    const auto start = seen(from);
    const auto end = seen(to);
    return start && end ? distance(*start, *end) : 0;
  }

  const Pose& pose_;
  const Skeleton& skeleton_;
};

std::optional<Seed> hand_seed(const BodyJoints& body, const std::string& side) {
  const auto wrist = body.seen(side + "wrist");
  const auto elbow = body.joint(side + "elbow");
  if (!wrist) return std::nullopt;
  const auto index = body.joint(side + "index");
  const auto pinky = body.joint(side + "pinky");
  const float usual_reach = kWristToKnuckles * body.forearm();
  Point knuckles = *wrist;
  float reach = usual_reach;
  if (index && pinky) {
    knuckles = blend(position(*index), position(*pinky), 1 / 3.0f);
    reach = std::max(distance(*wrist, knuckles), kLeastOfHand * usual_reach);
  } else if (elbow) {
    knuckles = blend(*wrist, position(*elbow), -kWristToKnuckles);
  }
  const Region crop =
      square_on(crop_axis(around(knuckles, 2 * reach, 2 * reach), step_between(*wrist, knuckles), kHandRule));
  if (crop.width < kSmallestHandCrop) return std::nullopt;
  const float weakest =
      std::min({body.score(side + "shoulder"), body.score(side + "elbow"), body.score(side + "wrist")});
  return Seed{crop, *wrist, weakest >= kSure};
}

/// The eyes tell how a face is turned, unless it is seen from the side or from behind. Then the neck does.
Point top_of_face(const BodyJoints& body, const Rect& face) {
  constexpr float kEyesApart = 0.25f;
  const auto neck = body.middle("shoulder");
  const Point along_neck =
      neck ? step_between(*neck, body.middle("ear").value_or(centre(face))) : Point{0, -1};
  const auto right = body.seen("right_eye");
  const auto left = body.seen("left_eye");
  if (!right || !left || distance(*right, *left) < kEyesApart * longer_side(face)) return along_neck;
  const Point up = above_eyes(*right, *left);
  return !neck || up.x * along_neck.x + up.y * along_neck.y > 0 ? up : along_neck;
}

std::optional<Seed> face_seed(const BodyJoints& body) {
  std::vector<Keypoint> joints;
  std::optional<Point> anchor;
  if (body.joint("nose")) {
    anchor = body.seen("nose");
    for (const char* name :
         {"nose", "left_eye", "right_eye", "left_ear", "right_ear", "left_mouth", "right_mouth"}) {
      if (const auto at = body.seen(name)) joints.push_back({at->x, at->y});
    }
  } else if (const auto top = body.seen("head_top"), neck = body.seen("neck"); top && neck) {
    anchor = blend(*top, *neck, 0.5f);
    for (const Point at : {blend(*top, *neck, 0.2f), blend(*top, *neck, 0.8f)})
      joints.push_back({at.x, at.y});
  }
  if (!anchor) return std::nullopt;
  const Rect face = box_around(joints);
  const float side = std::max(longer_side(face), kLeastOfFace * kFaceWidth * body.forearm());
  const Region crop =
      square_on(crop_axis(around(centre(face), side, side), top_of_face(body, face), kFaceRule));
  if (crop.width < kSmallestFaceCrop) return std::nullopt;
  return Seed{crop, *anchor, body.score("nose") >= kSure};
}

}  // namespace

std::optional<Seed> seed_of(PartName name, const Pose& body, const Skeleton& skeleton) {
  if (name == PartName::Face) return face_seed({body, skeleton});
  return hand_seed({body, skeleton}, name == PartName::LeftHand ? "left_" : "right_");
}

bool is_close(const Pose& body, const Skeleton& skeleton, const Rect& picture) {
  if (longer_side(body.box) < std::min(picture.width, picture.height) / 2) return false;
  const BodyJoints joints(body, skeleton);
  return std::max(joints.score("left_shoulder"), joints.score("right_shoulder")) < kSure ||
         std::max(joints.score("left_hip"), joints.score("right_hip")) < kSure;
}

}  // namespace sinew
