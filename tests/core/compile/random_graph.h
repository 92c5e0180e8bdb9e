#pragma once

#include "core/model/graph.h"

namespace sinew::test {

/// A valid float graph of small tensors, rich in what the passes rewrite. Its outputs are a random cut.
Graph random_graph(unsigned seed, int length);

}  // namespace sinew::test
