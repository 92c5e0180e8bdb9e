// The two factors of a convolution of one group, for kernels that stage them in shared memory.
// Constants: with INNER_ACTIVATION, an expression in x, the convolution is separable. A depthwise one then makes
// the first factor on the way. The taps, strides and padding are its own, and its weights follow the panels.

#include "conv.inc"

#ifdef INNER_ACTIVATION
FUNCTION float inner_activation(float x) { return INNER_ACTIVATION; }

FUNCTION real4 filtered(CONTEXT int pixel, int slice) {
  int filters = divide_up(RESULT_SLICES, PANEL_SLICES) * (WEIGHT_ROWS + 1) * PANEL_SLICES + slice;
  int row = pixel / WIDTH;
  float4 sum = LOAD(weights, filters + TAPS_X * TAPS_Y * DEPTH);
  // With every tap loaded ahead, a 5x5 filter would spill.
  NO_UNROLL for (int tap_y = 0; tap_y < TAPS_Y; ++tap_y) {
    real4 line = REAL_ZERO;
    UNROLL_IF_FIXED for (int tap_x = 0; tap_x < TAPS_X; ++tap_x) {
      int start = source_of(PASS row / HEIGHT, row % HEIGHT, pixel % WIDTH, tap_y, tap_x);
      real4 x = LOAD_REAL(source, max(start, 0) + slice);
      real4 w = LOAD_REAL(weights, filters + (tap_y * TAPS_X + tap_x) * DEPTH);
      if (start >= 0) line = line + x * w;
    }
    sum += to_float4(line);
  }
  CHECK_RANGE(sum)
  return to_real4(ACTIVATED(inner_activation, sum, p.inner_low, p.inner_high));
}
#endif

// Slice k of a pixel's taps, all in a row. Zeros lie beyond them.
FUNCTION real4 source_at(CONTEXT int pixel, int k) {
  if (pixel >= p.pixels || k >= TERMS) return REAL_ZERO;
#if defined(INNER_ACTIVATION)
  return filtered(PASS pixel, k);
#elif defined(POINTWISE)
  return WITH_SCALE(LOAD_REAL(source, AT(source, pixel, k)), pixel, k);
#else
  int tap = k / DEPTH;
  int row = pixel / WIDTH;
  int start = source_of(PASS row / HEIGHT, row % HEIGHT, pixel % WIDTH, tap / TAPS_X, tap % TAPS_X);
  if (start < 0) return REAL_ZERO;
  return LOAD_REAL(source, start + k % DEPTH);
#endif
}

FUNCTION real4 weight_at(CONTEXT int row, int slice) {
  if (slice >= RESULT_SLICES || row >= WEIGHT_ROWS) return REAL_ZERO;
  return LOAD_REAL(weights, weights_of(PASS slice) + row * PANEL_SLICES);
}
