// The rules about where people are: zones and lines.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/describe/skeletons.h"
#include "core/motion/angles.h"
#include "core/motion/rule.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// Someone is clearly past a border at this share of their size, which is about half a body's width.
constexpr float kMargin = 0.15f;
/// More than a box jitters.
constexpr float kLeastMargin = 0.03f;
/// A step just outside that lasts for less than one part in so many of a zone's delay does not restart it.
constexpr int kExcusedParts = 10;
constexpr Time kDelay = 300ms;
constexpr Time kPatience = 2s;

Point minus(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
float dot_2d(Point a, Point b) { return a.x * b.x + a.y * b.y; }
float cross_2d(Point a, Point b) { return a.x * b.y - a.y * b.x; }
Point scaled(Point fraction, Point picture) { return {fraction.x * picture.x, fraction.y * picture.y}; }

float distance_to_segment(Point point, Point from, Point to) {
  const Point along = minus(to, from);
  const Point off = minus(point, from);
  const float share = std::clamp(dot_2d(off, along) / std::max(dot_2d(along, along), 1e-12f), 0.0f, 1.0f);
  return std::hypot(off.x - share * along.x, off.y - share * along.y);
}

/// The one point of a person that says where they are.
class Anchor {
 public:
  explicit Anchor(const RuleKeys& keys) : name_(keys.has("anchor") ? keys.text("anchor") : "centre") {
    const auto has_it = [&](const std::string& skeleton) {
      return BodyPoint::find(*find_skeleton(skeleton), name_).has_value();
    };
    if (is_joint() && std::ranges::none_of(skeleton_names(), has_it))
      keys.reject("anchor", "'", printable(name_), "' is not centre, feet or a joint such as left_wrist");
  }

  void bind(const Skeleton& skeleton, const RuleKeys& keys) {
    if (!is_joint()) return;
    joint_ = BodyPoint::find(skeleton, name_);
    if (!joint_) keys.reject("anchor", "the skeleton ", skeleton.name, " has no joint ", name_);
  }

  /// Empty if it is not seen in this frame.
  std::optional<Point> of(const Person& person, Point picture) const {
    if (!person.is_seen) return {};
    std::optional<Point> point = joint_ ? joint_->in(person.pose) : person.centre();
    if (!point) return {};
    if (name_ == "feet") point->y += person.pose.box.height / 2;
    // Someone who is cut off by the picture's edge belongs to a zone that reaches that edge.
    constexpr float kInset = 1e-4f;
    return Point{std::max(std::min(point->x, picture.x - kInset), kInset),
                 std::max(std::min(point->y, picture.y - kInset), kInset)};
  }

 private:
  bool is_joint() const { return name_ != "centre" && name_ != "center" && name_ != "feet"; }

  std::string name_;
  std::optional<BodyPoint> joint_;
};

class ZoneRule final : public Rule {
 public:
  explicit ZoneRule(const RuleKeys& keys)
      : Rule(keys),
        corners_(keys.points("polygon")),
        anchor_(keys),
        delay_(keys.duration("delay", kDelay)),
        patience_(keys.duration("patience", kPatience)) {
    if (corners_.size() < 3) keys.reject("polygon", "a zone needs three corners or more");
    const auto spans_area = [&](Point a) {
      return std::ranges::any_of(corners_, [&](Point b) {
        return std::abs(cross_2d(minus(a, corners_[0]), minus(b, corners_[0]))) > 1e-6f;
      });
    };
    if (std::ranges::none_of(corners_, spans_area)) keys.reject("polygon", "its corners lie on one line");
  }

  void bind(const Skeleton& skeleton) override { anchor_.bind(skeleton, keys()); }

  void update(const Snapshot& frame, std::vector<RuleEvent>& events) override {
    for (Person& person : frame.people) {
      Visit& visit = visits_[person.id];
      const std::optional<Point> point = anchor_.of(person, frame.picture);
      if (point) note(visit, depth_of(*point, frame.picture) / person.size(), frame.now);
      if (visit.entry) person.remembered_for = std::max(person.remembered_for, patience_);

      if (!visit.is_counted && point && has_entered(visit, person, frame.now)) {
        visit.is_counted = true;
        events.push_back(event("enter", person, frame.now, *visit.entry));
        report_count(+1, events);
      } else if (visit.is_counted && has_left(visit, person, frame.now)) {
        events.push_back(event("leave", person, frame.now, visit.last_inside));
        events.back().duration = visit.last_inside.time - visit.entry->time;
        report_count(-1, events);
        visit = {};
      }
      if (person.is_gone || (!visit.is_counted && person.missing > patience_)) visits_.erase(person.id);
    }
  }

  RuleStatus status(std::span<const Person> /*people*/) const override {
    return {keys().name(), RuleType::Zone, corners_, count_};
  }

 private:
  struct Visit {
    bool is_counted = false;
    /// How far inside they were when last seen, in their own sizes.
    float depth = 0;
    std::optional<Moment> entry;
    Moment last_inside;
    /// When the anchor was last seen, and since when it has been clearly outside.
    Time last_seen{0};
    std::optional<Time> outside_since;
    /// For how long it has been seen outside at all, since it was last inside.
    Time strayed{0};
  };

  /// The distance to the outline: positive inside, by the even-odd rule.
  float depth_of(Point point, Point picture) const {
    bool is_inside = false;
    float distance = INFINITY;
    Point from = scaled(corners_.back(), picture);
    for (const Point corner : corners_) {
      const Point to = scaled(corner, picture);
      if ((from.y > point.y) != (to.y > point.y))
        is_inside ^= point.x < from.x + (point.y - from.y) / (to.y - from.y) * (to.x - from.x);
      distance = std::min(distance, distance_to_segment(point, from, to));
      from = to;
    }
    return is_inside ? distance : -distance;
  }

  void note(Visit& visit, float depth, Moment now) const {
    visit.strayed = depth > 0 ? 0s : visit.strayed + std::min(now.time - visit.last_seen, kDelay);
    visit.depth = depth;
    visit.last_seen = now.time;
    visit.outside_since = depth < -kMargin ? visit.outside_since.value_or(now.time) : std::optional<Time>();
    if (depth > 0) {
      if (!visit.entry) visit.entry = now;
      visit.last_inside = now;
    } else if (!visit.is_counted && (visit.strayed >= delay_ / kExcusedParts || has_walked_out(visit, now))) {
      visit.entry.reset();
    }
  }

  bool has_walked_out(const Visit& visit, Moment now) const {
    return visit.outside_since && now.time - *visit.outside_since >= std::min(delay_, kDelay);
  }

  /// A runner may cross a zone in less than the usual delay, so being clearly inside is enough for someone
  /// who is known to be no flicker of the model's. A delay that the user has set always holds.
  bool has_entered(const Visit& visit, const Person& person, Moment now) const {
    if (!visit.entry || visit.depth <= 0) return false;
    const bool is_clear = visit.depth > kMargin && !keys().has("delay");
    return now.watched - (is_clear ? person.first_seen : *visit.entry).watched >= delay_;
  }

  bool has_left(const Visit& visit, const Person& person, Moment now) const {
    const Time unseen = person.is_seen ? now.time - visit.last_seen : person.missing;
    return person.is_gone || unseen > patience_ || has_walked_out(visit, now);
  }

  /// Follows the event that has changed the count.
  void report_count(int change, std::vector<RuleEvent>& events) {
    RuleEvent counted = events.back();
    counted.event = "count";
    counted.count = count_ += change;
    counted.duration.reset();
    events.push_back(std::move(counted));
  }

  std::vector<Point> corners_;
  Anchor anchor_;
  Time delay_;
  Time patience_;
  std::map<int, Visit> visits_;
  int count_ = 0;
};

class LineRule final : public Rule {
 public:
  explicit LineRule(const RuleKeys& keys) : Rule(keys), ends_(keys.points("points")), anchor_(keys) {
    if (ends_.size() != 2) keys.reject("points", "a line has two ends, not ", ends_.size());
    const Point along = minus(ends_[1], ends_[0]);
    if (dot_2d(along, along) == 0) keys.reject("points", "its two ends are the same");
    // The ends are put in the order for which the offset from the line grows to the right, or downwards.
    const bool is_steep = std::abs(along.y) >= std::abs(along.x);
    if (is_steep ? along.y > 0 : along.x < 0) std::swap(ends_[0], ends_[1]);
    directions_ = is_steep ? std::array{"left", "right"} : std::array{"up", "down"};
  }

  void bind(const Skeleton& skeleton) override { anchor_.bind(skeleton, keys()); }

  void update(const Snapshot& frame, std::vector<RuleEvent>& events) override {
    for (const Person& person : frame.people) {
      if (const std::optional<Point> point = anchor_.of(person, frame.picture)) follow(person, *point, frame);
      const auto found = walks_.find(person.id);
      if (found == walks_.end()) continue;
      Walk& walk = found->second;
      // Someone who steps over a line at a door may be out of sight before they are clearly past it.
      const float margin = person.missing > kPatience || person.is_gone ? kLeastMargin : kMargin;
      const bool is_settled = std::abs(walk.offset) > margin * person.size();
      if (is_settled && (walk.offset > 0) != walk.side) {
        walk.side = !walk.side;
        if (walk.passage) {
          events.push_back(event("cross", person, frame.now, *walk.passage));
          events.back().direction = directions_[walk.side];
          events.back().count = ++counts_[walk.side];
        }
      }
      if (person.is_gone) walks_.erase(found);
    }
  }

  RuleStatus status(std::span<const Person> /*people*/) const override {
    return {keys().name(),
            RuleType::Line,
            ends_,
            counts_[0] + counts_[1],
            {{directions_[0], counts_[0]}, {directions_[1], counts_[1]}}};
  }

 private:
  struct Walk {
    /// The side on which they were last settled.
    bool side = false;
    /// Their last place: how far from the endless line, and how far along it, where the ends are 0 and 1.
    float offset = 0;
    float share = 0;
    /// When they last changed sides, unless that was round an end.
    std::optional<Moment> passage;
  };

  void follow(const Person& person, Point point, const Snapshot& frame) {
    const Point start = scaled(ends_[0], frame.picture);
    const Point along = minus(scaled(ends_[1], frame.picture), start);
    const float offset = cross_2d(along, minus(point, start)) / std::hypot(along.x, along.y);
    const float share = dot_2d(along, minus(point, start)) / dot_2d(along, along);
    Walk& walk = walks_.try_emplace(person.id, Walk{offset > 0, offset, share}).first->second;
    if ((offset > 0) != (walk.offset > 0)) {
      const float crossed_at = std::lerp(walk.share, share, walk.offset / (walk.offset - offset));
      walk.passage = crossed_at >= 0 && crossed_at <= 1 ? std::optional(frame.now) : std::nullopt;
    }
    walk.offset = offset;
    walk.share = share;
  }

  std::vector<Point> ends_;
  Anchor anchor_;
  std::array<const char*, 2> directions_{};
  std::array<int, 2> counts_{};
  std::map<int, Walk> walks_;
};

}  // namespace

std::unique_ptr<Rule> make_zone_rule(const RuleKeys& keys) {
  keys.allow({"polygon", "anchor", "delay", "patience"});
  return std::make_unique<ZoneRule>(keys);
}

std::unique_ptr<Rule> make_line_rule(const RuleKeys& keys) {
  keys.allow({"points", "anchor"});
  return std::make_unique<LineRule>(keys);
}

}  // namespace sinew
