#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/tensor.h"
#include "core/image/image.h"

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
  /// If this is positive, the ink is not the colour but the frame itself, blurred until nothing smaller than
  /// about this many pixels is left. The colour's alpha still counts.
  float blur = 0;
};

/// Painted in order, tints first. Every number in it is finite.
struct DrawList {
  std::vector<Tint> tints;
  std::vector<Stroke> strokes;

  bool empty() const { return tints.empty() && strokes.empty(); }
};

/// The part of a stroke that can show in a frame, with numbers of a modest size. Empty if there is none, or
/// if a number is not finite.
std::optional<Stroke> clipped(Stroke stroke, Size frame);

/// Paints anti-aliased, in the image's own format, and leaves row padding untouched. Not for Bayer.
///
/// Each shape moves each sample by round((ink - sample) * coverage * alpha / 255), where the ink is
/// `rgb_to_samples` of its colour, or opaque for an alpha sample. Coverage is taken where the sample is
/// sited:
/// - of a stroke, clamp(0.5 + (radius - distance to the segment) / spacing, 0, 1),
///   where spacing is the mean of the component's subsampling across and down
///   (1 for luma, 1.5 for 4:2:2 chroma, 2 for 4:2:0);
/// - of a tint, its mask / 255, sampled as Converter does with Filter::Bilinear and Border::Fill.
///
/// The ink of a blurring tint is defined in core/image/blur.h, from the frame as it was before any painting.
void paint(const DrawList& list, const Image& image);

}  // namespace sinew
