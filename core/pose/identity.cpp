#include "core/pose/identity.h"

#include <algorithm>

namespace sinew {
namespace {

using namespace std::chrono_literals;

// Differences of appearance.
constexpr float kAlike = 0.3f;
constexpr float kUnlike = 0.42f;
constexpr float kStranger = 0.6f;

/// The share of an appearance that a returning person must show: all but their forearms.
constexpr float kEnoughShown = 0.95f;

/// Clear views of someone.
constexpr int kViewsToKnow = 3;
constexpr int kMaxViews = 1000;

// Time constants, in seconds.
constexpr float kAppearanceMemory = 1.5f;
constexpr float kVelocityMemory = 0.3f;
constexpr float kTravelFade = 2;

/// How long a cover or another risk of confusion counts after it was last seen.
constexpr Time kCoverLasts = 700ms;
constexpr Time kRiskLasts = 1s;
/// Someone who has looked different for this long, with nobody to confuse them with, has changed their looks.
constexpr Time kChangeOfLooks = 1s;

/// Body sizes a second.
constexpr float kStillSpeed = 0.2f;

}  // namespace

Likeness likeness_of(std::optional<float> difference) {
  if (!difference) return Likeness::Unknown;
  if (*difference < kAlike) return Likeness::Alike;
  if (*difference < kUnlike) return Likeness::Doubtful;
  return *difference < kStranger ? Likeness::Unlike : Likeness::Stranger;
}

Point Identity::Anchor::travel(Time now) const {
  return bounded_travel(velocity, now - time, kTravelFade, 2 * longer_side(pose.box));
}

void Identity::update(const Candidate& person, const Motion& motion) {
  const Time time = motion.time();
  const Likeness likeness = likeness_of(difference(person));
  if (person.is_covered) note_cover(time);
  if (person.is_at_edge) note_risk(time);

  if (likeness < Likeness::Unlike) {
    unlike_since_.reset();
  } else if (!unlike_since_) {
    unlike_since_ = time;
  } else if (time - *unlike_since_ > kChangeOfLooks && !is_confusable(time)) {
    unlike_since_.reset();
    views_ = 0;
  }
  if (person.is_clear() && !person.is_weak && !person.appearance.is_empty()) learn(person, likeness, time);

  // Someone who is moving by themselves is followed whatever they look like, as into a shadow.
  if (!unlike_since_ || !(is_still() || is_confusable(time))) {
    Point velocity = anchor_.velocity;
    if (likeness <= Likeness::Alike || !is_confusable(time)) {
      const float share = -std::expm1(-seconds(time - updated_at_) / kVelocityMemory);
      velocity = {std::lerp(velocity.x, motion.velocity().x, share),
                  std::lerp(velocity.y, motion.velocity().y, share)};
    }
    anchor_ = {motion.pose(), person.trunk, person.next, velocity, time};
  }
  updated_at_ = time;
}

void Identity::learn(const Candidate& person, Likeness likeness, Time time) {
  const bool is_theirs =
      likeness <= Likeness::Alike || (likeness == Likeness::Doubtful && !is_confusable(time));
  if (is_known() && !is_theirs) return;
  views_ = std::min(views_ + 1, kMaxViews);
  // It is a plain mean at first, so that the first view does not linger. One view after a gap is only one.
  const float share = std::min(seconds(time - updated_at_) / kAppearanceMemory, 0.2f);
  appearance_.learn(person.appearance, std::max(share, 1.0f / static_cast<float>(views_)));
}

bool Identity::is_known() const { return views_ >= kViewsToKnow; }

std::optional<float> Identity::difference(const Candidate& person) const {
  return is_known() ? appearance_.difference(person.appearance) : std::nullopt;
}

bool Identity::is_partly_shown_by(const Candidate& person) const {
  return appearance_.share_shown_by(person.appearance) < kEnoughShown;
}

bool Identity::was_covered(Time now) const { return covered_at_ && now - *covered_at_ <= kCoverLasts; }

bool Identity::is_confusable(Time now) const { return confusable_at_ && now - *confusable_at_ <= kRiskLasts; }

bool Identity::is_still() const {
  return distance(anchor_.velocity, {}) < kStillSpeed * longer_side(anchor_.pose.box);
}

}  // namespace sinew
