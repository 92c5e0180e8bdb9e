#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <numbers>
#include <set>

#include "core/base/text.h"
#include "core/motion/both_sides.h"
#include "core/motion/rule.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// Someone who travels by more than this share of their size in a second is walking. A stroll is about 0.6.
constexpr float kWalkingSpeed = 0.25f;
constexpr Time kStride = 600ms;
/// The bottom is past once the angle has risen by this many degrees.
constexpr float kTurn = 10;
/// A change of more than both of these between two frames is believed only if the next frame agrees.
constexpr float kLeapDegrees = 30;
constexpr float kLeapDegreesASecond = 720;

/// Tells walking from exercise on the spot, in which either the hips or the feet stay where they are.
class Travel {
 public:
  void note(Time time, Point hips, Point ankles) {
    places_.push_back({time, hips, ankles});
    while (places_.size() > 2 && time - places_[1].time >= kStride) places_.pop_front();
  }

  /// Of the motion that hips and ankles have in common.
  float speed(Time now) const {
    if (places_.size() < 2 || now - places_.back().time > kStride) return 0;
    const auto common = [](float a, float b) { return a * b > 0 ? std::min(std::abs(a), std::abs(b)) : 0; };
    const Place& from = places_.front();
    const Place& to = places_.back();
    return std::hypot(common(to.hips.x - from.hips.x, to.ankles.x - from.ankles.x),
                      common(to.hips.y - from.hips.y, to.ankles.y - from.ankles.y)) /
           seconds(to.time - from.time);
  }

 private:
  struct Place {
    Time time;
    Point hips;
    Point ankles;
  };
  std::deque<Place> places_;
};

bool is_of_legs(const std::string& angle) {
  constexpr std::array kLegParts{"_hip", "_knee", "_ankle", "_thigh", "_shin", "_foot"};
  return std::ranges::any_of(kLegParts, [&](const char* part) { return angle.ends_with(part); });
}

class RepetitionRule final : public Rule {
 public:
  explicit RepetitionRule(const RuleKeys& keys)
      : Rule(keys),
        names_(keys.words(source_key())),
        below_(keys.number("below", 0, 180)),
        above_(keys.number("above", 0, 180)),
        space_(static_cast<Space>(keys.choice("space", {"auto", "picture", "world"}))),
        when_(static_cast<When>(keys.choice("when", {"below", "bottom", "above"}))),
        ignores_steps_(keys.choice("walking", {"ignore", "count"}) == 0 &&
                       std::ranges::any_of(names_, is_of_legs)) {
    if (below_ >= above_) keys.reject("below", below_, " must be less than above, which is ", above_);
    if (below_ == 0) keys.reject("below", "no angle is below 0. Try 30");
    if (above_ == 180) keys.reject("above", "no angle is above 180. For a straight limb, try 160");
    if (keys.has("joints")) {
      if (keys.has("angle")) keys.reject("joints", "give either this or angle");
      if (names_.size() != 3) keys.reject("joints", "an angle needs three joints, not ", names_.size());
      if (std::set(names_.begin(), names_.end()).size() != 3) keys.reject("joints", "a joint is named twice");
      return;
    }
    const std::vector<std::string> known = standard_angle_names();
    for (const std::string& name : names_) {
      if (std::ranges::find(known, name) == known.end())
        keys.reject("angle", "'", printable(name), "' is not one of ", join(known));
    }
  }

  void bind(const Skeleton& skeleton) override {
    if (space_ == Space::World && !skeleton.is_3d)
      keys().reject("space", "the skeleton ", skeleton.name, " has no world coordinates");
    hips_ = {skeleton, "hip"};
    ankles_ = {skeleton, "ankle"};
    angles_.clear();
    if (keys().has("joints")) {
      angles_.push_back(angle_at_joints(skeleton));
      return;
    }
    const std::vector<AngleDefinition> all = angles_of(skeleton);
    for (const std::string& name : names_) {
      const auto found = std::ranges::find(all, name, &AngleDefinition::name);
      if (found == all.end()) keys().reject("angle", "the skeleton ", skeleton.name, " has no angle ", name);
      angles_.push_back(*found);
    }
  }

  void update(const Snapshot& frame, std::vector<RuleEvent>& events) override {
    for (const Person& person : frame.people) {
      if (person.is_gone) exercises_.erase(person.id);
      if (!person.is_seen) continue;
      Exercise& exercise = exercises_[person.id];
      const auto hips = hips_.middle(person.pose);
      const auto ankles = ankles_.middle(person.pose);
      if (hips && ankles) exercise.travel.note(frame.now.time, *hips, *ankles);
      const std::optional<float> angle = widest_angle(person.pose, exercise);
      if (!is_believable(angle, frame.now.time, exercise)) continue;
      if (exercise.is_ready && *angle < (exercise.lowest ? exercise.lowest->angle : below_) &&
          !is_stepping(exercise, frame.now)) {
        exercise.lowest = {*angle, frame.now};
      }
      if (exercise.lowest && is_due(*angle, exercise.lowest->angle)) {
        events.push_back(event("repetition", person, frame.now, exercise.lowest->moment));
        events.back().count = ++exercise.count;
        events.back().angle = exercise.lowest->angle;
        ++total_;
        exercise.lowest.reset();
        exercise.is_ready = false;
      }
      if (*angle > above_) {
        exercise.is_ready = true;
        exercise.size = person.size();
      }
    }
  }

  RuleStatus status(std::span<const Person> people) const override {
    RuleStatus status{.name = keys().name(), .type = RuleType::Repetition, .count = total_};
    for (const Person& person : people) {
      const auto found = exercises_.find(person.id);
      if (person.is_seen && found != exercises_.end()) status.by_pose[person.track] = found->second.count;
    }
    return status;
  }

 private:
  enum class Space { Auto, Picture, World };
  enum class When { Below, Bottom, Above };

  struct Reading {
    float angle;
    Moment moment;
  };
  struct Exercise {
    int count = 0;
    /// The angle has been over `above` since the last repetition, when the person had this size.
    bool is_ready = false;
    float size = 0;
    /// Of a repetition that has passed `below`, and is not counted yet.
    std::optional<Reading> lowest;
    std::optional<float> last_angle;
    Time last_seen{0};
    Travel travel;
    /// For each angle, how far apart its ends were in the picture when it was last open.
    std::map<size_t, float> open_spans;
  };

  const char* source_key() const { return keys().has("joints") ? "joints" : "angle"; }

  AngleDefinition angle_at_joints(const Skeleton& skeleton) const {
    AngleDefinition angle;
    for (size_t i = 0; i < names_.size(); ++i) {
      const auto joint = BodyPoint::find(skeleton, names_[i]);
      if (!joint)
        keys().reject("joints", "the skeleton ", skeleton.name, " has no joint ", printable(names_[i]));
      angle.points[i] = *joint;
    }
    return angle;
  }

  /// With several angles, all those that are seen must bend, which tells a squat from a step.
  std::optional<float> widest_angle(const Pose& pose, Exercise& exercise) const {
    std::optional<float> widest;
    for (size_t i = 0; i < angles_.size(); ++i) {
      if (const auto degrees = measure(angles_[i], pose, exercise.open_spans[i]))
        widest = std::max(*degrees, widest.value_or(0));
    }
    return widest;
  }

  std::optional<float> measure(const AngleDefinition& angle, const Pose& pose, float& open_span) const {
    const std::optional<float> flat = angle.in_picture(pose);
    if (space_ == Space::Picture || (space_ == Space::Auto && pose.world.empty())) return flat;
    const std::optional<float> solid = angle.in_world(pose);
    if (space_ == Space::World || angle.kind != AngleDefinition::Kind::Joint || !solid || !flat) return solid;

    // Depth is a model's weakest guess. A limb that really bends towards the camera looks shorter, so one
    // that looks neither bent nor shorter is taken to be no further closed than `above`.
    const Point from = angle.points[0].in(pose).value();
    const Point to = angle.points[2].in(pose).value();
    const float span = std::hypot(to.x - from.x, to.y - from.y);
    if (*solid > above_) open_span = span;
    const auto chord = [](float degrees) { return std::sin(degrees * std::numbers::pi_v<float> / 360); };
    const bool looks_shorter = span < open_span * (1 + chord(below_) / chord(above_)) / 2;
    return *solid<below_&& * flat> above_ && !looks_shorter ? above_ : *solid;
  }

  static bool is_believable(std::optional<float> angle, Time now, Exercise& exercise) {
    const Time step = now - std::exchange(exercise.last_seen, now);
    if (!angle) return false;
    const float change = std::abs(*angle - std::exchange(exercise.last_angle, angle).value_or(*angle));
    return change <= std::max(kLeapDegrees, kLeapDegreesASecond * seconds(step));
  }

  bool is_stepping(const Exercise& exercise, Moment now) const {
    return ignores_steps_ && exercise.travel.speed(now.time) > kWalkingSpeed * exercise.size;
  }

  bool is_due(float angle, float lowest) const {
    return when_ == When::Below || angle > above_ || (when_ == When::Bottom && angle > lowest + kTurn);
  }

  std::vector<std::string> names_;
  float below_;
  float above_;
  Space space_;
  When when_;
  bool ignores_steps_;
  std::vector<AngleDefinition> angles_;
  BothSides hips_, ankles_;
  std::map<int, Exercise> exercises_;
  int total_ = 0;
};

}  // namespace

std::unique_ptr<Rule> make_repetition_rule(const RuleKeys& keys) {
  keys.allow({"angle", "joints", "below", "above", "space", "when", "walking"});
  return std::make_unique<RepetitionRule>(keys);
}

}  // namespace sinew
