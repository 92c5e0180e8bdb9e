#pragma once

// Coordinates are continuous: (0, 0) is the top-left corner of the first pixel, (0.5, 0.5) its centre.
// "Stored" ones are pixels of the buffer. "Upright" ones belong to the picture as it is meant to be seen:
// cropped, turned the right way up, and with square pixels.

namespace sinew {

struct Point {
  float x = 0;
  float y = 0;
};

inline Point blend(Point from, Point to, float share) {
  return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

struct Rect {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;
  bool operator==(const Rect&) const = default;
};

/// (x, y) becomes (xx * x + xy * y + x0, yx * x + yy * y + y0).
struct Affine {
  float xx = 1, xy = 0, x0 = 0;
  float yx = 0, yy = 1, y0 = 0;

  static Affine scale(float x, float y) { return {x, 0, 0, 0, y, 0}; }
  static Affine shift(float x, float y) { return {1, 0, x, 0, 1, y}; }
  /// Clockwise as seen, since y points down.
  static Affine rotation(float radians);

  Point operator()(Point p) const { return {xx * p.x + xy * p.y + x0, yx * p.x + yy * p.y + y0}; }
  /// The box round the mapped corners.
  Rect operator()(const Rect& rect) const;
  /// `first`, then this.
  Affine operator*(const Affine& first) const;
  /// Not finite if the map has no inverse.
  Affine inverse() const;
  bool is_finite() const;
};

/// What must be done to the stored picture to show it upright, in GstVideoOrientationMethod's order.
enum class Orientation {
  Identity,
  RotateRight,
  Rotate180,
  RotateLeft,
  FlipHorizontal,
  FlipVertical,
  Transpose,
  AntiTranspose
};

/// The value of GStreamer's `image-orientation` tag, such as `rotate-90`.
const char* orientation_tag(Orientation orientation);

struct FrameGeometry {
  Size stored;
  /// The part of the buffer that is picture.
  Rect visible;
  /// A stored pixel's width over its height.
  float pixel_aspect = 1;
  Orientation orientation = Orientation::Identity;
  /// Even after `orientation` the picture is a mirror image, so upright coordinates undo that too.
  bool mirrored = false;

  static FrameGeometry whole(Size size);

  /// Its origin is (0, 0).
  Rect upright_bounds() const;
  Affine upright_to_stored() const;
  bool operator==(const FrameGeometry&) const = default;
};

enum class Fit { Letterbox, Stretch, Crop };
/// Where a letterboxed picture sits in the tensor.
enum class Placement { Centre, TopLeft };

/// The map from a tensor's pixels to the coordinates of `area` that fits the area into the tensor.
Affine fit_area(Size tensor, const Rect& area, Fit fit, Placement placement = Placement::Centre);

}  // namespace sinew
