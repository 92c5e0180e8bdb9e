// What every inference kernel needs.

#define GROUP (p.first_group + GROUP_ID_X)
#define THREAD (GROUP * GROUP_SIZE_X + LOCAL_ID_X)

FUNCTION int divide_up(int count, int step) { return (count + step - 1) / step; }

FUNCTION float lane_of(float4 v, int lane) { return lane < 2 ? (lane == 0 ? v.x : v.y) : (lane == 2 ? v.z : v.w); }

// The first `count` lanes of v, and `rest` in the others.
FUNCTION float4 first_lanes(float4 v, int count, float rest) {
  return make_float4(count > 0 ? v.x : rest, count > 1 ? v.y : rest, count > 2 ? v.z : rest, count > 3 ? v.w : rest);
}

// Adds the row x times the matrix of rows w0 to w3. Even with half arithmetic, the long sum stays in floats.
FUNCTION float4 add_product(float4 sum, real4 x, real4 w0, real4 w1, real4 w2, real4 w3) {
#ifdef HALF_ARITHMETIC
  return sum + to_float4(w0 * x.x + w1 * x.y + w2 * x.z + w3 * x.w);
#else
  return sum + w0 * x.x + w1 * x.y + w2 * x.z + w3 * x.w;
#endif
}
