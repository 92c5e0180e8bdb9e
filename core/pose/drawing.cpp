#include "core/pose/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>

namespace sinew {
namespace {

// Orange and blue stay apart for colour-blind viewers, and differ in brightness on grey video.
constexpr Color kLeft{255, 150, 20};
constexpr Color kRight{30, 215, 255};
constexpr Color kMiddle{150, 235, 110};
constexpr Color kJointCore{255, 255, 255};
constexpr std::array<Color, 8> kPersonColors{{{60, 220, 130},
                                              {240, 80, 170},
                                              {250, 215, 50},
                                              {150, 110, 255},
                                              {255, 95, 80},
                                              {60, 140, 255},
                                              {175, 230, 60},
                                              {40, 205, 205}}};
constexpr uint8_t kMaskAlpha = 110;

// The width of a limb, as a share of the diagonal of the person's box. The rest are multiples of its radius.
constexpr float kWidthShare = 1 / 75.0f;
constexpr float kThinnestLine = 1.5f;
constexpr float kFineScale = 0.5f;
constexpr float kJointScale = 1.8f;
constexpr float kJointCoreScale = 1.0f;
constexpr float kBoxScale = 0.4f;

// The width of a part's lines, as a share of the diagonal of its own box.
constexpr float kHandWidthShare = 1 / 45.0f;
constexpr float kFaceWidthShare = 1 / 140.0f;
constexpr float kMeshScale = 0.7f;
constexpr float kThinnestPartLine = 1;
/// In pixels. On a face with a shorter diagonal, the mesh's points would merge and hide it.
constexpr float kSmallestMesh = 140;

/// How a joint is drawn.
struct Look {
  enum class Side { Middle, Left, Right };
  Side side = Side::Middle;
  /// On the face or a hand, where joints lie close together.
  bool fine = false;
  /// The part that shows it better, if that is seen.
  std::string_view part;
};

Look look_of(std::string_view joint) {
  constexpr std::array<std::string_view, 11> kFineParts{"nose",  "eye",   "_ear",   "mouth", "lip", "face",
                                                        "pinky", "thumb", "finger", "index", "hand"};
  const auto has = [&](std::string_view part) { return joint.find(part) != std::string_view::npos; };
  Look look{.fine = std::ranges::any_of(kFineParts, has) && !has("foot")};
  if (has("left")) look.side = Look::Side::Left;
  if (has("right")) look.side = Look::Side::Right;
  const bool is_on_hand = has("pinky") || has("thumb") || has("finger") || has("index") || has("hand");
  if (look.fine || has("head")) look.part = !is_on_hand ? "face" : has("left") ? "left_hand" : "right_hand";
  return look;
}

Color color_of(Look::Side side) {
  if (side == Look::Side::Middle) return kMiddle;
  return side == Look::Side::Left ? kLeft : kRight;
}

/// A bone belongs to a side unless it joins the two.
Look::Side side_of_bone(Look::Side from, Look::Side to) {
  if (from == Look::Side::Middle) return to;
  return to == from || to == Look::Side::Middle ? from : Look::Side::Middle;
}

Color person_color(int id) { return kPersonColors[(static_cast<unsigned>(id) - 1) % kPersonColors.size()]; }

/// Adds the strokes of one person.
class Figure {
 public:
  Figure(const Pose& pose, const DrawStyle& style, Size frame, DrawList& list)
      : pose_(pose), style_(style), frame_(frame), list_(list), radius_(line_width() / 2) {}

  void add_box() {
    const auto [x, y, width, height] = pose_.box;
    if (!(width > 0 && height > 0)) return;
    const std::array<Point, 4> corners{{{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}}};
    for (size_t i = 0; i < corners.size(); ++i) {
      add(corners[i], corners[(i + 1) % corners.size()], kBoxScale, person_color(pose_.id));
    }
  }

  void add_bones(std::span<const Bone> bones, std::span<const Look> looks) {
    for (const auto [from, to] : bones) {
      if (!shows(from, looks) || !shows(to, looks)) continue;
      add(place(from), place(to), looks[from].fine || looks[to].fine ? kFineScale : 1,
          color_of(side_of_bone(looks[from].side, looks[to].side)));
    }
  }

  void add_joints(std::span<const Look> looks) {
    for (int joint = 0; joint < std::ssize(looks); ++joint) {
      if (!shows(joint, looks)) continue;
      const Point centre = place(joint);
      const auto [side, fine, part] = looks[joint];
      add(centre, centre, fine ? kJointScale * kFineScale : kJointScale, color_of(side));
      if (!fine) add(centre, centre, kJointCoreScale, kJointCore);
    }
  }

  void add_part(const Part& part) {
    const std::vector<Keypoint>& points = part.keypoints;
    const bool is_face = part.name == "face";
    const float size = diagonal_round(points);
    const float width = style_.line_width > 0 ? style_.line_width * kFineScale
                                              : size * (is_face ? kFaceWidthShare : kHandWidthShare);
    const float radius = std::max(std::min(width, largest_side()), kThinnestPartLine) / 2;
    const Color color = color_of(look_of(part.name).side);
    const auto line = [&](size_t from, size_t to, float scale, Color ink) {
      if (std::max(from, to) < points.size() && is_drawable(points[from]) && is_drawable(points[to]))
        add({{points[from].x, points[from].y}, {points[to].x, points[to].y}, radius * scale, ink});
    };
    if (part.skeleton) {
      for (const auto [from, to] : part.skeleton->bones) line(from, to, 1, color);
    }
    if (is_face && size < kSmallestMesh) return;
    for (size_t point = 0; point < points.size(); ++point) {
      if (!is_face) line(point, point, kJointScale, color);
      line(point, point, is_face ? kMeshScale : kJointCoreScale, kJointCore);
    }
  }

 private:
  bool is_drawable(const Keypoint& point) const {
    return point.score >= style_.min_keypoint_score && std::isfinite(point.x) && std::isfinite(point.y);
  }

  bool shows(int joint, std::span<const Look> looks) const {
    return joint >= 0 && joint < std::min(std::ssize(looks), std::ssize(pose_.keypoints)) &&
           is_drawable(pose_.keypoints[joint]) &&
           std::ranges::count(pose_.parts, looks[joint].part, &Part::name) == 0;
  }

  Point place(int joint) const { return {pose_.keypoints[joint].x, pose_.keypoints[joint].y}; }

  /// The diagonal of the pose's box or, if it has none, of the box round its joints.
  float extent() const {
    if (pose_.box.width > 0 && pose_.box.height > 0) return std::hypot(pose_.box.width, pose_.box.height);
    return diagonal_round(pose_.keypoints);
  }

  float diagonal_round(std::span<const Keypoint> points) const {
    Point low{INFINITY, INFINITY};
    Point high{-INFINITY, -INFINITY};
    for (const Keypoint& point : points) {
      if (!is_drawable(point)) continue;
      low = {std::min(low.x, point.x), std::min(low.y, point.y)};
      high = {std::max(high.x, point.x), std::max(high.y, point.y)};
    }
    return low.x <= high.x ? std::hypot(high.x - low.x, high.y - low.y) : 0;
  }

  float line_width() const {
    if (style_.line_width > 0) return style_.line_width;
    return std::max(std::min(extent(), largest_side()) * kWidthShare, kThinnestLine);
  }

  float largest_side() const { return static_cast<float>(std::max(frame_.width, frame_.height)); }

  void add(Point from, Point to, float scale, Color color) {
    add({from, to, std::max(radius_ * scale, std::min(radius_, 0.5f)), color});
  }

  void add(const Stroke& whole) {
    if (const auto stroke = clipped(whole, frame_)) list_.strokes.push_back(*stroke);
  }

  const Pose& pose_;
  const DrawStyle& style_;
  Size frame_;
  DrawList& list_;
  float radius_;
};

bool can_be_seen(const Mask& mask, Size frame) {
  if (!mask.coverage || !mask.to_frame.is_finite() || !mask.to_frame.inverse().is_finite()) return false;
  const Shape& shape = mask.coverage.shape();
  const Rect box = mask.to_frame(Rect{0, 0, static_cast<float>(shape[1]), static_cast<float>(shape[0])});
  return box.x < static_cast<float>(frame.width) && box.y < static_cast<float>(frame.height) &&
         box.x + box.width > 0 && box.y + box.height > 0;
}

void add_masks(const PoseSet& set, Size frame, DrawList& list) {
  const bool one_each = set.masks.size() == set.poses.size();
  for (size_t i = 0; i < set.masks.size(); ++i) {
    if (!can_be_seen(set.masks[i], frame)) continue;
    Color color = person_color(one_each ? set.poses[i].id : 1);
    color.alpha = kMaskAlpha;
    list.tints.push_back({set.masks[i], color});
  }
}

}  // namespace

void draw_poses(const PoseSet& set, const DrawStyle& style, Size frame, DrawList& list) {
  list.tints.clear();
  list.strokes.clear();
  if (style.masks) add_masks(set, frame, list);

  // Kept between calls only for its memory.
  thread_local std::vector<Look> looks;
  looks.clear();
  if (set.skeleton) {
    for (const std::string& joint : set.skeleton->joints) looks.push_back(look_of(joint));
  }
  for (const Pose& pose : set.poses) {
    Figure figure(pose, style, frame, list);
    if (style.boxes) figure.add_box();
    if (set.skeleton) figure.add_bones(set.skeleton->bones, looks);
    figure.add_joints(looks);
    for (const Part& part : pose.parts) figure.add_part(part);
  }
}

}  // namespace sinew
