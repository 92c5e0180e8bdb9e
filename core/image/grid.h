#pragma once

// Every pixel format, seen as a few rectangular grids of cells. Sampling and painting know only these.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/image/image.h"

namespace sinew {

/// The whole numbers from `begin` up to, but without, `end`.
struct Interval {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
  bool empty() const { return end <= begin; }
};

struct PixelBox {
  Interval x;
  Interval y;

  bool empty() const { return x.empty() || y.empty(); }
};

/// The whole pixels of a frame that `visible` touches.
PixelBox pixels_under(const Rect& visible, Size frame);

/// Evenly spaced points in stored coordinates.
struct Line {
  double x = 0;
  double y = 0;
  double step_x = 0;
  double step_y = 0;
  int count = 0;

  /// The centres of the first `count` pixels of a row, mapped.
  static Line along_row(const Affine& map, int row, int count);

  Line part(Interval points) const {
    return {x + step_x * points.begin, y + step_y * points.begin, step_x, step_y, points.size()};
  }
  /// The points that lie in the box, which includes its top and left edges only.
  Interval inside(const PixelBox& box) const;
};

/// One direction of a grid.
struct Axis {
  /// Cell k stands for the stored coordinate `centre + k * spacing`.
  float centre = 0.5f;
  int spacing = 1;
  /// The cells that may be used.
  int first = 0;
  int last = 0;

  double position(int cell) const { return centre + static_cast<double>(cell) * spacing; }
  double cell_at(double position) const { return (position - centre) / spacing; }
  /// The width in cells over which Filter::Area averages, for a footprint in pixels.
  float box_width(float footprint) const { return std::max(1.0f, footprint / static_cast<float>(spacing)); }
};

/// One sample in a cell.
struct Field {
  /// 0 to 2 for the colour components, or kExtraChannel.
  int channel = 0;
  /// Its lowest bit, when the cell is read as a little-endian number.
  int shift = 0;
};

/// Alpha, or the second green of a Bayer mosaic.
inline constexpr int kExtraChannel = 3;

inline constexpr int kLargestCell = 4;

/// Cells of 1 to kLargestCell bytes: a luma sample, a pair of chroma samples, an RGB pixel.
struct Grid {
  uint8_t* data = nullptr;
  int stride = 0;
  int cell_bytes = 1;
  /// From the start of a row to the end of the last field that may be used.
  int row_bytes = 0;
  Axis x;
  Axis y;
  uint32_t sample_mask = 0xff;
  std::array<Field, 4> fields;
  int field_count = 0;

  uint8_t* row(int index) const { return data + static_cast<ptrdiff_t>(index) * stride; }
};

enum class Alpha { Ignore, Include };

/// The grids of the part of an image that lies in a box, which must not be empty. A Bayer mosaic has one
/// for each of its four sites.
class Grids {
 public:
  Grids(const Image& image, const PixelBox& box, Alpha alpha = Alpha::Ignore);

  const Grid* begin() const { return grids_.data(); }
  const Grid* end() const { return grids_.data() + count_; }

 private:
  void add_components(const Image& image, const PixelBox& box);
  void add_bayer_sites(const Image& image, const PixelBox& box);

  std::array<Grid, 4> grids_;
  int count_ = 0;
};

}  // namespace sinew
