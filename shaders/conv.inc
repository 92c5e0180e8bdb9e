// A convolution as a matrix product: pixels by taps and input slices, times the weights.
// Constants: POINTWISE if each pixel reads only its own; TRANSPOSED for a ConvTranspose.

#include "epilogue.inc"

#define PANEL_SLICES 4
#define WEIGHT_ROWS (4 * p.taps_x * p.taps_y * p.depth)

// Where the first row of an output slice's weights lies. Each next row is PANEL_SLICES further.
FUNCTION int weights_of(CONTEXT int slice) {
  return slice / PANEL_SLICES * (WEIGHT_ROWS + 1) * PANEL_SLICES + slice % PANEL_SLICES;
}

// The source position that a tap reads along one axis, or -1.
FUNCTION int tapped(int position, int tap, int stride, int dilation, int pad, int side) {
#ifdef TRANSPOSED
  int spread = position + pad - tap * dilation;
  int at = spread >= 0 && max(spread, 0) % stride == 0 ? spread / stride : -1;
#else
  int at = position * stride + tap * dilation - pad;
#endif
  return at >= 0 && at < side ? at : -1;
}

// Where the source pixel starts that a tap reads for column x of a row of the result, or -1 in the padding.
FUNCTION int source_of(CONTEXT int item, int y, int x, int tap_y, int tap_x) {
  int row = tapped(y, tap_y, p.stride_y, p.dilation_y, p.pad_y, p.source_height);
  int column = tapped(x, tap_x, p.stride_x, p.dilation_x, p.pad_x, p.source_width);
  return row < 0 || column < 0 ? -1 : ((item * p.source_height + row) * p.source_width + column) * p.source_slices;
}

// Adds the biases to a thread's PIXELS by SLICES sums, and stores those inside the result.
#define FINISH_TILE(sums, first_pixel, first_slice) \
  UNROLL for (int s = 0; s < SLICES; ++s) { \
    int slice = min(first_slice + s, p.slices - 1); \
    float4 bias = LOAD(weights, weights_of(PASS slice) + WEIGHT_ROWS * PANEL_SLICES); \
    UNROLL for (int i = 0; i < PIXELS; ++i) { \
      if (first_slice + s < p.slices && first_pixel + i < p.pixels) { \
        finish(PASS first_pixel + i, slice, sums[i * SLICES + s] + bias); \
      } \
    } \
  }
