#pragma once

#include "core/ops/cost.h"
#include "core/ops/graph.h"

namespace sinew {

/// Of one inference, for a graph whose values all have their types. Its memory is the constants, the
/// kernels' own, and the most that the other tensors take at any step.
Cost cost_of(const Graph& plan);

}  // namespace sinew
