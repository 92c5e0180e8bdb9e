// Pools and Resize.

#include "backends/gpu/lower/builder.h"
#include "core/ops/window.h"

namespace sinew::gpu {
namespace {

using Taps = std::vector<ResizeTap>;

template <bool kAverages>
Operand pool(Builder& builder, const Node& node) {
  const auto [y, x] = window_of(builder.graph(), node);
  require(node.outputs.size() == 1 && int64_t{x.taps} * y.taps <= kMaxLoop);
  const Operand source = builder.input(node, 0);
  const Operand result =
      builder.result(builder.graph().output_of(node).type.shape, builder.element_of(source));
  const int padding = node.integer("count_include_pad", 0) != 0;
  Step step{.file = "pool.kernel",
            .uses = {window_on("SOURCE_TYPE", source), window_on("RESULT_TYPE", result)},
            .parameters = parameter_words(
                result.size(), result.slices(), result.channels(), x.output, y.output, x.input, y.input,
                x.taps, y.taps, x.stride, y.stride, x.dilation, y.dilation, x.pad_before, y.pad_before,
                -padding * x.pad_before, -padding * y.pad_before, x.input + padding * x.pad_after,
                y.input + padding * y.pad_after, kAverages ? 0 : -std::numeric_limits<float>::infinity()),
            .threads = result.size()};
  if (kAverages) step.constants["AVERAGE"];
  builder.emit(std::move(step));
  return result;
}

bool is_unchanged(const Taps& taps, int64_t side) {
  int position = 0;
  return std::ssize(taps) == side && std::ranges::all_of(taps, [&](const ResizeTap& tap) {
           return tap.first == position++ && tap.weight == 0;
         });
}

/// Resizes an axis and the next, neither of which is the last.
Operand resize_pair(Builder& builder, const Operand& x, int axis, const Taps& rows, const Taps& columns) {
  Shape shape = x.shape;
  shape[axis] = std::ssize(rows);
  shape[axis + 1] = std::ssize(columns);
  std::vector<uint32_t> table;
  for (const Taps* taps : {&rows, &columns}) {
    for (const ResizeTap& tap : *taps) {
      const std::vector<uint32_t> words = parameter_words(tap.first, tap.second, tap.weight);
      table.insert(table.end(), words.begin(), words.end());
    }
  }
  const Operand result = builder.result(shape, builder.element_of(x));
  const int64_t slices = x.size() / product(x.shape, 0, axis + 2);
  builder.emit({.file = "resize.kernel",
                .uses = {{"SOURCE_TYPE", x.block},
                         {"", builder.table(std::move(table))},
                         {"RESULT_TYPE", result.block, slices}},
                .parameters = parameter_words(result.size(), slices, columns.size(), rows.size(),
                                              x.shape[axis + 1], x.shape[axis]),
                .threads = result.size()});
  return result;
}

Operand resize_linearly(Builder& builder, Operand x, std::vector<Taps> taps, const Shape& shape) {
  // A leading side of 1 gives every axis a neighbour, and a trailing one takes the last axis out of the
  // lanes.
  require(shape.rank() + 2 <= Shape::kMaxRank);
  Shape view{1};
  for (const int64_t side : x.shape) view.push_back(side);
  if (!is_unchanged(taps.back(), x.channels())) view.push_back(1);
  taps.insert(taps.begin(), Taps(1));
  x = reshape(builder, x, view);
  for (int axis = view.rank() - 2; axis > 0; --axis) {
    if (is_unchanged(taps[axis], view[axis])) continue;
    x = resize_pair(builder, x, axis - 1, taps[axis - 1], taps[axis]);
    --axis;
  }
  return reshape(builder, x, shape);
}

Operand resize(Builder& builder, const Node& node) {
  const Operand x = builder.input(node, 0);
  for (size_t index = 1; index < node.inputs.size(); ++index) {
    require(!node.has_input(index) || builder.graph().input_of(node, index).constant);
  }
  std::vector<Taps> taps;
  std::vector<Ints> nearest;
  bool is_nearest = true;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    require(!taps.emplace_back(resize_taps(builder.graph(), node, axis)).empty());
    Ints& positions = nearest.emplace_back();
    for (const ResizeTap& tap : taps.back()) {
      positions.push_back(tap.first);
      is_nearest = is_nearest && tap.weight == 0;
    }
  }
  if (is_nearest) return pick(builder, x, nearest);
  return resize_linearly(builder, x, std::move(taps), builder.graph().output_of(node).type.shape);
}

}  // namespace

std::vector<Rule> sampling_rules() {
  return {{"AveragePool", pool<true>}, {"MaxPool", pool<false>}, {"Resize", resize}};
}

}  // namespace sinew::gpu
