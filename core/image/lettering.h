#pragma once

// Text as strokes, so that whatever can paint a skeleton can write too, in any format and memory.

#include <string_view>
#include <vector>

#include "core/image/geometry.h"

namespace sinew {

/// One line of capitals whose height is 1, with its top left corner at the origin.
struct Lettering {
  struct Segment {
    Point from;
    Point to;
  };

  /// The text is UTF-8. Accents are dropped, and what has no Latin spelling becomes a question mark.
  explicit Lettering(std::string_view text);

  /// The radius of a pen that suits it.
  static constexpr float kPen = 0.085f;

  std::vector<Segment> segments;
  float width = 0;
};

}  // namespace sinew
