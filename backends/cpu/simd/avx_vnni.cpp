#define HWY_BASELINE_TARGETS HWY_AVX2
#define SINEW_SIMD_FEATURES HWY_TARGET_STR ",avxvnni"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

struct ByteFormat : IntegerFormat<uint8_t> {
  static constexpr float kSpeed = 3.8f;

  static HWY_INLINE Sum accumulate(IntVector input, IntVector weights, Sum sum) {
    return Sum{_mm256_dpbusd_avx_epi32(sum.raw, input.raw, weights.raw)};
  }
};

struct PairFormat : IntegerFormat<int16_t> {
  static constexpr int kSpareRegisters = 1;
  static constexpr float kSpeed = 1.9f;

  static HWY_INLINE Sum accumulate(IntVector input, IntVector weights, Sum sum) {
    return Sum{_mm256_dpwssd_avx_epi32(sum.raw, input.raw, weights.raw)};
  }
};

}  // namespace

constinit const MatrixKernels kAvxVnniInt8 = kMatrixKernels<ByteFormat>;
constinit const MatrixKernels kAvxVnniInt16 = kMatrixKernels<PairFormat>;

}  // namespace sinew::cpu
SINEW_SIMD_END
