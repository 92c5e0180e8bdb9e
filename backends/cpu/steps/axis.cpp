// Operators that see their input as [outer, length, inner], and work on each outer slice by itself.

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "backends/cpu/steps/steps.h"
#include "core/compile/axes.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

// Beyond this, a float sum drops small terms, and a float cannot count to the end.
constexpr size_t kLongestSum = 1 << 16;
constexpr size_t kLongestSearch = 1 << 24;

/// Empty unless the axes are neighbours.
std::optional<Reduction> reduction_along(const Shape& shape, Ints axes) {
  if (axes.empty()) return std::nullopt;
  std::sort(axes.begin(), axes.end());
  if (axes.back() - axes.front() + 1 != std::ssize(axes)) return std::nullopt;
  Reduction reduction{.outer = 1, .length = 1, .inner = 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    (axis < axes.front()  ? reduction.outer
     : axis > axes.back() ? reduction.inner
                          : reduction.length) *= shape[axis];
  }
  return reduction;
}

class AxisStep final : public Step {
 public:
  /// Gets some of the slices, and where their results go.
  using Work = std::function<void(const Reduction&, void* out, Values)>;

  /// `cost` is for each element of the input.
  AxisStep(const Target& target, const Graph& graph, const Node& node, const Reduction& shape, int cost,
           Work work)
      : shape_(shape),
        slice_bytes_(graph.output_of(node).type.bytes() / shape.outer),
        work_(std::move(work)) {
    reads = {node.inputs[0]};
    writes = {node.outputs[0]};
    tasks = tasks_for(cost * shape.outer * shape.length * shape.inner, shape.outer, target.threads);
  }

  void run(Values values, Share task, std::byte*) override {
    const Range outer = task.of(shape_.outer);
    Reduction part = shape_;
    part.outer = outer.size();
    part.in = values[reads[0]].data<float>() + outer.begin * part.length * part.inner;
    work_(part, values[writes[0]].data() + outer.begin * slice_bytes_, values);
  }

 private:
  Reduction shape_;
  size_t slice_bytes_;
  Work work_;
};

/// A node that works along neighbouring axes of floats.
struct Site {
  const Target& target;
  const Graph& graph;
  const Node& node;
  Reduction shape;

  std::unique_ptr<Step> step(const char* kernel, int cost, AxisStep::Work work) const {
    auto step = std::make_unique<AxisStep>(target, graph, node, shape, cost, std::move(work));
    step->kernel = kernel;
    return step;
  }
};

template <Fold kFold, bool kAverages = false>
std::unique_ptr<Step> reduce(const Site& site) {
  if (kFold == Fold::Sum && site.shape.length > kLongestSum) return nullptr;
  const float scale = kAverages ? 1.0f / site.shape.length : 1.0f;
  return site.step("reduce", 4,
                   [&kernels = site.target.kernels, scale](const Reduction& part, void* out, Values) {
                     kernels.reduce(part, kFold, scale, static_cast<float*>(out));
                   });
}

std::unique_ptr<Step> arg_max(const Site& site) {
  if (site.node.integer("select_last_index", 0) || site.shape.length > kLongestSearch) return nullptr;
  return site.step("arg max", 4, [&kernels = site.target.kernels](const Reduction& part, void* out, Values) {
    kernels.arg_max(part, static_cast<int64_t*>(out));
  });
}

std::unique_ptr<Step> softmax(const Site& site) {
  if (site.shape.length > kLongestSum) return nullptr;
  return site.step("softmax", 20, [&kernels = site.target.kernels](const Reduction& part, void* out, Values) {
    kernels.softmax(part, static_cast<float*>(out));
  });
}

template <bool kCentres>
std::unique_ptr<Step> normalise_layer(const Site& site) {
  const Node& node = site.node;
  const Shape& shape = site.graph.input_of(node, 0).type.shape;
  const auto spans_a_row = [&](ValueId id) {
    return id == kAbsent || site.graph.values[id].type == TensorType{DType::Float32, {shape.back()}};
  };
  const std::span<const ValueId> parameters = std::span(node.inputs).subspan(1);
  const bool gives_statistics =
      std::ranges::any_of(std::span(node.outputs).subspan(1), [](ValueId id) { return id != kAbsent; });
  if (gives_statistics || std::cmp_not_equal(site.shape.length, shape.back()) ||
      site.shape.length > kLongestSum)
    return nullptr;
  if (!std::ranges::all_of(parameters, spans_a_row)) return nullptr;
  auto step = site.step(
      "normalise", 12,
      [&kernels = site.target.kernels, epsilon = node.real("epsilon", 1e-5f), scale = node.inputs[1],
       bias = node.has_input(2) ? node.inputs[2] : kAbsent](const Reduction& part, void* out, Values values) {
        kernels.standardise(
            {.rows = {part.in, part.length, static_cast<float*>(out), part.length, part.outer, part.length},
             .centres = kCentres,
             .epsilon = epsilon,
             .scale = values[scale].data<float>(),
             .bias = bias == kAbsent ? nullptr : values[bias].data<float>()});
      });
  step->reads = node.inputs;
  return step;
}

/// Only where the axes that move come last, and two runs of them change places.
std::unique_ptr<Step> transpose(const Site& site) {
  if (site.shape.inner != 1) return nullptr;
  const Shape& shape = site.graph.input_of(site.node, 0).type.shape;
  Ints order = permutation_of(site.graph, site.node);
  std::erase_if(order, [&](int64_t axis) { return shape[axis] == 1; });
  Ints axes = order;
  std::ranges::sort(axes);
  const auto [moved, first] = std::ranges::mismatch(order, axes);
  if (moved == order.end()) return nullptr;
  const int64_t first_moved = *first, first_column = *moved;
  std::rotate(first, std::ranges::find(axes, first_column), axes.end());
  if (axes != order) return nullptr;

  Site matrices = site;
  matrices.shape = {.outer = 1, .length = 1, .inner = 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    (axis < first_moved    ? matrices.shape.outer
     : axis < first_column ? matrices.shape.length
                           : matrices.shape.inner) *= shape[axis];
  }
  return matrices.step("transpose", 6,
                       [&kernels = site.target.kernels](const Reduction& part, void* out, Values) {
                         kernels.transpose(part, static_cast<float*>(out));
                       });
}

struct Method {
  std::string_view op;
  std::unique_ptr<Step> (*make)(const Site&);
};

constexpr Method kMethods[] = {{"ArgMax", arg_max},
                               {"LayerNormalization", normalise_layer<true>},
                               {"RMSNormalization", normalise_layer<false>},
                               {"ReduceMax", reduce<Fold::Max>},
                               {"ReduceMean", reduce<Fold::Sum, true>},
                               {"ReduceMin", reduce<Fold::Min>},
                               {"ReduceSum", reduce<Fold::Sum>},
                               {"Softmax", softmax},
                               {"Transpose", transpose}};

}  // namespace

std::unique_ptr<Step> make_axis_step(const Target& target, const Graph& graph, const Node& node) {
  const Method* method = std::ranges::find(kMethods, node.op, &Method::op);
  if (method == std::end(kMethods) || !holds_floats(graph.input_of(node, 0)) || node.outputs[0] == kAbsent)
    return nullptr;
  const std::optional<Reduction> shape =
      reduction_along(graph.input_of(node, 0).type.shape, working_axes(graph, node).value_or(Ints()));
  return shape ? method->make({target, graph, node, *shape}) : nullptr;
}

}  // namespace sinew::cpu
