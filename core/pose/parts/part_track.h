#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>

#include "core/pose/motion.h"
#include "core/pose/parts/seeds.h"

namespace sinew {

/// One hand or face, or the place where a body says that one should be. It is in upright pixels.
struct PartTrack {
  struct TimedCrop {
    Time time;
    Region crop;
  };
  struct TimedAnchor {
    Time time;
    Point anchor;
  };

  /// What its crops call it.
  int key = 0;
  PartName name = PartName::Face;
  /// The id of its person. Zero for what a finder has only just proposed, which is not shown.
  int owner = 0;
  /// It follows its own landmarks, whatever its person's joints say, and is shown even without a body.
  bool is_close_up = false;
  /// It was proposed by a finder, and is followed but not yet given an owner.
  bool is_in_doubt = false;

  /// From the newest frame's body, and the anchors of the frames before, oldest first.
  std::optional<Seed> seed;
  std::deque<TimedAnchor> anchors;
  /// The newest word of a refiner or a finder, and the crop that the newest landmarks ask for.
  std::optional<TimedCrop> refined;
  std::optional<TimedCrop> next;
  /// The frames that the refiner and the landmark model last looked at, whatever they found.
  std::optional<Time> refined_at;
  std::optional<Time> measured_at;
  /// The looks in a row that have shown it, and that have not.
  int hits = 0;
  int misses = 0;

  Motion motion;
  std::shared_ptr<const Skeleton> skeleton;
  /// How likely a hand is to be a right one, by its looks alone. A running mean.
  float rightness = 0.5f;

  bool is_seen() const { return next.has_value(); }
  /// How far its anchor has come since that frame, if it is at `anchor` now.
  Point travel_since(Time time, Point anchor) const {
    for (const TimedAnchor& then : anchors) {
      if (then.time >= time) return {anchor.x - then.anchor.x, anchor.y - then.anchor.y};
    }
    return {};
  }
  /// As of the newest frame. A close-up owes nothing to its body's joints.
  Point travel_since(Time time) const {
    return seed && !is_close_up ? travel_since(time, seed->anchor) : Point();
  }

  void lose() {
    next.reset();
    motion = {};
    is_close_up = false;
    hits = 0;
    misses = std::min(misses + 1, 1000);
  }
};

}  // namespace sinew
