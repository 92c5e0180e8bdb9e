#include "core/motion/annotations.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/base/error.h"
#include "core/image/lettering.h"
#include "core/motion/angles.h"

namespace sinew {
namespace {

constexpr Color kWhite{255, 255, 255};
constexpr Color kPlate{20, 20, 20, 190};
constexpr Color kIdle{255, 255, 255, 200};
constexpr Color kActive{250, 215, 50};
constexpr Color kAlarm{215, 30, 30};

// The height of capitals, as a share of the picture's shorter side, and the least that can be read.
constexpr float kTextShare = 1 / 36.0f;
constexpr float kSmallestText = 8;
// In heights of the text.
constexpr float kPlateRadius = 0.9f;
constexpr float kOutlineRadius = 0.1f;

/// Draws in upright coordinates.
class Canvas {
 public:
  Canvas(const FrameGeometry& geometry, DrawList& list)
      : frame_(geometry.stored),
        bounds_(geometry.upright_bounds()),
        to_stored_(geometry.upright_to_stored()),
        list_(list) {}

  Affine from_stored() const { return to_stored_.inverse(); }
  float text_height() const {
    return std::max(std::min(bounds_.width, bounds_.height) * kTextShare, kSmallestText);
  }

  void line(Point from, Point to, float radius, Color color) {
    if (const auto stroke = clipped({to_stored_(from), to_stored_(to), radius, color}, frame_))
      list_.strokes.push_back(*stroke);
  }

  /// Text on a plate. It is moved into the picture, and below or above any earlier label that it would hide.
  /// With a `lead` of -1 or 1, the plate ends or starts at the point instead of being centred on it.
  void label(const std::string& text, Point at, float height, Color ink, Color plate = kPlate,
             float lead = 0) {
    const Lettering lettering(text);
    const float width = lettering.width * height;
    const Point half{width / 2 + kPlateRadius * height, kPlateRadius * height};
    const Point centre = free_place({at.x + lead * half.x, at.y}, half);
    line({centre.x - width / 2, centre.y}, {centre.x + width / 2, centre.y}, half.y, plate);
    const Affine place =
        Affine::shift(centre.x - width / 2, centre.y - height / 2) * Affine::scale(height, height);
    for (const auto [from, to] : lettering.segments)
      line(place(from), place(to), Lettering::kPen * height, ink);
  }

 private:
  Point free_place(Point wanted, Point half) {
    constexpr int kTries = 9;
    const auto inside = [&](float y) {
      return Rect{std::max(std::min(wanted.x - half.x, bounds_.width - 2 * half.x), 0.0f),
                  std::max(std::min(y, bounds_.height - 2 * half.y), 0.0f), 2 * half.x, 2 * half.y};
    };
    const Rect first = inside(wanted.y - half.y);
    Rect box = first;
    const auto hides = [&](const Rect& other) {
      return box.x < other.x + other.width && other.x < box.x + box.width && box.y < other.y + other.height &&
             other.y < box.y + box.height;
    };
    for (int attempt = 1; attempt < kTries && std::ranges::any_of(labels_, hides); ++attempt) {
      const int rows = attempt % 2 == 1 ? (attempt + 1) / 2 : -attempt / 2;
      box = inside(first.y + static_cast<float>(rows) * 2.1f * half.y);
    }
    labels_.push_back(box);
    return {box.x + half.x, box.y + half.y};
  }

  Size frame_;
  Rect bounds_;
  Affine to_stored_;
  DrawList& list_;
  std::vector<Rect> labels_;
};

Point towards(Point from, float direction, float distance) {
  return {from.x + distance * std::cos(direction), from.y + distance * std::sin(direction)};
}

float direction_of(Point from, Point to) { return std::atan2(to.y - from.y, to.x - from.x); }

/// An angle's corner, and the directions of its two arms in radians.
struct Wedge {
  Point corner;
  float start;
  float sweep;
};

Wedge wedge_of(const AngleDefinition& angle, const Pose& pose) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Point first = angle.points[0].in(pose).value();
  const Point second = angle.points[1].in(pose).value();
  const auto between = [](Point corner, float start, float end) {
    return Wedge{corner, start, std::remainder(end - start, 2 * kPi)};
  };
  if (angle.kind == AngleDefinition::Kind::Joint)
    return between(second, direction_of(second, first),
                   direction_of(second, angle.points[2].in(pose).value()));
  const float level = second.x < first.x ? kPi : 0;
  return between(first, angle.kind == AngleDefinition::Kind::FromVertical ? kPi / 2 : level,
                 direction_of(first, second));
}

/// The x that an angle's number stands away from: that of the same joint on the body's other side, so that
/// the two numbers cannot be confused, or else the middle of the box.
float inner_side_of(const AngleDefinition& angle, const Skeleton& skeleton, const Pose& pose) {
  const BodyPoint corner = angle.points[angle.kind == AngleDefinition::Kind::Joint ? 1 : 0];
  const std::string& name = skeleton.joints.at(corner.first);
  const size_t side_end = name.find('_');
  const auto twin =
      side_end == std::string::npos
          ? std::nullopt
          : BodyPoint::find(skeleton, (name.starts_with("left_") ? "right" : "left") + name.substr(side_end));
  const auto place = twin ? twin->in(pose) : std::nullopt;
  return place ? place->x : pose.box.x + pose.box.width / 2;
}

void draw_arc(const Wedge& wedge, float radius, float pen, Canvas& canvas) {
  constexpr int kSteps = 10;
  Point from = towards(wedge.corner, wedge.start, radius);
  for (int step = 1; step <= kSteps; ++step) {
    const Point to =
        towards(wedge.corner, wedge.start + wedge.sweep * static_cast<float>(step) / kSteps, radius);
    canvas.line(from, to, pen, kWhite);
    from = to;
  }
}

std::vector<AngleDefinition> chosen_angles(const Skeleton& skeleton, std::span<const std::string> names) {
  const std::vector<AngleDefinition> all = angles_of(skeleton);
  std::vector<AngleDefinition> chosen;
  for (const AngleDefinition& angle : all) {
    const bool is_usual =
        angle.name.ends_with("_elbow") || angle.name.ends_with("_hip") || angle.name.ends_with("_knee");
    if (names.empty() ? is_usual : std::ranges::find(names, angle.name) != names.end())
      chosen.push_back(angle);
  }
  return names.empty() && chosen.empty() ? all : chosen;
}

std::string caption_of(const RuleStatus& rule) {
  if (rule.by_direction.empty()) return concat(rule.name, ": ", rule.count);
  std::string text = rule.name + ":";
  for (const auto& [direction, count] : rule.by_direction) text += concat("  ", direction, " ", count);
  return text;
}

}  // namespace

void draw_angles(const PoseSet& set, std::span<const std::string> names, const FrameGeometry& geometry,
                 DrawList& list) {
  if (!set.skeleton || set.poses.empty()) return;
  Canvas canvas(geometry, list);
  const std::vector<AngleDefinition> angles = chosen_angles(*set.skeleton, names);
  for (const Pose& stored : set.poses) {
    const Pose pose = upright_as_saved(stored, geometry);
    const float size = std::hypot(pose.box.width, pose.box.height);
    const float height = std::clamp(size / 45, kSmallestText, canvas.text_height());
    const float radius = size / 22;
    for (const AngleDefinition& angle : angles) {
      const std::optional<float> degrees = angle.in_picture(pose);
      if (!degrees) continue;
      const Wedge wedge = wedge_of(angle, pose);
      draw_arc(wedge, radius, Lettering::kPen * height, canvas);
      const float lead = wedge.corner.x < inner_side_of(angle, *set.skeleton, pose) ? -1 : 1;
      canvas.label(concat(std::lround(*degrees), "\u00b0"), {wedge.corner.x + lead * radius, wedge.corner.y},
                   height, kWhite, kPlate, lead);
    }
  }
}

void draw_rules(std::span<const RuleStatus> rules, const Affine& to_frame, const PoseSet& set,
                const FrameGeometry& geometry, DrawList& list) {
  Canvas canvas(geometry, list);
  const Affine place = canvas.from_stored() * to_frame;
  const float height = canvas.text_height();
  const auto color_of = [](const RuleStatus& rule) {
    return rule.type == RuleType::Zone && rule.count > 0 ? kActive : kIdle;
  };
  for (const RuleStatus& rule : rules) {
    const size_t sides = rule.type == RuleType::Line ? 1 : rule.outline.size();
    for (size_t i = 0; i < sides; ++i) {
      canvas.line(place(rule.outline[i]), place(rule.outline[(i + 1) % rule.outline.size()]),
                  kOutlineRadius * height, color_of(rule));
    }
  }
  for (const RuleStatus& rule : rules) {
    if (rule.outline.empty()) continue;
    const Point corner =
        place(std::ranges::min(rule.outline, {}, [](Point point) { return point.x + point.y; }));
    Color ink = color_of(rule);
    ink.alpha = kWhite.alpha;
    canvas.label(caption_of(rule), {corner.x + height / 2, corner.y + 1.4f * height}, height, ink, kPlate, 1);
  }
  for (const Pose& pose : set.poses) {
    const Rect box = canvas.from_stored()(pose.box);
    const Point above{box.x + box.width / 2, box.y - height};
    for (const RuleStatus& rule : rules) {
      const auto found = rule.by_pose.find(pose.id);
      if (found == rule.by_pose.end()) continue;
      if (rule.type == RuleType::Fall) {
        canvas.label(rule.name + "!", above, height, kWhite, kAlarm);
      } else {
        canvas.label(concat(rule.name, ": ", found->second), above, height, kActive);
      }
    }
  }
}

}  // namespace sinew
