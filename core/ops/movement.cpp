// Operators that move elements by a pattern that their shapes decide.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

/// Fills a result of `shape` in order, while stepping through the input by `strides` along `sides`.
Definition restrided(const Site& site, const Shape& shape, std::span<const int64_t> sides,
                     const Ints& strides, int64_t start = 0) {
  Ints dense(sides.size(), 1);
  for (size_t axis = sides.size(); axis > 1; --axis)
    dense[axis - 2] = times(dense[axis - 1], sides[axis - 1]);
  const size_t size = size_of(site.dtype(0));
  return {{{site.dtype(0), shape}},
          [walk = Walk(sides, {dense, strides}), start, size](Tensors in, Tensors out) {
            copy_strided(walk, out[0].data(), in[0].data() + start * size, size);
          }};
}

/// Sees the input as `from`, and orders its axes by `perm`.
Definition permuted(const Site& site, const Shape& from, const Ints& perm,
                    const std::optional<Shape>& shape) {
  if (std::ssize(perm) != from.rank()) fail("perm [", join(perm), "] does not fit ", from);
  axis_set(perm, from.rank());
  const Ints dense = strides_of(from);
  Shape sides;
  Ints strides;
  for (const int64_t entry : perm) {
    const int axis = wrap_axis(entry, from.rank());
    sides.push_back(from[axis]);
    strides.push_back(dense[axis]);
  }
  return restrided(site, shape.value_or(sides), sides, strides);
}

Ints permutation_of(const Site& site) {
  const Ints axes = axis_range(0, site.rank(0));
  return site.node.integers("perm", {axes.rbegin(), axes.rend()});
}

Definition transpose(const Site& site) {
  return permuted(site, site.shape(0), permutation_of(site), std::nullopt);
}

Ints moved_axes(const Site& site) {
  const Ints perm = permutation_of(site);
  Ints axes = axis_range(0, site.rank(0));
  std::erase_if(axes, [&](int64_t axis) { return wrap_axis(perm[axis], site.rank(0)) == axis; });
  return axes;
}

int64_t block_size(const Site& site) {
  site.require_rank(0, 4, 4);
  const int64_t block = site.node.integer("blocksize", 0);
  if (block < 1 || block > 1 << 14) fail("blocksize cannot be ", block);
  return block;
}

bool channels_vary_slowest(const Site& site) { return site.choice("mode", {"DCR", "CRD"}) == 1; }

Definition depth_to_space(const Site& site) {
  const int64_t b = block_size(site);
  const Shape& x = site.shape(0);
  if (x[3] % (b * b) != 0) fail(x[3], " channels do not divide into blocks of ", b, " by ", b);
  const int64_t c = x[3] / (b * b);
  const Shape shape{x[0], x[1] * b, x[2] * b, c};
  if (channels_vary_slowest(site))
    return permuted(site, {x[0], x[1], x[2], c, b, b}, {0, 1, 4, 2, 5, 3}, shape);
  return permuted(site, {x[0], x[1], x[2], b, b, c}, {0, 1, 3, 2, 4, 5}, shape);
}

Definition space_to_depth(const Site& site) {
  const int64_t b = block_size(site);
  const Shape& x = site.shape(0);
  if (x[1] % b != 0 || x[2] % b != 0) fail("shape ", x, " does not divide into blocks of ", b);
  return permuted(site, {x[0], x[1] / b, b, x[2] / b, b, x[3]},
                  channels_vary_slowest(site) ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 1, 3, 2, 4, 5},
                  Shape{x[0], x[1] / b, x[2] / b, times(x[3], b * b)});
}

Definition expand(const Site& site) {
  const Shape shape = broadcast(site.shape(0), Shape(site.ints(1)));
  return restrided(site, shape, shape, broadcast_strides(site.shape(0), shape));
}

Definition tile(const Site& site) {
  const Ints repeats = site.ints(1);
  Shape shape = site.shape(0);
  if (std::ssize(repeats) != shape.rank()) fail("repeats [", join(repeats), "] do not fit ", shape);
  const Ints dense = strides_of(shape);
  Ints sides;
  Ints strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    sides.insert(sides.end(), {repeats[axis], shape[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
    shape[axis] = Shape{repeats[axis], shape[axis]}.count();
  }
  return restrided(site, shape, sides, strides);
}

/// Of an Expand or a Tile. Where the rank grows, no axis keeps its place.
Ints repeated_axes(const Site& site) {
  const Shape& from = site.shape(0);
  const Shape& to = site.graph.output_of(site.node).type.shape;
  Ints axes = axis_range(0, to.rank());
  if (from.rank() == to.rank()) std::erase_if(axes, [&](int64_t axis) { return from[axis] == to[axis]; });
  return axes;
}

Ints sliced_axes(const Site& site) {
  return site.axes(3, axis_range(0, static_cast<int>(site.shape(1).count())));
}

bool slices_forwards(const Site& site) {
  return std::ranges::all_of(site.ints(4), [](int64_t step) { return step > 0; });
}

Definition slice(const Site& site) {
  const Ints starts = site.ints(1);
  const Ints ends = site.ints(2);
  const Ints axes = site.ints(3, axis_range(0, static_cast<int>(starts.size())));
  const Ints steps = site.ints(4, Ints(starts.size(), 1));
  if (!site.has(1) || ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size())
    fail("starts, ends, axes and steps must be equally long");
  Shape shape = site.shape(0);
  axis_set(axes, shape.rank());
  Ints strides = strides_of(shape);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = wrap_axis(axes[i], shape.rank());
    const int64_t side = shape[axis];
    if (steps[i] == 0) fail("a step cannot be 0");
    if (side == 0) continue;
    const int64_t step = std::clamp(steps[i], -side, side);
    const int64_t back = step < 0 ? 1 : 0;
    const int64_t start = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + side : starts[i], 0, side - back);
    const int64_t end = std::clamp<int64_t>(ends[i] < 0 ? ends[i] + side : ends[i], -back, side - back);
    shape[axis] = std::max<int64_t>((end - start + step - (step < 0 ? -1 : 1)) / step, 0);
    offset += start * strides[axis];
    strides[axis] *= step;
  }
  return restrided(site, shape, shape, strides, offset);
}

/// One of the tensors that lie side by side along an axis of a larger one.
struct Piece {
  Walk walk;
  size_t byte_offset;
};

std::vector<Piece> pieces_of(const TensorType& whole, int axis, const Ints& sides, bool into_whole) {
  const Ints outer = strides_of(whole.shape);
  std::vector<Piece> pieces;
  size_t offset = 0;
  for (const int64_t side : sides) {
    Shape shape = whole.shape;
    shape[axis] = side;
    const Ints inner = strides_of(shape);
    pieces.push_back({into_whole ? Walk(shape, {outer, inner}) : Walk(shape, {inner, outer}), offset});
    offset += size_of(whole.dtype) * side * outer[axis];
  }
  return pieces;
}

Definition concatenate(const Site& site) {
  const int axis = site.axis(1);
  TensorType whole = site.type(0);
  Ints sides;
  for (size_t i = 0; i < site.node.inputs.size(); ++i) {
    whole.shape[axis] = site.rank(i) == site.rank(0) ? site.shape(i)[axis] : 0;
    if (site.type(i) != whole) fail("cannot join ", site.type(0), " and ", site.type(i), " on axis ", axis);
    sides.push_back(whole.shape[axis]);
  }
  whole.shape[axis] = 0;
  for (const int64_t side : sides) whole.shape[axis] = Shape{whole.shape[axis] + side}.count();
  return {{whole}, [pieces = pieces_of(whole, axis, sides, true)](Tensors in, Tensors out) {
            for (size_t i = 0; i < pieces.size(); ++i)
              copy_strided(pieces[i].walk, out[0].data() + pieces[i].byte_offset, in[i].data(),
                           size_of(out[0].dtype()));
          }};
}

Definition split(const Site& site) {
  const int axis = site.axis(0);
  const int64_t side = site.shape(0)[axis];
  const int64_t count = std::ssize(site.node.outputs);
  Ints even;
  for (int64_t i = 0, left = side; i < count; ++i, left -= even.back())
    even.push_back(std::min(left, (side + count - 1) / count));
  const Ints sides = site.ints(1, even);
  std::vector<TensorType> types;
  int64_t left = side;
  for (const int64_t part : sides) {
    left = part < 0 || part > left ? -1 : left - part;
    types.emplace_back(site.type(0)).shape[axis] = part;
  }
  if (left != 0 || std::ssize(sides) != count)
    fail("cannot split a side of ", side, " into ", count, " parts of ", join(sides));
  return {types, [pieces = pieces_of(site.type(0), axis, sides, false)](Tensors in, Tensors out) {
            for (size_t i = 0; i < pieces.size(); ++i)
              copy_strided(pieces[i].walk, out[i].data(), in[0].data() + pieces[i].byte_offset,
                           size_of(in[0].dtype()));
          }};
}

}  // namespace

std::vector<Operator> movement_operators() {
  constexpr AxisParameters kOneAxis{.axis_attribute = true};
  return {{"Concat",
           concatenate,
           Operator::kAnyCount,
           {.variadic = true, .axes = one_axis<1>, .layout = kOneAxis}},
          {"DepthToSpace", depth_to_space, 1, {.axes = axes_of_an_item}},
          {"Expand", expand, 2, {.moves_in_order = always, .axes = repeated_axes, .shape_input = 1}},
          {"Slice",
           slice,
           5,
           {.moves_in_order = slices_forwards, .axes = sliced_axes, .layout = {.axes_input = 3}}},
          {"SpaceToDepth", space_to_depth, 1, {.axes = axes_of_an_item}},
          {"Split",
           split,
           2,
           {.moves_in_order = always, .axes = one_axis<0>, .layout = kOneAxis, .scanned_inputs = {1, 1}}},
          {"Tile",
           tile,
           2,
           {.moves_in_order = always, .axes = repeated_axes, .layout = {.per_axis_inputs = {1, 1}}}},
          {"Transpose", transpose, 1, {.axes = moved_axes}}};
}

}  // namespace sinew::operators
