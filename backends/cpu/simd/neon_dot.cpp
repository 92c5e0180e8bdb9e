#define SINEW_SIMD_FEATURES "arch=armv8.2-a+crypto+dotprod"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

struct DotFormat : IntegerFormat<int8_t> {
  static constexpr float kSpeed = 3.8f;

  template <int kLane>
  static HWY_INLINE Sum accumulate_lane(IntVector inputs, IntVector weights, Sum sum) {
    return Sum(
        vdotq_laneq_s32(sum.raw, vreinterpretq_s8_s32(weights.raw), vreinterpretq_s8_s32(inputs.raw), kLane));
  }
  static HWY_INLINE Sum accumulate(IntVector input, IntVector weights, Sum sum) {
    return Sum(vdotq_s32(sum.raw, vreinterpretq_s8_s32(weights.raw), vreinterpretq_s8_s32(input.raw)));
  }
};

}  // namespace

constinit const MatrixKernels kNeonDot = kMatrixKernels<DotFormat>;

}  // namespace sinew::cpu
SINEW_SIMD_END
