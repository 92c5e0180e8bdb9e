#include "core/model/tflite/site.h"

// Shapes and bounds stay nodes of the graph, since a model with free sides computes them. A plan folds them.

namespace sinew::tflite {
namespace {

constexpr int64_t kPastTheEnd = INT32_MAX;

ValueId joined(Site& site, std::vector<ValueId> parts, int64_t axis = 0) {
  return site.add("Concat", std::move(parts), {{"axis", axis}});
}

ValueId side(Site& site, ValueId id, int64_t axis) {
  return site.add("Shape", {id}, {{"start", axis}, {"end", axis + 1}});
}

Results forward(Site& site, const char*) { return site.input(0); }

Results with_list(Site& site, const char* op) {
  return site.add(op, {site.input(0), site.as_list(site.input(1))});
}

Results shape(Site& site, const char*) {
  return site.cast(site.add("Shape", {site.input(0)}), stored_dtype(site.output_tensor()));
}

Results rank(Site& site, const char*) {
  return site.cast(site.add("Size", {site.add("Shape", {site.input(0)})}), DType::Int32);
}

Results reshape(Site& site, const char*) {
  const auto* options = site.op().options_as_Reshape();
  if (site.has_input(1) && (!options || site.input_shape(1).rank() == 1)) return with_list(site, "Reshape");
  const Ints sides = axis_list(Site::required(options).values());
  // Older converters write the shape of a scalar as [0].
  return site.reshape(site.input(0), sides == Ints{0} ? Ints{} : sides);
}

Results squeeze(Site& site, const char*) {
  const auto* options = site.op().options_as_Squeeze();
  const Ints axes = options ? axis_list(options->values()) : Ints{};
  return site.add("Squeeze", {site.input(0), axes.empty() ? kAbsent : site.ints(axes)});
}

Results transpose(Site& site, const char*) {
  Ints order = site.input_numbers(1);
  for (int64_t& axis : order) axis += axis < 0 ? std::ssize(order) : 0;
  return site.transpose(site.input(0), order);
}

Results concatenation(Site& site, const char*) {
  const auto* options = site.op().options_as_Concatenation();
  if (!options) return joined(site, site.inputs());
  return {joined(site, site.inputs(), options->axis()), options->activation()};
}

Results pack(Site& site, const char*) {
  const int64_t axis = Site::required(site.op().options_as_Pack()).axis();
  std::vector<ValueId> parts = site.inputs();
  for (ValueId& part : parts) part = site.add("Unsqueeze", {part, site.ints({axis})});
  return joined(site, parts, axis);
}

std::vector<ValueId> split_evenly(Site& site, ValueId id, int64_t axis) {
  const auto count = static_cast<int64_t>(site.output_count());
  return site.add_with_outputs("Split", {id}, count, {{"axis", axis}, {"num_outputs", count}});
}

Results split(Site& site, const char*) { return split_evenly(site, site.input(1), site.input_number(0)); }

Results unpack(Site& site, const char*) {
  const int64_t axis = Site::required(site.op().options_as_Unpack()).axis();
  std::vector<ValueId> parts = split_evenly(site, site.input(0), axis);
  for (ValueId& part : parts) part = site.add("Squeeze", {part, site.ints({axis})});
  return parts;
}

/// A size of -1 takes what the others leave.
Results split_by_sizes(Site& site, const char*) {
  const int64_t axis = site.input_number(2);
  const ValueId sizes = site.as_list(site.input(1));
  const ValueId whole = site.add("Gather", {site.add("Shape", {site.input(0)}), site.ints({axis})});
  const ValueId rest = site.add("Add", {sizes, site.add("Sub", {whole, site.add("ReduceSum", {sizes})})});
  const ValueId settled = site.add("Where", {site.add("Less", {sizes, site.ints({0})}), rest, sizes});
  return site.add_with_outputs("Split", {site.input(0), settled}, site.output_count(), {{"axis", axis}});
}

Results slice(Site& site, const char*) {
  const ValueId starts = site.as_list(site.input(1));
  const ValueId sizes = site.as_list(site.input(2));
  const ValueId ends = site.add("Where", {site.add("Less", {sizes, site.ints({0})}), site.ints({kPastTheEnd}),
                                          site.add("Add", {starts, sizes})});
  return site.add("Slice", {site.input(0), starts, ends});
}

ValueId where_masked(Site& site, uint32_t mask, int64_t count, ValueId masked, ValueId others) {
  if (mask == 0) return others;
  const Tensor bits({DType::Bool, {count}});
  for (int64_t i = 0; i < count; ++i) bits.data<bool>()[i] = mask >> i & 1;
  return site.add("Where", {site.constant(bits), masked, others});
}

Results strided_slice(Site& site, const char*) {
  const auto& options = Site::required(site.op().options_as_StridedSlice());
  Ints steps = site.input_numbers(3);
  const int64_t count = std::ssize(steps);
  const uint32_t whole = options.ellipsis_mask() | options.new_axis_mask();
  const uint32_t shrunk = options.shrink_mask() & ~whole;

  // Entries after an ellipsis count their axes from the end.
  Ints axes, added, dropped, firsts, lasts, entries;
  for (int64_t i = 0, shift = 0; i < count; ++i) {
    if ((whole | shrunk) >> i & 1) steps[i] = 1;
    firsts.push_back(steps[i] > 0 ? 0 : -1);
    lasts.push_back(steps[i] > 0 ? kPastTheEnd : -kPastTheEnd);
    if (options.ellipsis_mask() >> i & 1) {
      shift = -count;
      continue;
    }
    entries.push_back(i);
    axes.push_back(i + shift);
    if (options.new_axis_mask() >> i & 1) added.push_back(i + shift);
    if (shrunk >> i & 1) dropped.push_back(i + shift);
  }
  const ValueId starts =
      where_masked(site, options.begin_mask() | whole, count, site.ints(firsts), site.as_list(site.input(1)));
  ValueId ends = site.as_list(site.input(2));
  if (options.offset()) ends = site.add("Add", {starts, ends});
  ends = where_masked(site, options.end_mask() | whole, count, site.ints(lasts), ends);
  if (shrunk != 0) {
    const ValueId is_last = site.add("Equal", {starts, site.ints({-1})});
    const ValueId next =
        site.add("Where", {is_last, site.ints(lasts), site.add("Add", {starts, site.ints({1})})});
    ends = where_masked(site, shrunk, count, next, ends);
  }

  const auto picked = [&](ValueId list) { return site.add("Gather", {list, site.ints(entries)}); };
  ValueId result = added.empty() ? site.input(0) : site.add("Unsqueeze", {site.input(0), site.ints(added)});
  result =
      site.add("Slice", {result, picked(starts), picked(ends), site.ints(axes), picked(site.ints(steps))});
  return dropped.empty() ? result : site.add("Squeeze", {result, site.ints(dropped)});
}

Results reverse(Site& site, const char*) {
  const Ints axes = site.input_numbers(1);
  const ValueId backwards = site.ints(Ints(axes.size(), -1));
  const ValueId ends = site.ints(Ints(axes.size(), -kPastTheEnd));
  return site.add("Slice", {site.input(0), backwards, ends, site.ints(axes), backwards});
}

/// From a pair for each axis to all the firsts, then all the seconds.
ValueId pad_amounts(Site& site, size_t index) {
  return site.as_list(site.transpose(site.input(index), {1, 0}));
}

Results pad(Site& site, const char*) {
  return site.add("Pad", {site.input(0), pad_amounts(site, 1), site.optional_input(2)});
}

/// Symmetric padding repeats the edge, which Pad cannot, so it joins reversed slices.
Results mirror_pad(Site& site, const char*) {
  const auto* options = site.op().options_as_MirrorPad();
  if (!options || !options->symmetric()) {
    return site.add("Pad", {site.input(0), pad_amounts(site, 1)}, {{"mode", std::string("reflect")}});
  }
  const Ints amounts = site.input_numbers(1);
  ValueId result = site.input(0);
  for (int64_t axis = 0; axis < std::ssize(amounts) / 2; ++axis) {
    const auto mirrored = [&](int64_t start, int64_t end) {
      return site.add("Slice",
                      {result, site.ints({start}), site.ints({end}), site.ints({axis}), site.ints({-1})});
    };
    const int64_t before = amounts[2 * axis];
    const int64_t after = amounts[2 * axis + 1];
    std::vector<ValueId> parts{result};
    if (before > 0) parts.insert(parts.begin(), mirrored(before - 1, -kPastTheEnd));
    if (after > 0) parts.push_back(mirrored(-1, -after - 1));
    result = joined(site, parts, axis);
  }
  return result;
}

Results gather(Site& site, const char*) {
  const auto* options = site.op().options_as_Gather();
  const int64_t axis = options ? options->axis() : 0;
  const int64_t stated = options ? options->batch_dims() : 0;
  const int64_t batch_dims = stated < 0 ? stated + site.input_shape(1).rank() : stated;
  if (batch_dims == 0) return site.add("Gather", site.inputs(), {{"axis", axis}});
  if (batch_dims != (axis < 0 ? axis + site.input_shape(0).rank() : axis))
    fail("its batch_dims is not its axis");
  const ValueId indices = site.add("Unsqueeze", {site.input(1), site.ints({-1})});
  return site.add("GatherND", {site.input(0), indices}, {{"batch_dims", batch_dims}});
}

Results embedding_lookup(Site& site, const char*) {
  return site.add("Gather", {site.input(1), site.input(0)});
}

/// A list of conditions picks along the first axis.
Results select(Site& site, const char*) {
  Ints sides(site.input_shape(1).rank(), 1);
  if (site.input_shape(0).rank() != 1 || sides.size() < 2) return rename(site, "Where");
  sides[0] = -1;
  return site.add("Where", {site.reshape(site.input(0), sides), site.input(1), site.input(2)});
}

Results where(Site& site, const char*) {
  return site.transpose(site.add("NonZero", {site.input(0)}), {1, 0});
}

Results fill(Site& site, const char*) {
  return site.add("Expand", {site.input(1), site.as_list(site.input(0))});
}

Results zeros_like(Site& site, const char*) {
  return site.add("Expand",
                  {site.scalar(0, site.input_value(0).type.dtype), site.add("Shape", {site.input(0)})});
}

Results one_hot(Site& site, const char*) {
  const ValueId off_and_on =
      joined(site, {site.reshape(site.input(3), {1}), site.reshape(site.input(2), {1})});
  // A negative index picks nothing here, and would count from the end in OneHot.
  const ValueId is_negative =
      site.add("Less", {site.input(0), site.scalar(0, site.input_value(0).type.dtype)});
  const ValueId depth = site.cast(site.input(1), site.input_value(0).type.dtype);
  return site.add("OneHot", {site.add("Where", {is_negative, depth, site.input(0)}), depth, off_and_on},
                  {{"axis", int64_t{Site::required(site.op().options_as_OneHot()).value()}}});
}

Results resize(Site& site, Attributes attributes, const std::string& coordinates) {
  attributes["axes"] = Ints{1, 2};
  attributes["coordinate_transformation_mode"] = coordinates;
  return site.add("Resize", {site.input(0), kAbsent, kAbsent, site.as_list(site.input(1))}, attributes);
}

Results resize_bilinear(Site& site, const char*) {
  const auto* options = site.op().options_as_Bilinear();
  const Attributes linear{{"mode", std::string("linear")}};
  if (options && options->align_corners()) return resize(site, linear, "align_corners");
  return resize(site, linear, options && options->half_pixel() ? "half_pixel" : "asymmetric");
}

Results resize_nearest(Site& site, const char*) {
  const auto* options = site.op().options_as_Nearest();
  if (options && options->align_corners()) {
    return resize(site, {{"nearest_mode", std::string("round_prefer_ceil")}}, "align_corners");
  }
  return resize(site, {{"nearest_mode", std::string("floor")}},
                options && options->half_pixel() ? "tf_half_pixel_for_nn" : "asymmetric");
}

Results move_blocks(Site& site, const char* op) {
  const auto* options = site.op().options_as_DepthToSpace();
  const int64_t size = Site::required(options ? options : site.op().options_as_SpaceToDepth()).value();
  return site.add(op, {site.input(0)}, {{"blocksize", size}});
}

Ints block_of(const Site& site) {
  const Ints block = site.input_numbers(1);
  if (block.size() != 2 || block[0] < 1 || block[1] < 1) fail("its block is not two-dimensional");
  return block;
}

Results space_to_batch(Site& site, const char*) {
  const Ints block = block_of(site);
  const ValueId padded = site.add("Pad", {site.input(0), pad_amounts(site, 2), kAbsent, site.ints({1, 2})});
  const ValueId rows = site.add("Div", {side(site, padded, 1), site.ints({block[0]})});
  const ValueId columns = site.add("Div", {side(site, padded, 2), site.ints({block[1]})});
  const ValueId channels = side(site, padded, 3);
  const ValueId any = site.ints({-1});
  const ValueId blocks = site.add(
      "Reshape",
      {padded, joined(site, {any, rows, site.ints({block[0]}), columns, site.ints({block[1]}), channels})});
  return site.add("Reshape",
                  {site.transpose(blocks, {2, 4, 0, 1, 3, 5}), joined(site, {any, rows, columns, channels})});
}

Results batch_to_space(Site& site, const char*) {
  const Ints block = block_of(site);
  const ValueId image = site.add("Shape", {site.input(0)}, {{"start", int64_t{1}}});
  const ValueId blocks =
      site.add("Reshape", {site.input(0), joined(site, {site.ints({block[0], block[1], -1}), image})});
  const ValueId grown =
      joined(site, {site.ints({-1}), site.add("Mul", {image, site.ints({block[0], block[1], 1})})});
  const ValueId whole = site.add("Reshape", {site.transpose(blocks, {2, 3, 0, 4, 1, 5}), grown});
  return site.add("Pad", {whole, site.add("Neg", {pad_amounts(site, 2)}), kAbsent, site.ints({1, 2})});
}

constexpr Translator kMovementTranslators[] = {
    {Builtin::BATCH_TO_SPACE_ND, batch_to_space},
    {Builtin::BROADCAST_TO, with_list, "Expand"},
    {Builtin::CONCATENATION, concatenation},
    {Builtin::DENSIFY, forward},
    {Builtin::DEPTH_TO_SPACE, move_blocks, "DepthToSpace"},
    {Builtin::EMBEDDING_LOOKUP, embedding_lookup},
    {Builtin::EXPAND_DIMS, with_list, "Unsqueeze"},
    {Builtin::FILL, fill},
    {Builtin::GATHER, gather},
    {Builtin::GATHER_ND, rename, "GatherND"},
    {Builtin::MIRROR_PAD, mirror_pad},
    {Builtin::ONE_HOT, one_hot},
    {Builtin::PACK, pack},
    {Builtin::PAD, pad},
    {Builtin::PADV2, pad},
    {Builtin::RANK, rank},
    {Builtin::RESHAPE, reshape},
    {Builtin::RESIZE_BILINEAR, resize_bilinear},
    {Builtin::RESIZE_NEAREST_NEIGHBOR, resize_nearest},
    {Builtin::REVERSE_V2, reverse},
    {Builtin::SELECT, select},
    {Builtin::SELECT_V2, rename, "Where"},
    {Builtin::SHAPE, shape},
    {Builtin::SLICE, slice},
    {Builtin::SPACE_TO_BATCH_ND, space_to_batch},
    {Builtin::SPACE_TO_DEPTH, move_blocks, "SpaceToDepth"},
    {Builtin::SPLIT, split},
    {Builtin::SPLIT_V, split_by_sizes},
    {Builtin::SQUEEZE, squeeze},
    {Builtin::STRIDED_SLICE, strided_slice},
    {Builtin::TILE, with_list, "Tile"},
    {Builtin::TRANSPOSE, transpose},
    {Builtin::UNPACK, unpack},
    {Builtin::WHERE, where},
    {Builtin::ZEROS_LIKE, zeros_like},
};

}  // namespace

std::span<const Translator> movement_translators() { return kMovementTranslators; }

}  // namespace sinew::tflite
