#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/motion/angles.h"
#include "core/motion/rule.h"

namespace sinew {
namespace {

/// Someone who moves sideways by more than this share of their size in a second is walking. A stroll is
/// about 0.6, and the sway of a squat or a lunge about 0.15.
constexpr float kWalkingSpeed = 0.35f;
/// The bottom is past once the angle has risen by this many degrees.
constexpr float kTurn = 10;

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
    if (keys.has("joints")) {
      if (keys.has("angle")) keys.reject("joints", "give either this or angle");
      if (names_.size() != 3) keys.reject("joints", "an angle needs three joints, not ", names_.size());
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
      const std::optional<float> angle = person.is_seen ? widest_angle(person.pose) : std::nullopt;
      if (!angle) continue;
      Exercise& exercise = exercises_[person.id];
      if (exercise.is_ready && *angle < (exercise.lowest ? exercise.lowest->angle : below_) &&
          !is_stepping(person, exercise)) {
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
  std::optional<float> widest_angle(const Pose& pose) const {
    const bool in_world = space_ == Space::World || (space_ == Space::Auto && !pose.world.empty());
    std::optional<float> widest;
    for (const AngleDefinition& angle : angles_) {
      if (const auto degrees = in_world ? angle.in_world(pose) : angle.in_picture(pose))
        widest = std::max(*degrees, widest.value_or(0));
    }
    return widest;
  }

  bool is_stepping(const Person& person, const Exercise& exercise) const {
    return ignores_steps_ && std::abs(person.velocity.x) > kWalkingSpeed * exercise.size;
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
  std::map<int, Exercise> exercises_;
  int total_ = 0;
};

}  // namespace

std::unique_ptr<Rule> make_repetition_rule(const RuleKeys& keys) {
  keys.allow({"angle", "joints", "below", "above", "space", "when", "walking"});
  return std::make_unique<RepetitionRule>(keys);
}

}  // namespace sinew
