#define HWY_BASELINE_TARGETS HWY_AVX3
#define SINEW_SIMD_FEATURES HWY_TARGET_STR ",avx512vnni"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

struct VnniFormat : IntegerFormat<uint8_t> {
  static HWY_INLINE Sum accumulate(IntVector input, IntVector weights, Sum sum) {
    return Sum{_mm512_dpbusd_epi32(sum.raw, input.raw, weights.raw)};
  }
};

}  // namespace

constinit const MatrixKernels kAvx512Vnni = kMatrixKernels<VnniFormat>;

}  // namespace sinew::cpu
SINEW_SIMD_END
