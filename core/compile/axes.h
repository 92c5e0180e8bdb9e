#pragma once

#include "core/ops/graph.h"

// What operators' attributes and constant inputs say about axes. The nodes have passed shape inference.

namespace sinew {

inline int64_t positive_axis(int64_t axis, int rank) { return axis < 0 ? axis + rank : axis; }
inline Ints sides_of(const Shape& shape) { return {shape.begin(), shape.end()}; }
/// 0, 1, ... `count` - 1.
Ints first_axes(int64_t count);

/// Empty if that input is left out.
Ints constant_ints(const Graph& graph, const Node& node, size_t index);
/// Whether all inputs but the first are constants or left out.
bool has_constant_parameters(const Graph& graph, const Node& node);

Ints permutation_of(const Graph& graph, const Node& transpose);
/// Whether a Transpose of that shape moves only sides of 1, and so no element.
bool keeps_element_order(const Shape& shape, const Ints& permutation);

/// The amounts before every axis, then those after.
Ints pads_of(const Graph& graph, const Node& pad);

}  // namespace sinew
