#pragma once

#include "backends/gpu/context.h"

namespace sinew::gpu {

/// Compares each kind of kernel on matrices that the plan would use with the plain kernel, unless that has
/// been done on this device and driver before. If one fails, the context stops using matrices, with a
/// warning.
void check_matrices(Context& context, const LoweredPlan& plan);

}  // namespace sinew::gpu
