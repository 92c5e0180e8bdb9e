#define HWY_BASELINE_TARGETS HWY_SSSE3
#include "backends/cpu/simd/kernels-inl.h"

namespace sinew::cpu {

constinit const Kernels kSsse3 = kKernels;
constinit const MatrixKernels kSsse3Int16 = kMatrixKernels<Int16Format>;

}  // namespace sinew::cpu
