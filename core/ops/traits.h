#pragma once

#include <optional>
#include <string_view>

#include "core/ops/epilogue.h"
#include "core/ops/graph.h"

namespace sinew {

namespace operators {
struct Site;
}  // namespace operators

/// Some neighbouring inputs of a node.
struct InputRange {
  size_t first = 0;
  size_t count = 0;

  size_t end() const { return first + count; }
};

/// Where a node states its axes. A pass that rewrites them can run the node on a transposed input, so the
/// operator keeps whatever layout it is given. With none of these, it needs the layout that it was written
/// for.
struct AxisParameters {
  /// The attribute `axis` holds one.
  bool axis_attribute = false;
  /// The attribute `axes` may hold a list.
  bool axes_attribute = false;
  /// The input that may hold a list, or 0.
  size_t axes_input = 0;
  /// Inputs with one or two numbers for every axis, unless the node lists its axes.
  InputRange per_axis_inputs;
};

/// What a function of two numbers does to the first.
enum class AffineRole { No, Shifts, Scales };

/// What passes and back ends may assume about an operator. Each is a promise, so an operator with no traits
/// is always right, and only misses optimisations.
struct Traits {
  template <typename Answer>
  using Query = Answer (*)(const operators::Site&);

  /// Each output element depends only on the inputs' elements at its place, after broadcasting.
  bool elementwise = false;
  /// It takes any number of like inputs, and copies a single one.
  bool variadic = false;
  /// The first two inputs may change places.
  bool commutative = false;
  /// The second input that leaves the first as it is.
  std::optional<float> neutral;
  AffineRole affine = AffineRole::No;
  Query<std::optional<Activation>> activation = nullptr;
  /// It converts to or from integers, by a scale and a zero point in inputs 1 and 2.
  bool quantizes = false;

  /// The output is the first input's elements in their order, so it needs no memory of its own.
  bool view = false;
  /// It only moves data. The answer is whether this node moves it without changing the elements' order.
  Query<bool> moves_in_order = nullptr;

  /// It slides weights over an image, and takes a bias, a residual and an epilogue.
  bool convolution = false;
  /// The window slides over the output.
  bool transposed = false;
  /// It slides a window of `kernel_shape` over each channel of an image.
  bool pool = false;
  /// It folds its axes to a side of 1, or drops them, as `keepdims` says.
  bool reduces = false;

  Query<Ints> axes = nullptr;
  AxisParameters layout;

  /// The input that spells out the output's shape, or 0.
  size_t shape_input = 0;
  /// Inputs of any size that shape inference has to go through.
  InputRange scanned_inputs;
  /// It needs its input's shape and none of its numbers.
  bool reads_only_shape = false;
  /// Its first input chooses which of the others are needed (see `taken_inputs`).
  bool branches = false;

  Query<int64_t> multiply_adds = nullptr;
};

/// An operator that Sinew lacks has no traits.
const Traits& traits_of(const Node& node);

// What the traits say about one node, which must have passed shape inference.

/// Elementwise, or quantisation with one scale and zero point for the whole tensor.
bool works_by_element(const Graph& graph, const Node& node);

/// The node as a function of its first input that an epilogue can hold, if it is one.
std::optional<Activation> activation_of(const Graph& graph, const Node& node);

/// Whether the first output is always a copy of the first input.
bool copies_first_input(const Graph& graph, const Node& node);

/// The axes of the first input along which the node mixes, moves or picks elements, counted from the front.
/// Along any other, it treats each position alike and apart from the rest. Empty if that is not known.
std::optional<Ints> working_axes(const Graph& graph, const Node& node);

/// Of a convolution or a matrix product, and 0 for other nodes.
int64_t multiply_adds(const Graph& graph, const Node& node);

}  // namespace sinew
