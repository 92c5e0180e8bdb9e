#define SINEW_SIMD_FEATURES "arch=armv8.2-a+crypto+fp16"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

/// Highway 1.0 has no arithmetic on halves. The bias is added in floats, after the sum.
struct Fp16Format {
  using Sum = float16x8_t;
  static constexpr DType kInput = DType::Float16;
  static constexpr int kWordBytes = 2;
  static constexpr int kSpareRegisters = 1;

  static HWY_INLINE Sum start(const float*) { return vdupq_n_f16(0); }
  static HWY_INLINE Sum weights(const std::byte* from) {
    return vld1q_f16(reinterpret_cast<const __fp16*>(from));
  }
  static HWY_INLINE Sum input(const std::byte* from) {
    return vld1q_dup_f16(reinterpret_cast<const __fp16*>(from));
  }
  static HWY_INLINE Sum accumulate(Sum input, Sum weights, Sum sum) { return vfmaq_f16(sum, weights, input); }
  static HWY_INLINE Vector finish(Sum sum, const PanelProduct& p, int /*row*/, int column) {
    const Vector wide(column % 8 ? vcvt_high_f32_f16(sum) : vcvt_f32_f16(vget_low_f16(sum)));
    return wide + load(p.bias + column);
  }

  static void narrow(const Narrowing& job) {
    const Narrowing n = job;
    for (int row = 0; row < n.rows; ++row) {
      const float* in = n.in + row * n.in_stride;
      auto* out = reinterpret_cast<__fp16*>(n.out + row * n.out_stride_bytes);
      for (int k = 0; k < n.depth; k += kLanes) vst1_f16(out + k, vcvt_f16_f32(load(in + k).raw));
    }
  }
};

}  // namespace

constinit const MatrixKernels kNeonFp16 = kMatrixKernels<Fp16Format>;

}  // namespace sinew::cpu
SINEW_SIMD_END
