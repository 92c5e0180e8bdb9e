// Whatever every processor of the architecture has: NEON on 64-bit Arm.
#include "backends/cpu/simd/kernels-inl.h"

namespace sinew::cpu {

constinit const Kernels kPortable = kKernels;

}  // namespace sinew::cpu
