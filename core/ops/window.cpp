#include "core/ops/window.h"

#include "core/ops/traits.h"

namespace sinew {
namespace {

// Positions are ints, which have room for the sum of two numbers within this.
constexpr int64_t kMaxExtent = int64_t{1} << 29;

int within(int64_t value, int64_t least, std::string_view what) {
  if (value < least || value > kMaxExtent) fail(what, " cannot be ", value);
  return static_cast<int>(value);
}

int attribute_at(const Node& node, std::string_view name, size_t index, size_t count, int least) {
  const Ints values = node.integers(name, Ints(count, least));
  if (values.size() != count) fail("attribute '", name, "' needs ", count, " numbers, not ", values.size());
  return within(values[index], least, name);
}

/// Shares out `total`, with an odd pixel at the end or at the start.
void share_padding(WindowAxis& axis, int64_t total, bool odd_one_last) {
  const int half = within(total >> 1, -kMaxExtent, "padding");
  axis.pad_before = static_cast<int>(odd_one_last ? half : total - half);
  axis.pad_after = static_cast<int>(total - axis.pad_before);
}

void slide(WindowAxis& axis, const Node& node, const std::string& auto_pad) {
  if (auto_pad.starts_with("SAME")) {
    const int64_t last = (axis.input + axis.stride - 1) / axis.stride - 1;
    const int64_t missing = last * axis.stride + reach(axis) - axis.input;
    share_padding(axis, std::max<int64_t>(missing, 0), auto_pad == "SAME_UPPER");
  }
  const int padded = within(int64_t{axis.input} + axis.pad_before + axis.pad_after, 0, "a padded side");
  const bool round_up = auto_pad == "NOTSET" && node.integer("ceil_mode", 0) != 0 && traits_of(node).pool;
  const int64_t room = padded - reach(axis) + (round_up ? axis.stride - 1 : 0);
  if (room < 0) fail("a window of ", reach(axis), " does not fit in a side of ", padded);
  axis.output = static_cast<int>(room / axis.stride + 1);
  if (round_up && (axis.output - 1) * axis.stride >= axis.input + axis.pad_before) --axis.output;
}

void spread(WindowAxis& axis, const Node& node, const std::string& auto_pad, int index) {
  const int64_t full = within(int64_t{axis.input - 1} * axis.stride + reach(axis), 0, "an output side") +
                       attribute_at(node, "output_padding", index, 2, 0);
  if (const Ints wanted = node.integers("output_shape"); wanted.size() >= 2) {
    const int64_t excess = full - within(wanted[wanted.size() - 2 + index], 0, "output_shape");
    // A larger output than the taps reach grows at its end.
    share_padding(axis, std::max<int64_t>(excess, 0), auto_pad == "SAME_UPPER");
    axis.pad_after += static_cast<int>(std::min<int64_t>(excess, 0));
  } else if (auto_pad.starts_with("SAME")) {
    const int64_t excess = full - int64_t{axis.input} * axis.stride;
    share_padding(axis, std::max<int64_t>(excess, 0), auto_pad == "SAME_UPPER");
  }
  axis.output = within(full - axis.pad_before - axis.pad_after, 0, "an output side");
}

WindowAxis axis_of(const Graph& graph, const Node& node, int index) {
  const std::string auto_pad = node.text("auto_pad", "NOTSET");
  if (auto_pad != "NOTSET" && auto_pad != "VALID" && auto_pad != "SAME_UPPER" && auto_pad != "SAME_LOWER")
    fail("auto_pad cannot be '", auto_pad, "'");
  const auto side_of = [&](size_t input) {
    const Shape& shape = graph.input_of(node, input).type.shape;
    if (shape.rank() != 4) fail("input ", input, " needs 4 dimensions, but is ", shape);
    return within(shape[1 + index], 1, "a height or width");
  };
  const Traits& traits = traits_of(node);
  WindowAxis axis;
  axis.input = side_of(0);
  axis.taps = traits.convolution ? side_of(1) : attribute_at(node, "kernel_shape", index, 2, 1);
  axis.stride = attribute_at(node, "strides", index, 2, 1);
  axis.dilation = attribute_at(node, "dilations", index, 2, 1);
  if (auto_pad == "NOTSET") {
    axis.pad_before = attribute_at(node, "pads", index, 4, 0);
    axis.pad_after = attribute_at(node, "pads", index + 2, 4, 0);
  }
  if (traits.transposed) {
    spread(axis, node, auto_pad, index);
  } else {
    slide(axis, node, auto_pad);
  }
  return axis;
}

}  // namespace

int64_t reach(const WindowAxis& axis) {
  return within(int64_t{axis.taps - 1} * axis.dilation + 1, 1, "the side of a window");
}

Window window_of(const Graph& graph, const Node& node) {
  return {axis_of(graph, node, 0), axis_of(graph, node, 1)};
}

}  // namespace sinew
