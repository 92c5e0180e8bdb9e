// A convolution of one group in OpenCL's vectors of LANES, 8 or 16, which the shared dialect lacks. A thread
// keeps one for each of its PIXELS. The threads of a work-group form a grid, ACROSS wide.

#include "conv.inc"

#define SLICES (LANES / 4)
#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define wide JOIN(float, LANES)

// The slices that start at `at`, in one row of a panel, and one number of a slice.
#define ROW_FLOAT4(data, at) (*(__global const wide*)(data + (at)))
#define ROW_HALF4(data, at) JOIN(vloada_half, LANES)(0, data + 4 * (at))
#define ROW(at) JOIN(ROW_, WEIGHTS_TYPE)(weights_data, at)
#define NUMBER_FLOAT4(data, at, lane) ((__global const float*)(data + (at)))[lane]
#define NUMBER_HALF4(data, at, lane) lane_of(load_source(data, at), lane)
#define NUMBER(at, lane) JOIN(NUMBER_, SOURCE_TYPE)(source_data, at, lane)

FUNCTION float4 slice_of(wide v, int slice) {
#if LANES == 16
  float8 pair = slice < 2 ? v.lo : v.hi;
#else
  float8 pair = v;
#endif
  return slice % 2 == 0 ? pair.lo : pair.hi;
}

KERNEL {
  int tiles_across = divide_up(RESULT_SLICES, ACROSS * SLICES);
  int first_pixel = (GROUP / tiles_across * (GROUP_SIZE_X / ACROSS) + LOCAL_ID_X / ACROSS) * PIXELS;
  int first_slice = (GROUP % tiles_across * ACROSS + LOCAL_ID_X % ACROSS) * SLICES;
  if (first_pixel >= p.pixels || first_slice >= RESULT_SLICES) return;

  wide sums[PIXELS];
  UNROLL for (int i = 0; i < PIXELS; ++i) sums[i] = (wide)(0.0f);
  ptrdiff_t row = weights_of(PASS first_slice);
  ptrdiff_t starts[PIXELS];

#ifdef POINTWISE
#define SOURCE(i, k, lane) NUMBER(starts[i] + k, lane)
  UNROLL for (int i = 0; i < PIXELS; ++i) starts[i] = AT(source, min(first_pixel + i, p.pixels - 1), 0);
  {
#else
#define SOURCE(i, k, lane) (starts[i] < 0 ? 0.0f : NUMBER(starts[i] + k, lane))
  for (int tap_y = 0; tap_y < TAPS_Y; ++tap_y) for (int tap_x = 0; tap_x < TAPS_X; ++tap_x) {
    UNROLL for (int i = 0; i < PIXELS; ++i) {
      int pixel = min(first_pixel + i, p.pixels - 1);
      int line = pixel / WIDTH;
      starts[i] = source_of(PASS line / HEIGHT, line % HEIGHT, pixel % WIDTH, tap_y, tap_x);
    }
#endif
    for (int k = 0; k < DEPTH; ++k) {
      UNROLL for (int lane = 0; lane < 4; ++lane) {
        wide w = ROW(row + lane * PANEL_SLICES);
        UNROLL for (int i = 0; i < PIXELS; ++i) sums[i] += w * SOURCE(i, k, lane);
      }
      row += 4 * PANEL_SLICES;
    }
  }

  wide biases = ROW(row);
  UNROLL for (int i = 0; i < PIXELS; ++i) {
    UNROLL for (int s = 0; s < SLICES; ++s) {
      if (first_pixel + i < p.pixels && first_slice + s < RESULT_SLICES) {
        finish(PASS first_pixel + i, first_slice + s, slice_of(sums[i] + biases, s));
      }
    }
  }
}
