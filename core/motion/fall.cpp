// A fall is a sudden drop of the shoulders, after which the person lies low and stays there. Sitting down
// leaves the trunk upright, bending leaves the hips high, and lying down lacks the speed.

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/motion/both_sides.h"
#include "core/motion/rule.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

// An adult's stature is this many times the trunk, or the way from the shoulders over the hips to the ankles.
constexpr float kTrunksInStature = 3.1f;
constexpr float kBodiesInStature = 1.28f;

// The lengths below are in statures.
/// The shoulders must drop this far, at this many statures a second, which is about a metre.
constexpr float kDrop = 0.35f;
constexpr float kDropSpeed = 0.55f;
/// Someone lies low if their hips have sunk this far, and are at most this far above their ankles.
constexpr float kHipDrop = 0.12f;
constexpr float kHipHeight = 0.2f;
/// Shoulders this far above the floor are as low as those of someone who sits on it.
constexpr float kLowShoulders = 0.35f;

/// How far the shoulders are above the hips, in trunks: when upright at least, and when lying at most.
constexpr float kUprightRise = 0.75f;
constexpr float kLyingRise = 0.5f;

constexpr Time kHistory = 2s;
/// From the end of the drop until the person must be down.
constexpr Time kLanding = 1500ms;
constexpr Time kFallDelay = 1s;
constexpr Time kRecovery = 500ms;
constexpr Time kLost = 500ms;
/// Models often lose someone who lies on the floor.
constexpr Time kFallenMemory = 10min;

/// The heights of a body's parts in one frame. Like y, they grow downwards.
struct Posture {
  Moment moment;
  float shoulders = 0;
  std::optional<float> hips;
  std::optional<float> ankles;
  /// Zero without hips.
  float trunk = 0;
  float stature = 0;

  bool is_upright() const { return hips && *hips - shoulders > kUprightRise * trunk; }

  // Each of the next three compares with an upright posture before the drop.

  /// Walking towards a high camera lowers the shoulders too, but the feet go with them.
  bool has_collapsed(const Posture& before) const {
    if (hips && !is_upright()) return true;
    const float drop = shoulders - before.shoulders;
    return ankles && before.ankles && drop > kHipDrop * before.stature && *ankles - *before.ankles < drop / 3;
  }
  /// A trunk that points at the camera looks short, so it is compared with its length before the fall.
  bool is_lying(const Posture& before) const {
    return hips && *hips - shoulders < kLyingRise * std::max(trunk, before.trunk) && has_low_hips(before);
  }
  bool is_near_floor(const Posture& before) const {
    const float floor = before.ankles.value_or(before.shoulders + before.stature / kBodiesInStature);
    return floor - shoulders < kLowShoulders * before.stature && (!hips || has_low_hips(before));
  }

  /// Sitting on the floor is not enough.
  bool stands_after(const Posture& down) const {
    return is_upright() &&
           (ankles ? *ankles - *hips > kHipHeight * stature : down.shoulders - shoulders > kDrop * stature);
  }

 private:
  bool has_low_hips(const Posture& before) const {
    return *hips - *before.hips > kHipDrop * before.stature &&
           (!ankles || *ankles - *hips < kHipHeight * before.stature);
  }
};

class FallRule final : public Rule {
 public:
  explicit FallRule(const RuleKeys& keys) : Rule(keys), delay_(keys.duration("delay", kFallDelay)) {}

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
      const std::optional<Posture> posture = posture_of(person);
      if (!watch.has_fallen) {
        if (posture) look_for_drop(watch, *posture);
        if (stays_down(watch, posture, frame.now)) {
          watch.has_fallen = true;
          events.push_back(event("fall", person, frame.now, watch.down->moment));
        }
      } else if (posture && has_risen(watch, *posture)) {
        events.push_back(event("recover", person, frame.now, *watch.risen));
        events.back().duration = watch.risen->time - watch.down->moment.time;
        watch = {};
      }
      if (watch.down) person.remembered_for = std::max(person.remembered_for, delay_ + kFallenMemory);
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
    std::optional<Posture> down;
    bool has_fallen = false;
    std::optional<Moment> risen;
  };

  std::optional<Posture> posture_of(const Person& person) const {
    const auto shoulders = person.is_seen ? shoulders_.middle(person.pose) : std::nullopt;
    if (!shoulders) return {};
    Posture posture{person.last_seen, shoulders->y};
    const auto hips = hips_.middle(person.pose);
    const auto ankles = ankles_.middle(person.pose);
    if (ankles) posture.ankles = ankles->y;
    if (!hips) return posture;
    posture.hips = hips->y;
    posture.trunk = std::hypot(hips->x - shoulders->x, hips->y - shoulders->y);
    // Bent legs and a trunk that is seen from above each look short, so the larger estimate counts.
    const float legs = ankles ? std::hypot(ankles->x - hips->x, ankles->y - hips->y) : 0;
    posture.stature = std::max(kTrunksInStature * posture.trunk, kBodiesInStature * (posture.trunk + legs));
    return posture;
  }

  static void look_for_drop(Watch& watch, const Posture& posture) {
    const Time now = posture.moment.time;
    while (!watch.history.empty() && now - watch.history.front().moment.time > kHistory)
      watch.history.pop_front();
    watch.history.push_back(posture);
    if (watch.drop && !watch.down && now - watch.drop->end > kLanding) watch.drop.reset();
    const Posture* before = start_of_drop(watch.history, posture);
    const auto has_collapsed = [&](const Posture& later) {
      return later.moment.time > before->moment.time && later.has_collapsed(*before);
    };
    if (before && std::ranges::any_of(watch.history, has_collapsed))
      watch.drop = {watch.drop ? watch.drop->before : *before, now};
  }

  /// Someone who was last seen near the floor is taken to be there still. Someone who is seen must be lying.
  bool stays_down(Watch& watch, const std::optional<Posture>& posture, Moment now) const {
    if (!watch.drop) return false;
    const Posture& before = watch.drop->before;
    const bool is_lying = posture && posture->is_lying(before);
    if (posture && !is_lying && !posture->is_near_floor(before)) {
      watch.down.reset();
    } else if (posture && !watch.down) {
      watch.down = posture;
    }
    if (!watch.down) return false;
    const Posture& last = watch.history.back();
    const bool is_lost = now.time - last.moment.time >= kLost;
    if (!is_lying && !is_lost && now.time - watch.drop->end > kLanding + delay_) watch.down.reset();
    return watch.down && now.time - watch.down->moment.time >= delay_ && (is_lying || is_lost);
  }

  /// The highest upright posture before a sudden drop that ends now, or null if there was no such drop.
  static const Posture* start_of_drop(const std::deque<Posture>& history, const Posture& now) {
    // Models tend to lose someone in mid-fall, who may then have landed at any time before they are seen
    // again.
    const Time gap = history.size() > 1 ? now.moment.time - history[history.size() - 2].moment.time : 0s;
    const Time landing = now.moment.time - (gap > kLost ? gap / 2 : 0s);
    const Posture* upright = nullptr;
    for (const Posture& earlier : history) {
      if (earlier.is_upright() && (!upright || earlier.shoulders < upright->shoulders)) upright = &earlier;
      if (!upright) continue;
      const float drop = (now.shoulders - earlier.shoulders) / upright->stature;
      if (drop > kDrop && drop > kDropSpeed * seconds(landing - earlier.moment.time)) return upright;
    }
    return nullptr;
  }

  static bool has_risen(Watch& watch, const Posture& posture) {
    if (!posture.stands_after(*watch.down)) {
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
