#include "core/motion/privacy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "core/motion/angles.h"
#include "core/pose/measure.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

constexpr Color kCover{24, 24, 24};
/// For how long a missed person's place stays hidden, and by how much of its size it grows meanwhile.
constexpr Time kHold = 1s;
constexpr float kGrowth = 1;
constexpr Time kUsualFrameTime = 33ms;
/// A head is left with about this many blocks across, and the whole picture with this many along its longer
/// side.
constexpr float kBlocksInHead = 3.5f;
constexpr float kBlocksInPicture = 24;
/// Round a person's box, in heads.
constexpr float kBoxMargin = 0.35f;

Point place_of(const Keypoint& joint) { return {joint.x, joint.y}; }
Rect grown(const Rect& box, float x, float y) {
  return {box.x - x, box.y - y, box.width + 2 * x, box.height + 2 * y};
}

/// A square of cells whose coverage is full up to the unit circle, or the unit square, and fades out beyond.
class Stencil {
 public:
  explicit Stencil(bool is_round) : coverage_({DType::UInt8, {kCells, kCells}}) {
    const auto centred = [](int cell) {
      return std::abs((static_cast<float>(cell) + 0.5f) * 2 / kCells - 1) * kExtent;
    };
    for (int i = 0; i < kCells * kCells; ++i) {
      const Point at{centred(i % kCells), centred(i / kCells)};
      const float beyond = is_round ? std::hypot(at.x, at.y) - 1
                                    : std::hypot(std::max(at.x - 1, 0.0f), std::max(at.y - 1, 0.0f));
      coverage_.data<uint8_t>()[i] =
          static_cast<uint8_t>(255 * std::clamp((kFadeEnd - beyond) / kFade, 0.0f, 1.0f));
    }
  }

  Mask over(const Rect& area) const {
    const Rect whole = grown(area, area.width * (kExtent - 1) / 2, area.height * (kExtent - 1) / 2);
    return {coverage_,
            Affine::shift(whole.x, whole.y) * Affine::scale(whole.width / kCells, whole.height / kCells)};
  }

 private:
  static constexpr int kCells = 48;
  static constexpr float kExtent = 1.15f;
  static constexpr float kFadeEnd = 0.12f;
  static constexpr float kFade = 0.09f;

  Tensor coverage_;
};

/// Finds heads from a skeleton's joints, from the front or from behind.
class HeadFinder {
 public:
  explicit HeadFinder(const Skeleton& skeleton)
      : shoulders_{BodyPoint::find(skeleton, "left_shoulder"), BodyPoint::find(skeleton, "right_shoulder")},
        neck_(BodyPoint::find(skeleton, kMidShoulders)),
        hips_(BodyPoint::find(skeleton, kMidHips)) {
    for (const char* name : {"nose", "left_eye", "right_eye", "left_ear", "right_ear"}) {
      if (const auto joint = BodyPoint::find(skeleton, name)) face_.push_back(*joint);
    }
    const auto middle = BodyPoint::find(skeleton, "head_top+neck|head+neck");
    if (face_.empty() && middle) face_.push_back(*middle);
  }

  /// The square round a circle that holds hair and chin. Empty if the joints do not tell.
  std::optional<Rect> find(const Pose& pose) const {
    std::vector<Point> points;
    for (const BodyPoint& joint : face_) {
      if (const auto point = joint.in(pose)) points.push_back(*point);
    }
    const std::optional<Point> neck = seen(neck_, pose);
    // Above shoulders that it sees, a model's guess at a hidden face is near enough for a larger circle.
    const bool is_guess = points.empty();
    if (is_guess && neck) {
      for (const BodyPoint& joint : face_) points.push_back(place_of(pose.keypoints.at(joint.first)));
    }
    if (points.empty()) return {};
    Point centre;
    for (const Point point : points) centre = {centre.x + point.x, centre.y + point.y};
    centre = {centre.x / static_cast<float>(points.size()), centre.y / static_cast<float>(points.size())};

    // Any one measure shrinks from some point of view, so the largest counts.
    float radius = 0;
    for (const Point point : points) radius = std::max(radius, 2.1f * distance(point, centre));
    if (neck) {
      radius = std::max({radius, 0.75f * distance(*neck, centre),
                         0.45f * distance(*seen(shoulders_[0], pose), *seen(shoulders_[1], pose))});
      if (const auto hips = seen(hips_, pose)) radius = std::max(radius, 0.34f * distance(*neck, *hips));
    } else if (points.size() < 3) {
      return {};
    }
    if (is_guess) radius *= 1.4f;
    return radius > 0 ? std::optional(grown({centre.x, centre.y, 0, 0}, radius, radius)) : std::nullopt;
  }

 private:
  static std::optional<Point> seen(const std::optional<BodyPoint>& point, const Pose& pose) {
    return point ? point->in(pose) : std::nullopt;
  }

  std::array<std::optional<BodyPoint>, 2> shoulders_;
  std::optional<BodyPoint> neck_;
  std::optional<BodyPoint> hips_;
  std::vector<BodyPoint> face_;
};

Mask whole_frame(Size frame) {
  static const Tensor kFull = Tensor::of<uint8_t>({1, 1}, {255});
  return {kFull, Affine::scale(static_cast<float>(frame.width), static_cast<float>(frame.height))};
}

/// A body's outline as thick strokes, for models that give no mask.
void add_silhouette(const Skeleton& skeleton, const Pose& pose, const std::optional<Rect>& head,
                    std::vector<Stroke>& strokes) {
  const float size = std::hypot(pose.box.width, pose.box.height);
  const float limb = head ? 0.3f * head->width : size / 14;
  const auto add = [&](const std::optional<BodyPoint>& from, const std::optional<BodyPoint>& to,
                       float radius) {
    const auto start = from ? from->in(pose) : std::nullopt;
    const auto end = to ? to->in(pose) : std::nullopt;
    if (start && end) strokes.push_back({*start, *end, radius});
  };
  for (const auto [from, to] : skeleton.bones) add(BodyPoint{from, from}, BodyPoint{to, to}, limb);
  for (int joint = 0; joint < std::ssize(pose.keypoints); ++joint)
    add(BodyPoint{joint, joint}, BodyPoint{joint, joint}, limb);
  add(BodyPoint::find(skeleton, kMidShoulders), BodyPoint::find(skeleton, kMidHips), 1.7f * limb);
  for (const Part& part : pose.parts) {
    for (const Keypoint& joint : part.keypoints)
      strokes.push_back({place_of(joint), place_of(joint), limb / 2});
  }
  if (!head) return;
  const Point centre{head->x + head->width / 2, head->y + head->height / 2};
  strokes.push_back({centre, centre, 0.45f * head->width});
}

/// Covers everything but the people.
Mask background_of(const PoseSet& set, Size frame) {
  constexpr float kLongerSide = 256;
  const float cell = std::max(static_cast<float>(std::max(frame.width, frame.height)) / kLongerSide, 1.0f);
  const Affine to_cells = Affine::scale(1 / cell, 1 / cell);
  const Size size{static_cast<int>(std::ceil(static_cast<float>(frame.width) / cell)),
                  static_cast<int>(std::ceil(static_cast<float>(frame.height) / cell))};
  DrawList people;
  for (const Mask& mask : set.masks) people.tints.push_back({{mask.coverage, to_cells * mask.to_frame}});
  if (set.masks.empty() && set.skeleton) {
    const HeadFinder heads(*set.skeleton);
    for (const Pose& pose : set.poses) add_silhouette(*set.skeleton, pose, heads.find(pose), people.strokes);
    for (Stroke& stroke : people.strokes)
      stroke = {to_cells(stroke.from), to_cells(stroke.to), stroke.radius / cell};
  }
  const Tensor coverage({DType::UInt8, {size.height, size.width}});
  std::ranges::fill(coverage.values<uint8_t>(), 255);
  paint(people, {.format = {.model = ColorModel::Gray},
                 .colorimetry = {.full_range = true},
                 .size = size,
                 .planes = {{{coverage.data<uint8_t>(), size.width}}}});
  return {coverage, Affine::scale(cell, cell)};
}

}  // namespace

void PrivacyFilter::follow(Privacy what, const PoseSet& set) {
  if (!set.skeleton) return;
  const HeadFinder heads(*set.skeleton);
  for (const Pose& pose : set.poses) {
    const std::optional<Rect> head = heads.find(pose);
    // Without a head to go by, the box may be a close-up of one.
    const float head_size = head ? head->width : std::min(pose.box.width, pose.box.height);
    const float margin = kBoxMargin * (head ? head_size : head_size / 3);
    places_[pose.id] = what == Privacy::Heads && head
                           ? Place{*head, true, head_size}
                           : Place{grown(pose.box, margin, margin), false, head_size};
  }
}

void PrivacyFilter::add(Privacy what, PrivacyStyle style, const PoseSet* set, Size frame,
                        std::optional<Time> pts, DrawList& list) {
  const std::optional<Time> before = std::exchange(pts_, pts);
  const Time step = pts && before && *pts > *before ? *pts - *before : kUsualFrameTime;
  const bool hides_people = what == Privacy::Heads || what == Privacy::People;
  if (std::exchange(frame_, frame) != frame || !hides_people) places_.clear();
  for (auto& [id, place] : places_) place.age += step;
  std::erase_if(places_, [](const auto& entry) { return entry.second.age > kHold; });
  if (what == Privacy::None) return;

  std::vector<Tint> tints;
  const auto hide = [&](Mask mask, float blur) {
    tints.push_back({std::move(mask), kCover, style == PrivacyStyle::Blur ? std::max(blur, 2.0f) : 0});
  };
  const float picture_blur = static_cast<float>(std::max(frame.width, frame.height)) / kBlocksInPicture;
  const bool has_result = set && (set->measurements || !set->poses.empty());
  if (what == Privacy::All || !has_result) {
    hide(whole_frame(frame), picture_blur);
  } else if (what == Privacy::Background) {
    hide(background_of(*set, frame), picture_blur);
  } else {
    static const Stencil kDisc(true);
    static const Stencil kSquare(false);
    follow(what, *set);
    for (const auto& [id, place] : places_) {
      const float growth = kGrowth * seconds(place.age) * place.head;
      hide((place.is_round ? kDisc : kSquare).over(grown(place.area, growth, growth)),
           place.head / kBlocksInHead);
    }
    // Each blur starts from the clear picture, so where two overlap the stronger must come last.
    std::ranges::stable_sort(tints, {}, &Tint::blur);
  }
  list.tints.insert(list.tints.begin(), tints.begin(), tints.end());
}

}  // namespace sinew
