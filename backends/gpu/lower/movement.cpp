// Operators that move elements without changing them.

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

/// For each axis of some view of the result, what each position adds to the index in the dense source.
/// A negative number stands for the fill.
using Pattern = std::vector<Ints>;

Ints scaled(Ints positions, int64_t step) {
  for (int64_t& position : positions) position = position < 0 ? -1 : position * step;
  return positions;
}

Pattern pattern_of(const Shape& source, const std::vector<Ints>& positions) {
  Pattern pattern;
  for (int axis = 0; axis < source.rank(); ++axis) {
    pattern.push_back(scaled(positions[axis], product(source, axis + 1, source.rank())));
  }
  return pattern;
}

std::vector<Ints> all_positions(const Shape& shape) {
  std::vector<Ints> positions;
  for (const int64_t side : shape) positions.push_back(counting(side));
  return positions;
}

/// Whether each slice of the result is a slice of the source, or is all fill.
bool moves_whole_slices(const Pattern& pattern, const Operand& source, const Operand& result) {
  const Ints& last = pattern.back();
  const bool keeps_rows = std::ssize(last) == result.channels();
  if (!keeps_rows && (last.size() % 4 != 0 || result.channels() % 4 != 0)) return false;
  // The other axes must lead to the start of a slice.
  const int64_t unit = source.channels() % 4 == 0 ? 4 : source.channels();
  for (size_t axis = 0; axis + 1 < pattern.size(); ++axis) {
    if (std::ranges::any_of(pattern[axis], [&](int64_t offset) { return offset > 0 && offset % unit != 0; }))
      return false;
  }
  for (size_t i = 0; i < last.size(); ++i) {
    const int64_t first = last[i - i % 4];
    const auto lane = static_cast<int64_t>(i % 4);
    if (first < 0 ? last[i] >= 0 : last[i] != first + lane || last[i] % source.channels() % 4 != lane)
      return false;
  }
  return true;
}

Operand rearrange(Builder& builder, const Operand& source, Pattern pattern, const Shape& shape,
                  float fill = 0) {
  if (pattern.empty()) pattern = {{0}};
  std::vector<uint32_t> table;
  int rank = 0;
  for (auto axis = pattern.rbegin(); axis != pattern.rend(); ++axis) {
    if (rank > 0 && *axis == Ints{0}) continue;
    table.push_back(axis->size());
    table.insert(table.end(), axis->begin(), axis->end());
    ++rank;
  }
  const Operand result = builder.result(shape, builder.element_of(source));
  Step step{.file = "rearrange.kernel",
            .uses = {window_on("SOURCE_TYPE", source),
                     {"", builder.table(std::move(table))},
                     window_on("RESULT_TYPE", result)},
            .parameters = parameter_words(result.size(), result.slices(), result.channels(),
                                          source.channels(), rank, fill),
            .threads = result.size()};
  if (moves_whole_slices(pattern, source, result)) step.constants["WHOLE_SLICES"];
  builder.emit(std::move(step));
  return result;
}

/// Copies `rows` rows of `lanes` lanes, which start `shift` lanes into a slice of the result.
void copy_rows(Builder& builder, Use from, Use to, int64_t rows, int64_t lanes, int64_t shift,
               bool is_plain) {
  to.slices = divide_up(shift + lanes, 4);
  builder.emit({.file = "copy.kernel",
                .uses = {from, to},
                .parameters = parameter_words(rows * to.slices, to.slices, from.slices, shift),
                .threads = rows * to.slices,
                .is_plain_copy = is_plain});
}

/// The part of x that the positions pick, if it is a run of whole slices along one axis.
std::optional<Operand> cut_out(Builder& builder, const Operand& x, const std::vector<Ints>& positions,
                               const Shape& shape) {
  const std::vector<Ints> all = all_positions(x.shape);
  const auto [run, unchanged] = std::ranges::mismatch(positions, all);
  if (run == positions.end() || !std::equal(run + 1, positions.end(), unchanged + 1)) return std::nullopt;
  const auto axis = static_cast<int>(run - positions.begin());
  const int64_t first = run->front();
  const auto skips = [](int64_t position, int64_t next) { return next != position + 1; };
  if (first < 0 || std::ranges::adjacent_find(*run, skips) != run->end()) return std::nullopt;
  const bool is_last = axis == shape.rank() - 1;
  if (is_last && (first % 4 != 0 || (run->size() % 4 != 0 && run->back() + 1 != x.channels())))
    return std::nullopt;

  const Operand result = builder.result(shape, builder.element_of(x));
  const int64_t rows = product(shape, 0, axis);
  const int64_t slices = result.size() / rows;
  const int64_t start = is_last ? first / 4 : first * slices / shape[axis];
  copy_rows(builder, {"SOURCE_TYPE", x.block, slices, start, x.size() / rows},
            {"RESULT_TYPE", result.block, slices}, rows, 4 * slices, 0, true);
  return result;
}

const Shape& result_shape(const Builder& builder, const Node& node) {
  return builder.graph().output_of(node).type.shape;
}

/// Sees the node's input as `view`, and orders those axes by `order`.
Operand permute(Builder& builder, const Node& node, const Shape& view, const Ints& order) {
  const Pattern dense = pattern_of(view, all_positions(view));
  Pattern pattern;
  for (const int64_t axis : order) pattern.push_back(dense[wrap_axis(axis, view.rank())]);
  return rearrange(builder, builder.input(node, 0), pattern, result_shape(builder, node));
}

Operand same_elements(Builder& builder, const Node& node) {
  return reshape(builder, builder.input(node, 0), result_shape(builder, node));
}

Operand transpose(Builder& builder, const Node& node) {
  const Shape& shape = builder.graph().input_of(node, 0).type.shape;
  const Ints axes = counting(shape.rank());
  return permute(builder, node, shape, node.integers("perm", {axes.rbegin(), axes.rend()}));
}

template <bool kToDepth>
Operand exchange_depth_and_space(Builder& builder, const Node& node) {
  const Shape& x = builder.graph().input_of(node, 0).type.shape;
  const int64_t b = node.integer("blocksize", 0);
  const bool channels_lead = node.text("mode") == "CRD";
  if (kToDepth) {
    return permute(builder, node, {x[0], x[1] / b, b, x[2] / b, b, x[3]},
                   channels_lead ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 1, 3, 2, 4, 5});
  }
  if (channels_lead)
    return permute(builder, node, {x[0], x[1], x[2], x[3] / b / b, b, b}, {0, 1, 4, 2, 5, 3});
  return permute(builder, node, {x[0], x[1], x[2], b, b, x[3] / b / b}, {0, 1, 3, 2, 4, 5});
}

Operand repeat(Builder& builder, const Node& node) {
  return expand(builder, builder.input(node, 0), result_shape(builder, node));
}

Operand slice(Builder& builder, const Node& node) {
  const Operand x = builder.input(node, 0);
  const Ints starts = builder.ints(node, 1);
  const Ints axes = builder.ints(node, 3, counting(std::ssize(starts)));
  const Ints steps = builder.ints(node, 4, Ints(starts.size(), 1));
  std::vector<Ints> positions = all_positions(result_shape(builder, node));
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = wrap_axis(axes[i], x.shape.rank());
    const int64_t side = x.shape[axis];
    const int64_t start = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + side : starts[i], 0, side - 1);
    for (int64_t& position : positions[axis]) position = start + position * steps[i];
  }
  return pick(builder, x, positions);
}

Operand split(Builder& builder, const Node& node) {
  const Operand x = builder.input(node, 0);
  const int axis = wrap_axis(node.integer("axis", 0), x.shape.rank());
  int64_t start = 0;
  for (const ValueId part : node.outputs) {
    std::vector<Ints> positions = all_positions(builder.graph().values[part].type.shape);
    for (int64_t& position : positions[axis]) position = start++;
    builder.define(part, pick(builder, x, positions));
  }
  return builder.operand(node.outputs[0]);
}

Operand gather(Builder& builder, const Node& node) {
  const Operand x = builder.input(node, 0);
  const int axis = wrap_axis(node.integer("axis", 0), x.shape.rank());
  std::vector<Ints> positions = all_positions(x.shape);
  positions[axis] = builder.ints(node, 1);
  for (int64_t& position : positions[axis]) {
    if (position < 0) position += x.shape[axis];
    require(position >= 0 && position < x.shape[axis]);
  }
  return rearrange(builder, x, pattern_of(x.shape, positions), result_shape(builder, node));
}

/// Which of `kept` positions shows at `position`, or -1.
int64_t padded_position(int64_t position, int64_t kept, const std::string& mode) {
  if (position >= 0 && position < kept) return position;
  if (mode == "constant") return -1;
  if (mode == "edge" || kept == 1) return std::clamp<int64_t>(position, 0, kept - 1);
  const int64_t period = mode == "wrap" ? kept : 2 * kept - 2;
  const int64_t phase = position % period + (position % period < 0 ? period : 0);
  return phase < kept ? phase : period - phase;
}

Operand pad(Builder& builder, const Node& node) {
  const Operand x = builder.input(node, 0);
  const Ints pads = builder.ints(node, 1);
  const Ints axes = builder.ints(node, 3, counting(x.shape.rank()));
  const std::string mode = node.text("mode", "constant");
  std::vector<Ints> positions = all_positions(result_shape(builder, node));
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = wrap_axis(axes[i], x.shape.rank());
    // Negative pads crop first.
    const int64_t cropped = std::max<int64_t>(-pads[i], 0);
    const int64_t kept = x.shape[axis] - cropped + std::min<int64_t>(pads[i + axes.size()], 0);
    for (int64_t& position : positions[axis]) {
      position = padded_position(position - pads[i] - cropped, kept, mode);
      if (position >= 0) position += cropped;
    }
  }
  return pick(builder, x, positions,
              node.has_input(2) ? static_cast<float>(builder.constant(node, 2).number(0)) : 0);
}

Operand concatenate(Builder& builder, const Node& node) {
  const Operand result = builder.result(result_shape(builder, node), builder.storage());
  const int axis = wrap_axis(node.integer("axis", 1), result.shape.rank());
  const int64_t rows = product(result.shape, 0, axis);
  int64_t start = 0;
  for (const ValueId value : node.inputs) {
    if (builder.graph().values[value].type.shape.count() == 0) continue;
    const Operand part = builder.operand(value);
    const int64_t slices = part.size() / rows;
    const int64_t lanes = axis == result.shape.rank() - 1 ? part.channels() : 4 * slices;
    const bool shares_no_slice = start % 4 == 0 && (lanes % 4 == 0 || start + lanes == result.channels());
    copy_rows(builder, {"SOURCE_TYPE", part.block, slices},
              {"RESULT_TYPE", result.block, slices, start / 4, result.size() / rows}, rows, lanes, start % 4,
              shares_no_slice);
    start += lanes;
  }
  return result;
}

}  // namespace

Operand pick(Builder& builder, const Operand& x, const std::vector<Ints>& positions, float fill) {
  Shape shape;
  for (const Ints& axis : positions) shape.push_back(std::ssize(axis));
  if (const std::optional<Operand> part = cut_out(builder, x, positions, shape)) return *part;
  return rearrange(builder, x, pattern_of(x.shape, positions), shape, fill);
}

Operand reshape(Builder& builder, const Operand& x, const Shape& shape) {
  const Operand same{x.block, shape};
  if (same.channels() == x.channels() || (same.channels() % 4 == 0 && x.channels() % 4 == 0)) return same;
  return rearrange(builder, x, pattern_of(shape, all_positions(shape)), shape);
}

// Broadcasting and tiling both repeat the source along each axis.
Operand expand(Builder& builder, const Operand& x, const Shape& shape) {
  if (x.shape.count() == shape.count()) return reshape(builder, x, shape);
  Shape view;
  while (view.rank() + x.shape.rank() < shape.rank()) view.push_back(1);
  for (const int64_t side : x.shape) view.push_back(side);
  std::vector<Ints> positions = all_positions(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    for (int64_t& position : positions[axis]) position %= view[axis];
  }
  return pick(builder, {x.block, view}, positions);
}

std::vector<Rule> movement_rules() {
  return {{"Cast", same_elements},
          {"Concat", concatenate},
          {"DepthToSpace", exchange_depth_and_space<false>},
          {"Expand", repeat},
          {"Flatten", same_elements},
          {"Gather", gather},
          {"Identity", same_elements},
          {"Pad", pad},
          {"Reshape", same_elements},
          {"Slice", slice},
          {"SpaceToDepth", exchange_depth_and_space<true>},
          {"Split", split},
          {"Squeeze", same_elements},
          {"Tile", repeat},
          {"Transpose", transpose},
          {"Unsqueeze", same_elements}};
}

}  // namespace sinew::gpu
