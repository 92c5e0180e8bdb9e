// A convolution as an implicit matrix product: pixels by taps and input slices, times the weights.
// Constants: POINTWISE if the product has one tap, at each pixel's own place; TRANSPOSED for a ConvTranspose.

#include "epilogue.inc"

#define PANEL_SLICES 4
// The slices that one pixel reads, over all taps.
#ifdef POINTWISE
#define TERMS DEPTH
#else
#define TERMS (TAPS_X * TAPS_Y * DEPTH)
#endif
#define WEIGHT_ROWS (4 * TERMS)

// Where the first row of an output slice's weights lies. Each next row is PANEL_SLICES further.
FUNCTION int weights_of(CONTEXT int slice) {
  return slice / PANEL_SLICES * (WEIGHT_ROWS + 1) * PANEL_SLICES + slice % PANEL_SLICES;
}

FUNCTION float4 bias_of(CONTEXT int slice) { return LOAD(weights, weights_of(PASS slice) + WEIGHT_ROWS * PANEL_SLICES); }

// The source position that a tap reads along one axis, or -1.
FUNCTION int tapped(int position, int tap, int stride, int dilation, int pad, int side) {
#ifdef TRANSPOSED
  int spread = position + pad - tap * dilation;
  int at = spread >= 0 && max(spread, 0) % stride == 0 ? spread / stride : -1;
#else
  int at = position * stride + tap * dilation - pad;
#endif
  return to_uint(at) < to_uint(side) ? at : -1;
}

// Where the source pixel starts that a tap reads for column x of a row of the result, or -1 in the padding.
FUNCTION int source_of(CONTEXT int item, int y, int x, int tap_y, int tap_x) {
  int row = tapped(y, tap_y, STRIDE_Y, DILATION_Y, PAD_Y, SOURCE_HEIGHT);
  int column = tapped(x, tap_x, STRIDE_X, DILATION_X, PAD_X, SOURCE_WIDTH);
  int start = AT(source, (item * SOURCE_HEIGHT + row) * SOURCE_WIDTH + column, 0);
  return min(row, column) < 0 ? -1 : start;
}

#ifdef SCALED
#define WITH_SCALE(x, pixel, k) (x) * LOAD_REAL(scales, AT(scales, (pixel) / (WIDTH * HEIGHT), k))
#else
#define WITH_SCALE(x, pixel, k) x
#endif

// A thread keeps PIXELS by SLICES `sums` in floats. With half arithmetic, it adds up runs of RUN slices in
// halves first. That is short enough to lose little, and long enough to make the conversions cheap.
#define FOR_TILE UNROLL for (int i = 0; i < PIXELS; ++i) UNROLL for (int s = 0; s < SLICES; ++s)
#define BEGIN_TILE float4 sums[PIXELS * SLICES]; FOR_TILE sums[i * SLICES + s] = splat(0.0f);
#ifdef HALF_ARITHMETIC
#define RUN 4
#define FOR_RUNS NO_UNROLL for
#define BEGIN_RUN real4 run_sums[PIXELS * SLICES]; FOR_TILE run_sums[i * SLICES + s] = REAL_ZERO;
#define END_RUN(counts) FOR_TILE sums[i * SLICES + s] += to_float4(run_sums[i * SLICES + s]) * (counts ? 1.0f : 0.0f);
#else
#define RUN 1
#define FOR_RUNS for
#define run_sums sums
#define BEGIN_RUN
#define END_RUN(counts)
#endif

// Adds one slice `x` of each pixel, times its four rows of weights. `weight(row, s)` gives those.
#define ADD_PRODUCTS(x, weight) \
  UNROLL for (int s = 0; s < SLICES; ++s) { \
    real4 w0 = weight(0, s); \
    real4 w1 = weight(1, s); \
    real4 w2 = weight(2, s); \
    real4 w3 = weight(3, s); \
    UNROLL for (int i = 0; i < PIXELS; ++i) { \
      run_sums[i * SLICES + s] = add_product(run_sums[i * SLICES + s], x[i], w0, w1, w2, w3); \
    } \
  }

// Adds the biases to the sums, and stores those inside the result.
#define FINISH_TILE(first_pixel, first_slice) \
  UNROLL for (int s = 0; s < SLICES; ++s) { \
    int slice = min(first_slice + s, RESULT_SLICES - 1); \
    float4 bias = bias_of(PASS slice); \
    UNROLL for (int i = 0; i < PIXELS; ++i) { \
      if (first_slice + s < RESULT_SLICES && first_pixel + i < p.pixels) { \
        finish(PASS first_pixel + i, slice, sums[i * SLICES + s] + bias); \
      } \
    } \
  }
