#define HWY_BASELINE_TARGETS HWY_AVX3
#include "backends/cpu/simd/kernels-inl.h"

namespace sinew::cpu {

constinit const Kernels kAvx512 = kKernels;
constinit const MatrixKernels kAvx512Int16 = kMatrixKernels<Int16Format>;

}  // namespace sinew::cpu
