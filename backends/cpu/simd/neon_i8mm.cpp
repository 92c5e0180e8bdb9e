#define SINEW_SIMD_FEATURES "arch=armv8.2-a+crypto+i8mm"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"

SINEW_SIMD_BEGIN
namespace sinew::cpu {
namespace {

/// One instruction multiplies eight bytes of two rows by eight bytes of two columns.
struct MatrixFormat : IntegerFormat<int8_t> {
  static constexpr int kWordBytes = 8;
  static constexpr float kSpeed = 6.5f;

  template <int kRows, int kVectors>
  static HWY_INLINE void multiply_pairs(const PanelProduct& p, const std::byte* rows,
                                        Sum (&sums)[kRows][kVectors]) {
    constexpr int kRowPairs = (kRows + 1) / 2, kColumnPairs = 2 * kVectors;
    int32x4_t squares[kRowPairs][kColumnPairs] = {};
    const auto* in = reinterpret_cast<const int8_t*>(rows);
    const auto* weights = reinterpret_cast<const int8_t*>(p.weights);
    for (int word = 0; word < p.words; ++word, in += kWordBytes) {
      int8x16_t inputs[kRowPairs];
      SINEW_UNROLL
      for (int pair = 0; pair < kRowPairs; ++pair) {
        inputs[pair] = vcombine_s8(vld1_s8(in + 2 * pair * p.in_stride_bytes),
                                   vld1_s8(in + std::min(2 * pair + 1, kRows - 1) * p.in_stride_bytes));
      }
      SINEW_UNROLL
      for (int column = 0; column < kColumnPairs; ++column, weights += sizeof(int8x16_t)) {
        const int8x16_t two_columns = vld1q_s8(weights);
        SINEW_UNROLL
        for (int pair = 0; pair < kRowPairs; ++pair)
          squares[pair][column] = vmmlaq_s32(squares[pair][column], inputs[pair], two_columns);
      }
    }
    SINEW_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int row = i / kVectors, vector = i % kVectors;
      const int32x4_t left = squares[row / 2][2 * vector], right = squares[row / 2][2 * vector + 1];
      sums[row][vector] = Sum(row % 2 ? vcombine_s32(vget_high_s32(left), vget_high_s32(right))
                                      : vcombine_s32(vget_low_s32(left), vget_low_s32(right)));
    }
  }
};

}  // namespace

constinit const MatrixKernels kNeonI8mm = kMatrixKernels<MatrixFormat>;

}  // namespace sinew::cpu
SINEW_SIMD_END
