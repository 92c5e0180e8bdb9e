#pragma once

#include <optional>

#include "core/pose/candidates.h"
#include "core/pose/motion.h"

namespace sinew {

/// How a candidate compares with what a track has looked like.
enum class Likeness { Unknown, Alike, Doubtful, Unlike, Stranger };

Likeness likeness_of(std::optional<float> difference);

/// What it takes to know one person again: their appearance, and where they were last recognised.
class Identity {
 public:
  /// Where someone was last known to be themselves. What a track shows later may be a passer-by.
  struct Anchor {
    Pose pose;
    Rect trunk;
    std::optional<Region> next;
    /// A second. It is slower than the track's own, which a passer-by disturbs.
    Point velocity;
    Time time{0};

    /// How far they should have come by then.
    Point travel(Time now) const;
  };

  /// Takes in the candidate that continues the track, once `motion` has.
  void update(const Candidate& person, const Motion& motion);
  /// Someone else is in front of them or behind them.
  void note_cover(Time time) { covered_at_ = confusable_at_ = time; }
  /// Something else may put another person in their place, such as a neighbour or a jolt of the picture.
  void note_risk(Time time) { confusable_at_ = time; }
  void relight(float gain) { appearance_.relight(gain); }

  /// Whether they have been seen clearly for long enough to be told from others.
  bool is_known() const;
  /// As Appearance::difference, and empty until they are known.
  std::optional<float> difference(const Candidate& person) const;
  /// Whether the candidate shows too little of them to be known again. Many people have like shirts.
  bool is_partly_shown_by(const Candidate& person) const;
  bool was_covered(Time now) const;
  bool is_confusable(Time now) const;
  /// Whether what continues the track has stopped looking like them.
  bool is_in_doubt() const { return unlike_since_.has_value(); }
  /// Whether they stood still when they were last recognised.
  bool is_still() const;
  const Anchor& anchor() const { return anchor_; }

 private:
  void learn(const Candidate& person, Likeness likeness, Time time);

  Appearance appearance_;
  int views_ = 0;
  Anchor anchor_;
  Time updated_at_{0};
  std::optional<Time> unlike_since_;
  std::optional<Time> covered_at_;
  std::optional<Time> confusable_at_;
};

}  // namespace sinew
