#pragma once

#include "core/ops/graph.h"

namespace sinew::cpu {

/// The same computation with less work, in the usual operators and those of base/own_operators.h.
Graph rewrite_for_cpu(Graph graph);

}  // namespace sinew::cpu
