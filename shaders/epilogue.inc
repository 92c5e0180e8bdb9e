// The bindings, parameters and last stage that all convolutions share.
// Constants: ACTIVATION is an expression in x; so is AFTER_RESIDUAL, if there is a residual. With SCALED, each
// channel of the source is first multiplied by its item's number in `scales`.

#include "tensor.inc"
#include "functions.inc"

#define INPUT_BINDINGS(X) X(0, READ, SOURCE_TYPE, source) X(1, READ, WEIGHTS_TYPE, weights)
#if defined(AFTER_RESIDUAL)
#define BINDINGS(X) INPUT_BINDINGS(X) X(2, READ, RESIDUAL_TYPE, residual) RESULT_BINDINGS(X, 3)
#define WINDOWS WINDOW(source) WINDOW(residual) WINDOW(result)
#elif defined(SCALED)
#define BINDINGS(X) INPUT_BINDINGS(X) X(2, READ, SCALES_TYPE, scales) RESULT_BINDINGS(X, 3)
#define WINDOWS WINDOW(source) WINDOW(scales) WINDOW(result)
#else
#define BINDINGS(X) INPUT_BINDINGS(X) RESULT_BINDINGS(X, 2)
#define WINDOWS WINDOW(source) WINDOW(result)
#endif

// `pixels` counts the result's, in all items. A group of channels reads `depth` slices and writes `group_slices`.
PARAMETERS(
  int first_group; int pixels;
  int width; int height; int channels; int source_width; int source_height; int depth; int group_slices;
  int taps_x; int taps_y; int stride_x; int stride_y; int dilation_x; int dilation_y; int pad_x; int pad_y;
  float low; float high; float after_low; float after_high; float inner_low; float inner_high;
  WINDOWS
)

// With FIXED_SHAPE, the shape of one item is compiled in: divisions become shifts, and short loops unroll.
#ifdef FIXED_SHAPE
#define SHAPE(name) FIXED_##name
#define UNROLL_IF_FIXED UNROLL
#else
#define SHAPE(name) p.name
#define UNROLL_IF_FIXED
#endif
#define WIDTH SHAPE(width)
#define HEIGHT SHAPE(height)
#define CHANNELS SHAPE(channels)
#define SOURCE_WIDTH SHAPE(source_width)
#define SOURCE_HEIGHT SHAPE(source_height)
#define DEPTH SHAPE(depth)
#define GROUP_SLICES SHAPE(group_slices)
#define TAPS_X SHAPE(taps_x)
#define TAPS_Y SHAPE(taps_y)
#define STRIDE_X SHAPE(stride_x)
#define STRIDE_Y SHAPE(stride_y)
#define DILATION_X SHAPE(dilation_x)
#define DILATION_Y SHAPE(dilation_y)
#define PAD_X SHAPE(pad_x)
#define PAD_Y SHAPE(pad_y)
#define RESULT_SLICES ((CHANNELS + 3) / 4)

#define ACTIVATED(f, v, low, high) clamped(make_float4(f(v.x), f(v.y), f(v.z), f(v.w)), low, high)

FUNCTION float activation(float x) { return ACTIVATION; }
#ifdef AFTER_RESIDUAL
FUNCTION float after_residual(float x) { return AFTER_RESIDUAL; }
#endif

// Stores one slice of one pixel, given its sum with the bias.
FUNCTION void finish(CONTEXT int pixel, int slice, float4 sum) {
  // An activation could hide a sum that has overflowed.
  CHECK_RANGE(sum)
  float4 v = ACTIVATED(activation, sum, p.low, p.high);
#ifdef AFTER_RESIDUAL
  v += LOAD(residual, AT(residual, pixel, slice));
  v = ACTIVATED(after_residual, v, p.after_low, p.after_high);
#endif
  STORE_RESULT(AT(result, pixel, slice), first_lanes(v, CHANNELS % 4 == 0 ? 4 : CHANNELS - 4 * slice, 0.0f))
}
