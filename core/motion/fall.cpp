// A fall is a sudden drop of the shoulders, after which the person lies low and stays there. Sitting down
// leaves the trunk upright, bending leaves the hips high, and lying down lacks the speed.

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/motion/angles.h"
#include "core/motion/rule.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

// Lengths are in statures. An adult's is this many times the distance from the shoulders to the hips.
constexpr float kTrunksInStature = 3.4f;
/// The shoulders must drop this far, at this many statures a second.
constexpr float kDrop = 0.35f;
constexpr float kDropSpeed = 0.7f;
/// Someone lies low if their hips have sunk this far, and are at most this far above their ankles.
constexpr float kHipDrop = 0.12f;
constexpr float kHipHeight = 0.2f;
/// How far the shoulders are above the hips, in trunks: when upright at least, and when lying at most.
constexpr float kUprightRise = 0.75f;
constexpr float kLyingRise = 0.5f;

constexpr Time kHistory = 2s;
/// From the end of the drop until the person must be lying.
constexpr Time kLanding = 1500ms;
constexpr Time kDelay = 1s;
constexpr Time kRecovery = 500ms;
/// Models often lose someone who lies on the floor.
constexpr Time kFallenMemory = 10min;

/// The heights of a body's parts in one frame. Like y, they grow downwards.
struct Posture {
  Moment moment;
  float shoulders = 0;
  float hips = 0;
  std::optional<float> ankles;
  float trunk_length = 0;
  float stature = 0;

  float rise() const { return hips - shoulders; }
  bool is_upright() const { return rise() > kUprightRise * trunk_length; }
  /// A trunk that points at the camera looks short, so it is compared with its length before the fall.
  bool lies_after(const Posture& before) const {
    return rise() < kLyingRise * std::max(trunk_length, before.trunk_length) &&
           hips - before.hips > kHipDrop * before.stature &&
           (!ankles || *ankles - hips < kHipHeight * before.stature);
  }
  /// Sitting on the floor is not enough.
  bool stands_after(const Posture& lying) const {
    return is_upright() &&
           (ankles ? *ankles - hips > kHipHeight * stature : lying.hips - hips > kHipDrop * stature);
  }
};

/// The left and the right of a joint. From the side, only one may be seen.
class BothSides {
 public:
  BothSides() = default;
  BothSides(const Skeleton& skeleton, const std::string& joint)
      : left_(BodyPoint::find(skeleton, "left_" + joint)),
        right_(BodyPoint::find(skeleton, "right_" + joint)) {}

  bool exists() const { return left_ && right_; }

  std::optional<Point> middle(const Pose& pose) const {
    if (!exists()) return {};
    const auto left = left_->in(pose);
    const auto right = right_->in(pose);
    if (!left || !right) return left ? left : right;
    return Point{(left->x + right->x) / 2, (left->y + right->y) / 2};
  }

 private:
  std::optional<BodyPoint> left_;
  std::optional<BodyPoint> right_;
};

class FallRule final : public Rule {
 public:
  explicit FallRule(const RuleKeys& keys) : Rule(keys), delay_(keys.duration("delay", kDelay)) {}

  void bind(const Skeleton& skeleton) override {
    shoulders_ = {skeleton, "shoulder"};
    hips_ = {skeleton, "hip"};
    ankles_ = {skeleton, "ankle"};
    if (!shoulders_.exists() || !hips_.exists())
      keys().reject("type", "a fall needs shoulders and hips, and the skeleton ", skeleton.name, " has none");
  }

  void update(const Snapshot& frame, std::vector<RuleEvent>& events) override {
    for (Person& person : frame.people) {
      Watch& watch = watches_[person.id];
      if (const std::optional<Posture> posture = posture_of(person)) {
        if (!watch.has_fallen) {
          look_for_fall(watch, *posture);
        } else if (has_risen(watch, *posture)) {
          events.push_back(event("recover", person, frame.now, *watch.risen));
          events.back().duration = watch.risen->time - watch.lying->moment.time;
          watch = {};
        }
      }
      // Someone who was last seen lying is taken to be there still.
      if (!watch.has_fallen && watch.lying && frame.now.time - watch.lying->moment.time >= delay_) {
        watch.has_fallen = true;
        events.push_back(event("fall", person, frame.now, watch.lying->moment));
      }
      if (watch.lying) person.remembered_for = std::max(person.remembered_for, delay_ + kFallenMemory);
      if (person.is_gone) watches_.erase(person.id);
    }
  }

  RuleStatus status(std::span<const Person> people) const override {
    RuleStatus status{.name = keys().name(), .type = RuleType::Fall};
    for (const Person& person : people) {
      const auto found = watches_.find(person.id);
      if (found == watches_.end() || !found->second.has_fallen) continue;
      ++status.count;
      if (person.is_seen) status.by_pose[person.track] = 1;
    }
    return status;
  }

 private:
  struct Drop {
    /// The upright posture that it started from.
    Posture before;
    Time end;
  };
  struct Watch {
    std::deque<Posture> history;
    std::optional<Drop> drop;
    /// The first posture on the floor.
    std::optional<Posture> lying;
    bool has_fallen = false;
    std::optional<Moment> risen;
  };

  std::optional<Posture> posture_of(const Person& person) const {
    if (!person.is_seen) return {};
    const auto shoulders = shoulders_.middle(person.pose);
    const auto hips = hips_.middle(person.pose);
    if (!shoulders || !hips) return {};
    const auto ankles = ankles_.middle(person.pose);
    const float trunk = std::hypot(hips->x - shoulders->x, hips->y - shoulders->y);
    return Posture{person.last_seen,
                   shoulders->y,
                   hips->y,
                   ankles ? std::optional(ankles->y) : std::nullopt,
                   trunk,
                   kTrunksInStature * trunk};
  }

  static void look_for_fall(Watch& watch, const Posture& posture) {
    const Time now = posture.moment.time;
    while (!watch.history.empty() && now - watch.history.front().moment.time > kHistory)
      watch.history.pop_front();
    if (watch.drop && !watch.lying && now - watch.drop->end > kLanding) watch.drop.reset();
    if (const Posture* before = start_of_drop(watch.history, posture))
      watch.drop = {watch.drop ? watch.drop->before : *before, now};
    watch.history.push_back(posture);

    if (!watch.drop) return;
    if (!posture.lies_after(watch.drop->before)) {
      watch.lying.reset();
    } else if (!watch.lying) {
      watch.lying = posture;
    }
  }

  /// The highest upright posture before a sudden drop that ends now, or null if there was no such drop.
  static const Posture* start_of_drop(const std::deque<Posture>& history, const Posture& now) {
    const Posture* upright = nullptr;
    for (const Posture& earlier : history) {
      if (earlier.is_upright() && (!upright || earlier.shoulders < upright->shoulders)) upright = &earlier;
      if (!upright) continue;
      const float drop = (now.shoulders - earlier.shoulders) / upright->stature;
      if (drop > kDrop && drop > kDropSpeed * seconds(now.moment.time - earlier.moment.time)) return upright;
    }
    return nullptr;
  }

  static bool has_risen(Watch& watch, const Posture& posture) {
    if (!posture.stands_after(*watch.lying)) {
      watch.risen.reset();
    } else if (!watch.risen) {
      watch.risen = posture.moment;
    }
    return watch.risen && posture.moment.time - watch.risen->time >= kRecovery;
  }

  Time delay_;
  BothSides shoulders_, hips_, ankles_;
  std::map<int, Watch> watches_;
};

}  // namespace

std::unique_ptr<Rule> make_fall_rule(const RuleKeys& keys) {
  keys.allow({"delay"});
  return std::make_unique<FallRule>(keys);
}

}  // namespace sinew
