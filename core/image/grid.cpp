#include "core/image/grid.h"

#include <bit>
#include <cmath>

#include "core/base/error.h"

namespace sinew {
namespace {

static_assert(std::endian::native == std::endian::little, "cells are loaded as little-endian words");

Interval whole_pixels(double start, double length, int limit) {
  const double begin = std::max(std::floor(start), 0.0);
  const double end = std::min(std::ceil(start + length), static_cast<double>(limit));
  if (!(length > 0 && begin < end)) return {};
  return {static_cast<int>(begin), static_cast<int>(end)};
}

/// Those of `points` for which `start + step * point` lies in `range`.
Interval narrowed(Interval points, double start, double step, Interval range) {
  if (points.empty()) return {};
  if (step == 0) return start >= range.begin && start < range.end ? points : Interval{};
  const double at_begin = (range.begin - start) / step;
  const double at_end = (range.end - start) / step;
  const auto among_points = [&](double point) {
    return static_cast<int>(std::clamp<double>(point, points.begin, points.end));
  };
  if (step > 0) return {among_points(std::ceil(at_begin)), among_points(std::ceil(at_end))};
  return {among_points(std::floor(at_end) + 1), among_points(std::floor(at_begin) + 1)};
}

Axis subsampled_axis(Interval pixels, int shift, bool cosited) {
  const int spacing = 1 << shift;
  return {cosited ? 0.5f : 0.5f * static_cast<float>(spacing), spacing, pixels.begin >> shift,
          (pixels.end - 1) >> shift};
}

/// Every second pixel, from pixel `phase`.
Axis bayer_axis(Interval pixels, int phase) {
  if (pixels.size() < 2) fail("a Bayer picture must be at least 2 pixels wide and high");
  return {static_cast<float>(phase) + 0.5f, 2, (pixels.begin + 1 - phase) / 2, (pixels.end - 1 - phase) / 2};
}

/// The channels of the top-left 2x2 pixels, row by row.
std::array<int, 4> bayer_channels(BayerPattern pattern) {
  constexpr std::array<std::array<int, 4>, 4> kChannels{{{2, 1, kExtraChannel, 0},
                                                         {1, 2, 0, kExtraChannel},
                                                         {1, 0, 2, kExtraChannel},
                                                         {0, 1, kExtraChannel, 2}}};
  return kChannels.at(static_cast<size_t>(pattern));
}

void add_field(Grid& grid, int channel, int shift) {
  const int end_byte = (shift + std::popcount(grid.sample_mask) + 7) / 8;
  if (grid.cell_bytes > kLargestCell || end_byte > grid.cell_bytes) {
    fail("pixel formats with samples ", grid.cell_bytes,
         " bytes apart are not supported; convert the video first");
  }
  grid.fields[grid.field_count++] = {channel, shift};
  grid.row_bytes = std::max(grid.row_bytes, grid.x.last * grid.cell_bytes + end_byte);
}

bool share_cells(const Component& a, const Component& b) {
  return a.plane == b.plane && a.step == b.step && a.shift_x == b.shift_x && a.shift_y == b.shift_y;
}

}  // namespace

PixelBox pixels_under(const Rect& visible, Size frame) {
  return {whole_pixels(visible.x, visible.width, frame.width),
          whole_pixels(visible.y, visible.height, frame.height)};
}

Line Line::along_row(const Affine& map, int row, int count) {
  const double y = row + 0.5;
  return {0.5 * map.xx + y * map.xy + map.x0, 0.5 * map.yx + y * map.yy + map.y0, map.xx, map.yx, count};
}

Interval Line::inside(const PixelBox& box) const {
  return narrowed(narrowed({0, count}, x, step_x, box.x), y, step_y, box.y);
}

Grids::Grids(const Image& image, const PixelBox& box, Alpha alpha) {
  if (image.format.model == ColorModel::Bayer) {
    add_bayer_sites(image, box);
    return;
  }
  add_components(image, box);
  if (alpha == Alpha::Include && image.format.alpha_offset >= 0) {
    add_field(grids_[0], kExtraChannel, 8 * image.format.alpha_offset);
  }
}

void Grids::add_components(const Image& image, const PixelBox& box) {
  const PixelFormat& format = image.format;
  const int channels = format.model == ColorModel::Gray ? 1 : 3;
  for (int channel = 0; channel < channels; ++channel) {
    const Component& component = format.components[channel];
    if (channel == 0 || !share_cells(component, format.components[channel - 1])) {
      const Plane& plane = image.planes.at(component.plane);
      grids_[count_++] = {.data = plane.data,
                          .stride = plane.stride,
                          .cell_bytes = component.step,
                          .x = subsampled_axis(box.x, component.shift_x, image.colorimetry.chroma_cosited_x),
                          .y = subsampled_axis(box.y, component.shift_y, image.colorimetry.chroma_cosited_y),
                          .sample_mask = (1u << format.bits) - 1};
    }
    add_field(grids_[count_ - 1], channel, 8 * component.offset + format.bit_shift);
  }
}

void Grids::add_bayer_sites(const Image& image, const PixelBox& box) {
  if (image.format.bits != 8) fail("only 8-bit Bayer video is supported, not ", image.format.bits, "-bit");
  const Plane& plane = image.planes[0];
  for (const int channel : bayer_channels(image.format.bayer)) {
    const int column = count_ % 2;
    const int row = count_ / 2;
    grids_[count_] = {.data = plane.data + row * plane.stride,
                      .stride = 2 * plane.stride,
                      .cell_bytes = 2,
                      .x = bayer_axis(box.x, column),
                      .y = bayer_axis(box.y, row)};
    add_field(grids_[count_++], channel, 8 * column);
  }
}

}  // namespace sinew
