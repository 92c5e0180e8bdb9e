#define HWY_BASELINE_TARGETS HWY_AVX2
#include "backends/cpu/simd/kernels-inl.h"

namespace sinew::cpu {

constinit const Kernels kAvx2 = kKernels;
constinit const MatrixKernels kAvx2Int16 = kMatrixKernels<Int16Format>;

}  // namespace sinew::cpu
