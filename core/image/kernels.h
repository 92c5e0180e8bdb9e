#pragma once

// The SIMD loops behind Converter and paint. Each runs the best version for this CPU.

#include <array>

#include "core/image/color.h"
#include "core/image/convert.h"
#include "core/image/figures.h"
#include "core/image/grid.h"

namespace sinew::image_kernels {

/// Kernels work in whole vectors, so their buffers (never frames) need room for this many more pixels.
inline constexpr int kPadding = 8;

/// A line of samples for each channel.
using Channels = std::array<float*, 4>;

/// Whether the samplers can read the grid: they load 4 bytes at a time, at 32-bit offsets.
bool can_sample(const Grid& grid);
void sample_nearest(const Grid& grid, const Line& line, const Channels& out);
/// It prefetches for the line that lies `to_next_line` further on, since scaling down skips rows
/// unforeseeably.
void sample_bilinear(const Grid& grid, const Line& line, Point to_next_line, const Channels& out);
/// `sums` is scratch that holds finite numbers, two for each byte in a row of the grid.
void sample_area(const Grid& grid, const Line& line, Point footprint, float* sums, const Channels& out);

/// The entries of a table of `tone_map`, evenly spread over the levels.
inline constexpr int kToneSteps = 4096;

/// How samples become a tensor's numbers.
struct Finish {
  ColorTransform to_rgb;
  bool two_greens = false;
  /// Null for SDR.
  const float* tones = nullptr;
  int channels = 3;
  Sampling sampling;
};

/// Writes `count` pixels, with their channels interleaved.
void finish_pixels(const Finish& finish, const Channels& samples, int count, float* out);
/// Converts to any type of Converter's but float32.
void narrow(const float* numbers, int count, DType dtype, std::byte* out);

/// The stroke must have been clipped.
void blend_stroke(const Grid& grid, const Stroke& stroke, const Ink& ink);
/// Blends some cells of a row, each by its coverage from 0 to 255.
void blend_row(const Grid& grid, int row, Interval cells, const float* coverage, const Ink& ink);

/// An ink that differs from cell to cell: the weighted sum of three rows of samples.
struct RowInk {
  /// For each, the samples of the grid's first field from cell 0 on, then those of the next field.
  std::array<const float*, 3> rows;
  int field_stride;
  std::array<float, 3> weights;
  float opacity;
};
void blend_row(const Grid& grid, int row, Interval cells, const float* coverage, const RowInk& ink);

}  // namespace sinew::image_kernels
