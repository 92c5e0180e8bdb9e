// Operators that keep the elements in their order, and change only the shape or the type.

#include "core/ops/families.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

Definition retyped(DType dtype, const Shape& shape) {
  return {{{dtype, shape}}, [](Tensors in, Tensors out) { convert(in[0], out[0]); }};
}

Definition identity(const Site& site) { return retyped(site.dtype(0), site.shape(0)); }

Definition cast_to(const Site& site) {
  return retyped(supported_dtype(site.node.integer("to", 0)), site.shape(0));
}

Definition cast_like(const Site& site) { return retyped(site.dtype(1), site.shape(0)); }

Definition reshape(const Site& site) {
  const Shape& from = site.shape(0);
  if (!site.has(1)) fail("the new shape is missing");
  const Shape wanted(site.ints(1));
  Shape shape = wanted;
  int free_axis = -1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && !site.flag("allowzero") && axis < from.rank()) shape[axis] = from[axis];
    if (shape[axis] == -1 && free_axis < 0) shape[free_axis = axis] = 1;
  }
  if (free_axis >= 0 && shape.is_fixed() && shape.count() > 0)
    shape[free_axis] = from.count() / shape.count();
  if (!shape.is_fixed() || shape.count() != from.count()) fail("cannot reshape ", from, " to ", wanted);
  return retyped(site.dtype(0), shape);
}

Definition flatten(const Site& site) {
  const Shape& from = site.shape(0);
  const int axis = site.node.integer("axis", 1) == from.rank() ? from.rank() : site.axis(1);
  return retyped(site.dtype(0), {product(from, 0, axis), product(from, axis, from.rank())});
}

Definition squeeze(const Site& site) {
  const Shape& from = site.shape(0);
  const Ints axes = site.ints(1);
  const auto listed = axis_set(axes, from.rank());
  Shape shape;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (listed[axis] && from[axis] != 1) fail("cannot squeeze axis ", axis, " of ", from);
    if (axes.empty() ? from[axis] != 1 : !listed[axis]) shape.push_back(from[axis]);
  }
  return retyped(site.dtype(0), shape);
}

Definition unsqueeze(const Site& site) {
  site.require_rank(1, 0, 1);
  const Ints axes = site.ints(1);
  const int rank = site.rank(0) + static_cast<int>(std::min<size_t>(axes.size(), Shape::kMaxRank + 1));
  const auto listed = axis_set(axes, rank);
  const int64_t* side = site.shape(0).begin();
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(listed[axis] ? 1 : *side++);
  return retyped(site.dtype(0), shape);
}

}  // namespace

std::vector<Operator> reshape_operators() {
  return {{"Cast", cast_to, 1, {.elementwise = true}},
          {"CastLike", cast_like, 2},
          {"Flatten", flatten, 1, {.view = true}},
          {"Identity", identity, 1, {.elementwise = true, .view = true}},
          {"Reshape", reshape, 2, {.view = true, .shape_input = 1}},
          {"Squeeze", squeeze, 2, {.view = true}},
          {"Unsqueeze", unsqueeze, 2, {.view = true}}};
}

}  // namespace sinew::operators
