#pragma once

#include "backends/cpu/simd/vector-inl.h"

// The transforms of Winograd's minimal filtering, at the points 0, 1, -1 and, for tiles of six, 2 and -2.
// layers/winograd.cpp has the weights' transform. Lanes are channels.

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

HWY_INLINE void transform_input_line(const Vector (&d)[4], Vector (&out)[4]) {
  out[0] = d[0] - d[2];
  out[1] = d[1] + d[2];
  out[2] = d[2] - d[1];
  out[3] = d[1] - d[3];
}

HWY_INLINE void transform_input_line(const Vector (&d)[6], Vector (&out)[6]) {
  const Vector two = splat(2), four = splat(4);
  const Vector even = d[4] - d[2], odd = d[3] - d[1];
  const Vector even_at_one = hn::NegMulAdd(four, d[2], d[4]), odd_at_one = hn::NegMulAdd(four, d[1], d[3]);
  out[0] = hn::MulAdd(four, d[0] - d[2], even);
  out[1] = even_at_one + odd_at_one;
  out[2] = even_at_one - odd_at_one;
  out[3] = hn::MulAdd(two, odd, even);
  out[4] = hn::NegMulAdd(two, odd, even);
  out[5] = hn::NegMulAdd(four, odd, d[5] - d[3]);
}

HWY_INLINE void transform_output_line(const Vector (&m)[4], Vector (&out)[2]) {
  out[0] = m[0] + m[1] + m[2];
  out[1] = m[1] - m[2] - m[3];
}

HWY_INLINE void transform_output_line(const Vector (&m)[6], Vector (&out)[4]) {
  const Vector even_at_one = m[1] + m[2], odd_at_one = m[1] - m[2];
  const Vector even_at_two = m[3] + m[4], odd_at_two = m[3] - m[4];
  out[0] = m[0] + even_at_one + even_at_two;
  out[1] = hn::MulAdd(splat(2), odd_at_two, odd_at_one);
  out[2] = hn::MulAdd(splat(4), even_at_two, even_at_one);
  out[3] = hn::MulAdd(splat(8), odd_at_two, odd_at_one + m[5]);
}

template <int kSide>
void transform_input(const InputTile& tile, float* planes, size_t plane_stride) {
  const float* pixels[kSide * kSide];
  for (int x = 0; x < kSide; ++x) {
    const int column = tile.left + x;
    const bool is_inside = column >= 0 && column < tile.image_width;
    SINEW_UNROLL
    for (int y = 0; y < kSide; ++y) {
      pixels[y * kSide + x] =
          is_inside && tile.rows[y] ? tile.rows[y] + column * tile.pixel_stride : tile.padding;
    }
  }
  const int channels = tile.channels;
  for (int c = 0; c < channels; c += kLanes) {
    Vector columns[kSide][kSide], line[kSide];
    for (int x = 0; x < kSide; ++x) {
      SINEW_UNROLL
      for (int y = 0; y < kSide; ++y) line[y] = load(pixels[y * kSide + x] + c);
      transform_input_line(line, columns[x]);
    }
    float* out = planes + c;
    for (int y = 0; y < kSide; ++y) {
      Vector row[kSide];
      SINEW_UNROLL
      for (int x = 0; x < kSide; ++x) line[x] = columns[x][y];
      transform_input_line(line, row);
      SINEW_UNROLL
      for (int x = 0; x < kSide; ++x, out += plane_stride) store(row[x], out);
    }
  }
}

/// Calls `deliver(sums, y, x)` for one vector of channels.
template <int kSide, typename Deliver>
HWY_INLINE void transform_output_vector(const float* in, size_t plane_stride, int width, Deliver deliver) {
  constexpr int kOutputs = kSide - 2;
  Vector rows[kSide][kOutputs], line[kSide];
  for (int y = 0; y < kSide; ++y) {
    SINEW_UNROLL
    for (int x = 0; x < kSide; ++x, in += plane_stride) line[x] = load(in);
    transform_output_line(line, rows[y]);
  }
  for (int x = 0; x < width; ++x) {
    Vector column[kOutputs];
    SINEW_UNROLL
    for (int y = 0; y < kSide; ++y) line[y] = rows[y][x];
    transform_output_line(line, column);
    SINEW_UNROLL
    for (int y = 0; y < kOutputs; ++y) deliver(column[y], y, x);
  }
}

template <int kSide>
void transform_output(const float* planes, size_t plane_stride, int channels, int height, int width,
                      size_t image_width, const Destination& destination) {
  const Destination to = destination;
  const size_t row_stride = image_width * to.stride;
  int c = 0;
  for (; height == kSide - 2 && !to.residual && c + kLanes <= channels; c += kLanes) {
    transform_output_vector<kSide>(
        planes + c, plane_stride, width, [&](Vector sums, int y, int x) SINEW_INLINE_LAMBDA {
          store(clamp(sums, to.bounds), to.out + y * row_stride + x * to.stride + c);
        });
  }
  for (; c < channels; c += kLanes) {
    transform_output_vector<kSide>(planes + c, plane_stride, width,
                                   [&](Vector sums, int y, int x) SINEW_INLINE_LAMBDA {
                                     if (y < height) deliver(sums, to, y * image_width + x, c, channels - c);
                                   });
  }
}

template <int kSide>
constexpr WinogradKernels kWinograd{transform_input<kSide>, transform_output<kSide>};

}  // namespace
}  // namespace sinew::cpu
SINEW_SIMD_END
