#include "core/ops/families.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

enum class PadMode { Constant, Reflect, Edge, Wrap };

struct PaddedAxis {
  /// Negative pads crop the input to `kept` positions from `first`, before anything is added.
  int64_t first = 0;
  int64_t kept = 0;
  int64_t before = 0;
  int64_t after = 0;
  /// In elements.
  int64_t input_step = 0;
  int64_t output_step = 0;
};

struct PadKernel {
  PadMode mode;
  size_t element_size;
  /// Up to the last axis that changes.
  std::vector<PaddedAxis> axes;

  void operator()(Tensors in, Tensors out) const {
    if (axes.empty()) return convert(in[0], out[0]);
    pad(0, in[0].data(), out[0].data(), optional_data(in, 2));
  }

  /// The kept position whose value goes to `position`, which lies outside them.
  int64_t source(int64_t position, int64_t kept) const {
    if (mode == PadMode::Edge || kept == 1) return position < 0 ? 0 : kept - 1;
    const int64_t period = mode == PadMode::Wrap ? kept : 2 * (kept - 1);
    const int64_t phase = (position % period + period) % period;
    return phase < kept ? phase : period - phase;
  }

  void pad(size_t index, const std::byte* from, std::byte* to, const std::byte* value) const {
    const PaddedAxis& axis = axes[index];
    const auto step = static_cast<int64_t>(axis.output_step * element_size);
    const size_t input_step = axis.input_step * element_size;
    std::byte* inside = to + axis.before * step;
    from += axis.first * input_step;
    if (index + 1 == axes.size()) {
      std::memcpy(inside, from, axis.kept * step);
    } else {
      for (int64_t i = 0; i < axis.kept; ++i) pad(index + 1, from + i * input_step, inside + i * step, value);
    }
    for (const auto& [start, count] :
         {std::pair(-axis.before, axis.before), std::pair(axis.kept, axis.after)}) {
      if (mode == PadMode::Constant) {
        fill(inside + start * step, count * axis.output_step, value, element_size);
        continue;
      }
      for (int64_t i = start; i < start + count; ++i)
        std::memcpy(inside + i * step, inside + source(i, axis.kept) * step, step);
    }
  }
};

PaddedAxis padded_axis(int64_t side, int64_t before, int64_t after, PadMode mode) {
  constexpr int64_t kMost = int64_t{1} << 48;
  const bool in_range = std::min(before, after) >= -kMost && std::max(before, after) <= kMost;
  const int64_t total = in_range ? side + before + after : -1;
  if (total < 0) fail("cannot pad a side of ", side, " by ", before, " and ", after);
  const int64_t first = std::clamp<int64_t>(-before, 0, side);
  const int64_t kept = std::clamp(side + after, first, side) - first;
  if (kept == 0 && total > 0 && mode != PadMode::Constant) fail("there is nothing to repeat in the padding");
  const int64_t leading = std::clamp<int64_t>(before, 0, total);
  return {first, kept, leading, total - leading - kept};
}

Definition pad(const Site& site) {
  const auto mode = static_cast<PadMode>(site.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  site.require_dtype(2, site.dtype(0));
  site.require_count(2, 1);
  const Shape& from = site.shape(0);
  const Ints listed = site.ints(3, axis_range(0, from.rank()));
  const Ints pads = site.ints(1);
  if (pads.size() != 2 * listed.size()) fail("pads [", join(pads), "] do not fit ", listed.size(), " axes");
  axis_set(listed, from.rank());

  Shape shape = from;
  std::vector<PaddedAxis> axes;
  for (const int64_t side : from) axes.push_back({.kept = side});
  int changed = 0;
  for (size_t i = 0; i < listed.size(); ++i) {
    const int axis = wrap_axis(listed[i], from.rank());
    const int64_t after = pads[i + listed.size()];
    axes[axis] = padded_axis(from[axis], pads[i], after, mode);
    shape[axis] += pads[i] + after;
    if (pads[i] != 0 || after != 0) changed = std::max(changed, axis + 1);
  }
  axes.resize(changed);
  for (int axis = 0; axis < changed; ++axis) {
    axes[axis].input_step = product(from, axis + 1, from.rank());
    axes[axis].output_step = product(shape, axis + 1, from.rank());
  }
  return {{{site.dtype(0), shape}}, PadKernel{mode, size_of(site.dtype(0)), axes}};
}

Ints padded_axes(const Site& site) {
  const Ints listed = site.axes(3, axis_range(0, site.rank(0)));
  const Ints pads = site.ints(1);
  Ints axes;
  for (size_t i = 0; i < listed.size(); ++i)
    if (pads[i] != 0 || pads[i + listed.size()] != 0) axes.push_back(listed[i]);
  return axes;
}

}  // namespace

std::vector<Operator> pad_operators() {
  return {{"Pad", pad, 4, {.axes = padded_axes, .layout = {.axes_input = 3, .per_axis_inputs = {1, 1}}}}};
}

}  // namespace sinew::operators
