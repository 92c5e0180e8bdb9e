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
  static constexpr float kSpeed = 2;

  static HWY_INLINE Sum start(const float*) { return vdupq_n_f16(0); }
  static HWY_INLINE Sum words(const std::byte* from) {
    return vld1q_f16(reinterpret_cast<const __fp16*>(from));
  }
  static HWY_INLINE Sum word(const std::byte* from) {
    return vld1q_dup_f16(reinterpret_cast<const __fp16*>(from));
  }
  static HWY_INLINE Sum accumulate(Sum input, Sum weights, Sum sum) { return vfmaq_f16(sum, weights, input); }
  template <int kLane>
  static HWY_INLINE Sum accumulate_lane(Sum inputs, Sum weights, Sum sum) {
    // From the intrinsic, GCC makes a broadcast and a plain multiplication.
    asm("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(weights), "x"(inputs), "i"(kLane));
    return sum;
  }
  static HWY_INLINE Vector finish(Sum sum, const PanelProduct& p, int /*row*/, int column) {
    const Vector wide(column % 8 ? vcvt_high_f32_f16(sum) : vcvt_f32_f16(vget_low_f16(sum)));
    return wide + load(p.bias + column);
  }

  static void narrow(const Narrowing& job, float /*scale*/, int /*offset*/) {
    const Narrowing n = job;
    for (int first = 0; first < n.rows; first += kRowsAtOnce) {
      visit_rows(n, first, [&](Vector x, int i, size_t place, auto) SINEW_INLINE_LAMBDA {
        vst1_f16(reinterpret_cast<__fp16*>(n.out + (first + i) * n.out_stride_bytes) + place,
                 vcvt_f16_f32(x.raw));
      });
    }
  }
  static constexpr decltype(MatrixKernels::narrow_to_fit) narrow_to_fit = nullptr;
};

}  // namespace

constinit const MatrixKernels kNeonFp16 = kMatrixKernels<Fp16Format>;

}  // namespace sinew::cpu
SINEW_SIMD_END
