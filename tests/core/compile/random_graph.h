#pragma once

#include "core/ops/graph.h"

namespace sinew::test {

/// A valid graph of `length` small layers on one float input, `x`, rich in what the passes rewrite and what
/// the back ends have kernels for. Its outputs are a random cut: a late layer, then up to five float tensors
/// from anywhere, such as the middle of a pattern that would be fused, the input, or one tensor twice.
/// Each is a continuous function of `x` and far from zero, so that any back end gives it within rounding.
Graph random_graph(unsigned seed, int length);

}  // namespace sinew::test
