#pragma once

#include <optional>
#include <vector>

#include "core/pose/pose.h"

namespace sinew {

/// What lies behind a frame's poses, for those who can wait for later frames and smooth better.
struct Measurements {
  /// The part of the buffer that is picture.
  Rect picture;
  /// Changes at each cut.
  int scene = 0;
  /// The people as the model found them, under the ids of their tracks. Empty if the frame was not inferred.
  std::vector<Pose> poses;
  /// The ids of those who look unlike everyone who had been lost when they appeared.
  std::vector<int> strangers;
  /// What the model took to make the picture upright. Empty once the frame has been turned or flipped.
  std::optional<Orientation> orientation;
};

}  // namespace sinew
