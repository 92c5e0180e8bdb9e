// Resize, as one pass along each axis that changes.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/window.h"

namespace sinew::operators {
namespace {

enum class ResizeMode { Nearest, Linear, Cubic };
enum class Rounding { PreferFloor, PreferCeil, Floor, Ceil };
enum class Mapping { HalfPixel, Symmetric, PyTorch, AlignCorners, Asymmetric, ForNearest, Crop };

struct Method {
  explicit Method(const Site& site)
      : mode(static_cast<ResizeMode>(site.choice("mode", {"nearest", "linear", "cubic"}))),
        rounding(static_cast<Rounding>(
            site.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
        mapping(static_cast<Mapping>(
            site.choice("coordinate_transformation_mode",
                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                         "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}))),
        antialias(site.flag("antialias") && mode != ResizeMode::Nearest),
        exclude_outside(site.flag("exclude_outside")),
        cubic_a(site.node.real("cubic_coeff_a", -0.75f)) {}

  ResizeMode mode;
  Rounding rounding;
  Mapping mapping;
  bool antialias;
  bool exclude_outside;
  float cubic_a;
};

struct Axis {
  int64_t input = 0;
  int64_t output = 0;
  double scale = 1;
  /// The part of the input that tf_crop_and_resize takes, as shares of it.
  double start = 0;
  double end = 1;

  bool unchanged() const { return scale == 1 && start == 0 && end == 1; }
};

Floats floats_of(const Site& site, size_t input) {
  if (!site.has(input) || site.shape(input).count() == 0) return {};
  site.require_short(input);
  const Tensor tensor = site.constant(input).as(DType::Float32);
  return {tensor.data<float>(), tensor.data<float>() + tensor.count()};
}

/// Gives the listed axes one scale, so that none is larger, or none is smaller, than was asked.
void keep_aspect_ratio(const std::vector<Axis*>& listed, bool not_larger) {
  double scale = listed.front()->scale;
  for (const Axis* axis : listed)
    scale = not_larger ? std::min(scale, axis->scale) : std::max(scale, axis->scale);
  for (Axis* axis : listed) {
    axis->scale = scale;
    axis->output = cast<int64_t>(std::round(scale * static_cast<double>(axis->input)));
  }
}

/// Releases of ONNX disagree on whether the last corner lies at the fractional size or at the rounded one.
void require_whole_size(const Axis& axis) {
  const auto size = cast<float>(axis.scale * cast<double>(axis.input));
  if (axis.output > 1 && size != cast<float>(axis.output))
    fail_as_unsupported("align_corners with scales that give a fractional size (", size,
                        ") is not supported; export with sizes");
}

std::vector<Axis> axes_of(const Site& site, const Method& method) {
  site.require_rank(0, 1);
  std::vector<Axis> axes;
  for (const int64_t side : site.shape(0)) axes.push_back({side, side});
  const Ints named = site.node.integers("axes", axis_range(0, site.rank(0)));
  axis_set(named, site.rank(0));
  std::vector<Axis*> listed;
  for (const int64_t axis : named) listed.push_back(&axes[wrap_axis(axis, site.rank(0))]);

  const Floats region = method.mapping == Mapping::Crop ? floats_of(site, 1) : Floats();
  const Floats scales = floats_of(site, 2);
  const Ints sizes = site.ints(3);
  if ((sizes.empty() ? scales.size() : sizes.size()) != listed.size() || listed.empty() ||
      (!region.empty() && region.size() != 2 * listed.size()))
    fail("the scales, sizes or region do not fit ", listed.size(), " axes");
  for (size_t i = 0; i < listed.size(); ++i) {
    Axis& axis = *listed[i];
    axis.output = sizes.empty() ? cast<int64_t>(static_cast<float>(axis.input) * scales[i]) : sizes[i];
    axis.scale =
        sizes.empty() ? scales[i] : static_cast<double>(axis.output) / static_cast<double>(axis.input);
    if (sizes.empty() && method.mapping == Mapping::AlignCorners) require_whole_size(axis);
    if (!region.empty()) axis = {axis.input, axis.output, axis.scale, region[i], region[i + listed.size()]};
  }
  const int policy = site.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != 0 && !sizes.empty()) keep_aspect_ratio(listed, policy == 1);
  for (const Axis& axis : axes) {
    if (axis.output < 0 || std::max(axis.input, axis.output) > 1 << 24 ||
        (axis.input == 0 && axis.output > 0))
      fail("cannot resize a side of ", axis.input, " to ", axis.output);
  }
  return axes;
}

/// Where an output position lies in the input. Rounding to float keeps a scale such as 0.6f from
/// landing just short of a pixel.
float source_of(const Axis& axis, Mapping mapping, double position) {
  const auto input = static_cast<double>(axis.input);
  const double length = axis.scale * input;
  const double centred = (position + 0.5) / axis.scale - 0.5;
  const double share = axis.output > 1 ? position / cast<double>(axis.output - 1) : 0;
  const double cropped = axis.start + (axis.end - axis.start) * (axis.output > 1 ? share : 0.5);
  // clang-format off
  switch (mapping) {
    case Mapping::Symmetric: return cast<float>(centred + input / 2 * (1 - cast<double>(axis.output) / length));
    case Mapping::PyTorch: return axis.output > 1 ? cast<float>(centred) : 0;
    case Mapping::AlignCorners: return cast<float>(share * (input - 1));
    case Mapping::Asymmetric: return cast<float>(position / axis.scale);
    case Mapping::ForNearest: return cast<float>(centred + 0.5);
    case Mapping::Crop: return cast<float>(cropped * (input - 1));
    case Mapping::HalfPixel: break;
  }
  // clang-format on
  return cast<float>(centred);
}

int clamped(double position, const Axis& axis) {
  return static_cast<int>(std::clamp<int64_t>(cast<int64_t>(position), 0, axis.input - 1));
}

int nearest(float source, const Axis& axis, Rounding rounding) {
  const std::array positions{std::ceil(source - 0.5), std::floor(source + 0.5), std::floor(double{source}),
                             std::ceil(double{source})};
  return clamped(positions[static_cast<int>(rounding)], axis);
}

struct Tap {
  int position;
  float weight;
};

/// None where the output lies outside the input, and so takes the extrapolation value.
std::vector<Tap> taps_at(const Axis& axis, const Method& method, int64_t output) {
  const float source = source_of(axis, method.mapping, static_cast<double>(output));
  if (method.mapping == Mapping::Crop && !(source >= 0 && source <= static_cast<float>(axis.input - 1)))
    return {};
  if (method.mode == ResizeMode::Nearest) return {{nearest(source, axis, method.rounding), 1}};
  const double stretch = method.antialias ? std::max(1 / axis.scale, 1.0) : 1;
  const double radius = (method.mode == ResizeMode::Cubic ? 2 : 1) * stretch;
  std::vector<Tap> taps;
  float total = 0;
  for (auto at = cast<int64_t>(std::floor(source - radius)) + 1; cast<double>(at) < source + radius; ++at) {
    const auto distance = static_cast<float>(std::abs(cast<double>(at) - source) / stretch);
    const float weight =
        method.mode == ResizeMode::Cubic ? cubic_weight(distance, method.cubic_a) : 1 - distance;
    if (method.exclude_outside && (at < 0 || at >= axis.input)) continue;
    taps.push_back({clamped(cast<double>(at), axis), weight});
    total += weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

struct Pass {
  Lanes lanes;
  /// For each output position.
  std::vector<std::vector<Tap>> taps;
  /// Empty in the last pass, which writes the output.
  Tensor result;

  void run(const float* from, float* to, float extrapolation) const {
    for (int64_t outer = 0; outer < lanes.outer; ++outer, from += lanes.side * lanes.inner) {
      for (const std::vector<Tap>& sources : taps) {
        if (lanes.inner == 1) {
          *to = sources.empty() ? extrapolation : 0;
          for (const Tap& tap : sources) *to += tap.weight * from[tap.position];
        } else {
          std::fill_n(to, lanes.inner, sources.empty() ? extrapolation : 0);
          for (const Tap& tap : sources)
            add_scaled(to, from + tap.position * lanes.inner, tap.weight, lanes.inner);
        }
        to += lanes.inner;
      }
    }
  }
};

/// The axes that change, the last first. Those that shrink come before the rest, so that no tensor between
/// two passes is larger than both the input and the output.
std::vector<int> order_of_passes(const std::vector<Axis>& axes) {
  std::vector<int> order;
  for (int index = std::ssize(axes) - 1; index >= 0; --index)
    if (!axes[index].unchanged()) order.push_back(index);
  std::stable_partition(order.begin(), order.end(),
                        [&](int index) { return axes[index].output < axes[index].input; });
  return order;
}

/// Their taps are made only for a kernel that will run.
std::vector<Pass> passes_of(const Site& site, const std::vector<Axis>& axes, const Method& method) {
  constexpr int64_t kTableBytesForEachPosition = 64;
  Shape shape = site.shape(0);
  std::vector<Pass> passes;
  for (const int index : order_of_passes(axes)) {
    const Axis& axis = axes[index];
    if (!passes.empty()) passes.back().result = site.scratch(DType::Float32, shape.count());
    Pass& pass = passes.emplace_back(Pass{Lanes(shape, index)});
    site.held_bytes +=
        operations_of({std::max(axis.output, method.antialias ? axis.input : 0), kTableBytesForEachPosition});
    for (int64_t i = 0; site.binding && i < axis.output; ++i) pass.taps.push_back(taps_at(axis, method, i));
    shape[index] = axis.output;
  }
  return passes;
}

Definition resize(const Site& site) {
  const Method method(site);
  const std::vector<Axis> axes = axes_of(site, method);
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.output);
  require_within_tensor_limit({site.dtype(0), shape});
  const bool rounds = !is_float(site.dtype(0));
  const auto kernel = [passes = passes_of(site, axes, method), rounds,
                       extrapolation = site.node.real("extrapolation_value", 0)](Tensors in, Tensors out) {
    if (passes.empty()) convert(in[0], out[0]);
    const float* from = in[0].data<float>();
    for (const Pass& pass : passes) {
      float* to = (pass.result ? pass.result : out[0]).data<float>();
      pass.run(from, to, extrapolation);
      from = to;
    }
    if (!rounds) return;
    for (float& value : out[0].values<float>()) value = std::nearbyint(value);
  };
  return {{{site.dtype(0), shape}}, kernel, as_float};
}

Ints resized_axes(const Site& site) {
  const std::vector<int> changed = order_of_passes(axes_of(site, Method(site)));
  return {changed.begin(), changed.end()};
}

}  // namespace

std::vector<Operator> resize_operators() {
  constexpr AxisParameters kLayout{.axes_attribute = true, .per_axis_inputs = {1, 3}};
  return {{"Resize", resize, 4, {.axes = resized_axes, .layout = kLayout, .shape_input = 3}}};
}

}  // namespace sinew::operators

namespace sinew {

std::vector<ResizeTap> resize_taps(const Graph& graph, const Node& node, int axis) {
  using namespace operators;
  const Site site{graph, node};
  const Method method(site);
  const Axis along = axes_of(site, method)[wrap_axis(axis, site.rank(0))];
  std::vector<ResizeTap> result;
  for (int i = 0; i < along.output; ++i) {
    const std::vector<Tap> taps = along.unchanged() ? std::vector<Tap>{{i, 1}} : taps_at(along, method, i);
    if (taps.empty() || taps.size() > 2) return {};
    result.push_back(
        {taps.front().position, taps.back().position, taps.size() == 2 ? taps.back().weight : 0});
  }
  return result;
}

}  // namespace sinew
