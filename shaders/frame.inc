// What the frame kernels share. Each takes the pixel format as data, so that one program serves them all.
// backends/gpu/frames writes their tables.

#define GROUP (p.first_group + GROUP_ID_X)
#define WHOLE(at) to_int(LOAD(table, at))
#define REAL(at) float_from_bits(LOAD(table, at))
// In a list of channels, for a byte of a cell at which no sample starts.
#define NO_CHANNEL 15

FUNCTION float within(float x, float low, float high) { return fmin(fmax(x, low), high); }

FUNCTION float4 all_within(float4 v, float low, float high) { return fmin(fmax(v, splat(low)), splat(high)); }

// The samples that would start at each byte of a word.
FUNCTION float4 samples_in(uint word, uint mask) {
  return make_float4(to_float(word & mask), to_float((word >> 8u) & mask), to_float((word >> 16u) & mask),
                     to_float((word >> 24u) & mask));
}
