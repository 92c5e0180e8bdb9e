// The dialect's matrices, on tensor cores, from sm_70 up. Fragments are 16 by 16. They go only through wmma's
// loads and stores, so nothing depends on how a GPU lays them out.

struct LeftFragment {
  uint r[8];
};
struct RightFragment {
  uint r[8];
};
struct SumFragment {
  float r[8];
};

FUNCTION void load_left(LeftFragment& a, const Half4* first, uint halves_in_row) {
  asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"
               : "=r"(a.r[0]), "=r"(a.r[1]), "=r"(a.r[2]), "=r"(a.r[3]), "=r"(a.r[4]), "=r"(a.r[5]),
                 "=r"(a.r[6]), "=r"(a.r[7])
               : "l"(__cvta_generic_to_shared(first)), "r"(halves_in_row)
               : "memory");
}

FUNCTION void load_right(RightFragment& b, const Half4* first, uint halves_in_row) {
  asm volatile("wmma.load.b.sync.aligned.row.m16n16k16.shared.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"
               : "=r"(b.r[0]), "=r"(b.r[1]), "=r"(b.r[2]), "=r"(b.r[3]), "=r"(b.r[4]), "=r"(b.r[5]),
                 "=r"(b.r[6]), "=r"(b.r[7])
               : "l"(__cvta_generic_to_shared(first)), "r"(halves_in_row)
               : "memory");
}

FUNCTION void multiply_add(SumFragment& c, const LeftFragment& a, const RightFragment& b) {
  asm volatile(
      "wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, "
      "{%8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19, %20, %21, %22, %23}, "
      "{%0, %1, %2, %3, %4, %5, %6, %7};"
      : "+f"(c.r[0]), "+f"(c.r[1]), "+f"(c.r[2]), "+f"(c.r[3]), "+f"(c.r[4]), "+f"(c.r[5]), "+f"(c.r[6]),
        "+f"(c.r[7])
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(a.r[4]), "r"(a.r[5]), "r"(a.r[6]),
        "r"(a.r[7]), "r"(b.r[0]), "r"(b.r[1]), "r"(b.r[2]), "r"(b.r[3]), "r"(b.r[4]), "r"(b.r[5]),
        "r"(b.r[6]), "r"(b.r[7]));
}

FUNCTION void store_sums(const SumFragment& c, float4* first, uint floats_in_row) {
  asm volatile(
      "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%0], {%1, %2, %3, %4, %5, %6, %7, %8}, %9;"
      :
      : "l"(__cvta_generic_to_shared(first)), "f"(c.r[0]), "f"(c.r[1]), "f"(c.r[2]), "f"(c.r[3]), "f"(c.r[4]),
        "f"(c.r[5]), "f"(c.r[6]), "f"(c.r[7]), "r"(floats_in_row)
      : "memory");
}

#define KERNEL_WITH_MATRICES(factor_count, sum_count)          \
  __shared__ __align__(32) Half4 staged_factors[factor_count]; \
  __shared__ __align__(32) float4 staged_sums[sum_count];      \
  KERNEL
#define SUBGROUP_ID (LOCAL_ID_X / 32)
#define ZERO_FRAGMENT SumFragment()
#define SET_FACTOR(at, value) staged_factors[at] = value
#define SUM_AT(at) staged_sums[at]
#define LOAD_LEFT(fragment, at, row) load_left(fragment, &staged_factors[at], 4 * (row))
#define LOAD_RIGHT(fragment, at, row) load_right(fragment, &staged_factors[at], 4 * (row))
#define MULTIPLY_ADD multiply_add
#define STORE_SUMS(fragment, at, row) store_sums(fragment, &staged_sums[at], 4 * (row))
