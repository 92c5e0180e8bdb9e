#pragma once

// What painting on the CPU and on a device both need to know about strokes and tints.

#include "core/image/draw_list.h"
#include "core/image/grid.h"

namespace sinew {

/// Throws for Bayer.
void check_paintable(const PixelFormat& format);

/// What is painted: a sample for each channel, and an opacity from 0 to 1.
struct Ink {
  std::array<float, 4> samples;
  float opacity;
};
Ink ink_of(Color color, const PixelFormat& format, const Colorimetry& colorimetry);

/// The part of a mask in which interpolation can give more than zero. Throws unless it is uint8 [H, W].
PixelBox covered_part(const Tensor& coverage);

/// A box that slides along a segment, and so passes over every sample that a figure can change.
struct Sweep {
  Point from;
  Point to;
  /// Half the box's width and height.
  Point reach;

  PixelBox pixels(Size frame) const;
  /// The pixels that it passes over in some of the frame's rows.
  Interval columns(Interval rows, Size frame) const;
};

/// The stroke must have been clipped.
Sweep sweep_of(const Stroke& stroke);
/// Empty if the mask shows nowhere.
std::optional<Sweep> sweep_of(const Mask& mask);

/// `paint` changes no sample outside this.
PixelBox painted_part(const DrawList& list, Size frame);

}  // namespace sinew
