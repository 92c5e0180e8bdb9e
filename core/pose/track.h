#pragma once

#include <optional>

#include "core/pose/identity.h"
#include "core/pose/motion.h"
#include "core/pose/sides.h"

namespace sinew {

/// One person, from result to result.
struct Track {
  /// What the crops that follow them call them. Unlike the id, they have it from the start.
  int key = 0;
  /// Zero until there is evidence enough to show them.
  int id = 0;
  /// In the newest result. A track that is not is remembered for a while, in case its person comes back.
  bool present = false;
  /// The results in a row that had them.
  int streak = 0;
  /// Since when they would have had an id, were it not that they may be someone who is remembered.
  std::optional<Time> waiting_since;
  /// When they got their id, they looked unlike everyone who was remembered.
  bool is_stranger = false;
  Motion motion;
  Identity identity;
  Sides sides;
  std::optional<Mask> mask;
  std::optional<Region> next;

  /// When a detector last agreed, how often it has, and how many whole searches have missed them since.
  Time confirmed_at{0};
  int confirmations = 0;
  int missed_searches = 0;
  /// The detector has missed them for so long that only its word brings them back.
  bool is_disproved = false;
  /// What the detector last gave them, or zero.
  float detector_score = 0;
  /// When the pose model itself was last sure of them, and when it last gave them `min-score`.
  Time sure_at{0};
  Time strong_at{0};

  bool shown() const { return present && id != 0; }
  bool in_doubt() const { return confirmations == 0 || (missed_searches > 0 && sure_at < motion.time()); }
  /// Whether the newest result showed them, and not someone who may have stepped in front.
  bool is_recognised() const { return present && identity.anchor().time == motion.time(); }
  /// Out of sight behind someone. Their place is watched, and kept for them.
  bool is_hidden(Time now) const {
    return !present && id != 0 && !is_disproved && identity.is_known() && identity.was_covered(now);
  }
};

}  // namespace sinew
