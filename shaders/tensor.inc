// What every inference kernel needs.

#define GROUP (p.first_group + GROUP_ID_X)
#define THREAD (GROUP * GROUP_SIZE_X + LOCAL_ID_X)

// A tensor may lie inside a wider one, as a part of a concatenation does. WINDOW declares the parameters that
// say where, and AT finds one slice of one row.
#define WINDOW(name) int name##_start; int name##_stride;
#define AT(name, row, slice) (p.name##_start + (row) * p.name##_stride + (slice))

// A kernel that uses halves tells the host when a number nears their limit, and the host then runs it in floats.
// Comparing the bits also catches a NaN, which compilers may assume away.
#ifdef CHECKS_RANGE
#define RESULT_BINDINGS(X, slot) X(slot, WRITE, RESULT_TYPE, result) X(slot + 1, WRITE, UINT, overflow)
#define CHECK_RANGE(v) \
  if ((bits_of(fabs(v.x) + fabs(v.y) + fabs(v.z) + fabs(v.w)) & 0x7fffffffu) >= bits_of(65504.0f)) STORE(overflow, 0, 1u);
#else
#define RESULT_BINDINGS(X, slot) X(slot, WRITE, RESULT_TYPE, result)
#define CHECK_RANGE(v)
#endif

#define STORE_RESULT(at, value) { float4 stored = value; CHECK_RANGE(stored) STORE(result, at, stored); }

FUNCTION int divide_up(int count, int step) { return (count + step - 1) / step; }

FUNCTION float lane_of(float4 v, int lane) { return lane < 2 ? (lane == 0 ? v.x : v.y) : (lane == 2 ? v.z : v.w); }

// The first `count` lanes of v, and `rest` in the others.
FUNCTION float4 first_lanes(float4 v, int count, float rest) {
  return make_float4(count > 0 ? v.x : rest, count > 1 ? v.y : rest, count > 2 ? v.z : rest, count > 3 ? v.w : rest);
}

// Adds the row x times the matrix of rows w0 to w3.
FUNCTION real4 add_product(real4 sum, real4 x, real4 w0, real4 w1, real4 w2, real4 w3) {
  return sum + w0 * x.x + w1 * x.y + w2 * x.z + w3 * x.w;
}
