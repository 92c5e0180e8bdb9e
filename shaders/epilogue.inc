// The bindings, parameters and last stage that all convolutions share.
// Constants: ACTIVATION names a function; so does AFTER_RESIDUAL, if there is a residual.

#include "tensor.inc"
#include "functions.inc"

#ifdef AFTER_RESIDUAL
#define BINDINGS(X) \
  X(0, READ, SOURCE_TYPE, source) X(1, READ, WEIGHTS_TYPE, weights) X(2, READ, RESIDUAL_TYPE, residual) \
  X(3, WRITE, RESULT_TYPE, result)
#else
#define BINDINGS(X) X(0, READ, SOURCE_TYPE, source) X(1, READ, WEIGHTS_TYPE, weights) X(2, WRITE, RESULT_TYPE, result)
#endif

// `pixels` counts the result's, in all items. A group of channels reads `depth` slices and writes `group_slices`.
PARAMETERS(
  int first_group; int pixels; int width; int height; int slices; int channels;
  int source_width; int source_height; int source_slices; int depth; int group_slices;
  int taps_x; int taps_y; int stride_x; int stride_y; int dilation_x; int dilation_y; int pad_x; int pad_y;
  float alpha; float beta; float low; float high;
  float after_alpha; float after_beta; float after_low; float after_high;
)

// Stores one slice of one pixel, given its sum with the bias.
FUNCTION void finish(CONTEXT int pixel, int slice, float4 sum) {
  int at = pixel * p.slices + slice;
  float4 v = clamped(BY_LANE(ACTIVATION, sum, splat(p.alpha), splat(p.beta)), p.low, p.high);
#ifdef AFTER_RESIDUAL
  v += LOAD(residual, at);
  v = clamped(BY_LANE(AFTER_RESIDUAL, v, splat(p.after_alpha), splat(p.after_beta)), p.after_low, p.after_high);
#endif
  STORE(result, at, first_lanes(v, p.channels - 4 * slice, 0.0f));
}
