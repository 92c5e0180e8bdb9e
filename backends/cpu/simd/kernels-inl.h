#pragma once

#include "backends/cpu/simd/elementwise-inl.h"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"
#include "backends/cpu/simd/sparse-inl.h"
#include "backends/cpu/simd/window-inl.h"

namespace sinew::cpu {
namespace {

inline constexpr Kernels kKernels{.lanes = kLanes,
                                  .fp32 = kMatrixKernels<Fp32Format>,
                                  .multiply_sparse = multiply_sparse,
                                  .depthwise = depthwise,
                                  .pool = pool,
                                  .resize = resize,
                                  .reduce = reduce,
                                  .arg_max = arg_max,
                                  .activate = activate,
                                  .compute = compute,
                                  .spread = spread,
                                  .widen_bytes = widen_bytes};

}  // namespace
}  // namespace sinew::cpu
