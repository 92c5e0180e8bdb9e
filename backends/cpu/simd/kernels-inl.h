#pragma once

#include "backends/cpu/simd/elementwise-inl.h"
#include "backends/cpu/simd/instruction_set.h"
#include "backends/cpu/simd/matrix-inl.h"
#include "backends/cpu/simd/sparse-inl.h"
#include "backends/cpu/simd/window-inl.h"
#include "backends/cpu/simd/winograd-inl.h"

namespace sinew::cpu {
namespace {

inline constexpr Kernels kKernels{.lanes = kLanes,
                                  .fp32 = kMatrixKernels<Fp32Format>,
                                  .multiply_sparse = multiply_sparse,
                                  .winograd = {kWinograd<4>, kWinograd<6>},
                                  .depthwise = depthwise,
                                  .pool = pool,
                                  .resize = resize,
                                  .reduce = reduce,
                                  .arg_max = arg_max,
                                  .softmax = softmax,
                                  .standardise = standardise,
                                  .activate = activate,
                                  .accumulate = accumulate,
                                  .compute = compute,
                                  .copy = copy,
                                  .transpose = transpose,
                                  .spread = spread,
                                  .widen_bytes = widen_bytes};

}  // namespace
}  // namespace sinew::cpu
