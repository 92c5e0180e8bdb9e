#pragma once

#include <cstdint>
#include <vector>

#include "core/image/image.h"
#include "core/model/tensor.h"

namespace sinew {

struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
  uint8_t alpha = 255;
};

/// A line with round ends, in stored pixels. With equal ends it is a disc.
struct Stroke {
  Point from;
  Point to;
  float radius = 1;
  Color color;
};

/// A soft-edged shape, sampled bilinearly, with nothing outside its grid.
struct Mask {
  /// uint8 [H, W] on the host, where 255 is fully inside.
  Tensor coverage;
  /// From the grid's coordinates to the frame's.
  Affine to_frame;
};

struct Tint {
  Mask mask;
  Color color;
};

/// Painted in order, tints first. Every number in it is finite.
struct DrawList {
  std::vector<Tint> tints;
  std::vector<Stroke> strokes;

  bool empty() const { return tints.empty() && strokes.empty(); }
};

/// Paints anti-aliased, in the image's own format, and leaves row padding untouched. Not for Bayer.
void paint(const DrawList& list, const Image& image);

}  // namespace sinew
