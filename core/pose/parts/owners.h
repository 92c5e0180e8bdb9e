#pragma once

// Whose each hand and face is.

#include <functional>
#include <span>
#include <vector>

#include "core/pose/parts/part_track.h"

namespace sinew {

/// Someone whom the body model sees.
struct PartOwner {
  int id = 0;
  Rect box;
  /// As `is_close` has it.
  bool is_close = false;
};

/// A crop may show a neighbour's part, and two crops the same one. This loses the tracks whose landmarks are
/// not at their own body's joint, and all but the best claim to each part.
void drop_false_claims(std::vector<PartTrack>& tracks, PartKind kind);

/// Gives each close-up that has no body to the person whom it fits, if there is one. The rest are grouped
/// into people of their own. `new_id` gives such a person's id, or zero if there is no room for them.
void assign_close_ups(std::vector<PartTrack>& tracks, std::span<const PartOwner> people,
                      const std::function<int()>& new_id);

/// Whether a part that is seen is where its own seed says.
bool is_at_its_seed(const PartTrack& track);

}  // namespace sinew
