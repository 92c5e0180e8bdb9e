#include <algorithm>
#include <optional>

#include "backends/cpu/steps/steps.h"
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

struct Method {
  std::string_view op;
  /// Without one, it finds the position of the largest.
  std::optional<Fold> fold;
  bool averages = false;
};

constexpr Method kMethods[] = {{"ArgMax"},
                               {"ReduceMax", Fold::Max},
                               {"ReduceMean", Fold::Sum, true},
                               {"ReduceMin", Fold::Min},
                               {"ReduceSum", Fold::Sum}};

class ReductionStep final : public Step {
 public:
  ReductionStep(const Target& target, const Node& node, const Reduction& shape, const Method& method)
      : kernels_(target.kernels),
        shape_(shape),
        fold_(method.fold),
        scale_(method.averages ? 1.0f / shape.length : 1.0f) {
    kernel = fold_ ? "reduce" : "arg max";
    reads = {node.inputs[0]};
    writes = node.outputs;
    tasks = tasks_for(4 * shape.outer * shape.length * shape.inner, shape.outer, target.threads);
  }

  void run(Values values, Share task, std::byte*) override {
    const Range outer = task.of(shape_.outer);
    Reduction part = shape_;
    part.outer = outer.size();
    part.in = values[reads[0]].data<float>() + outer.begin * part.length * part.inner;
    const Tensor& out = values[writes[0]];
    if (fold_) {
      kernels_.reduce(part, *fold_, scale_, out.data<float>() + outer.begin * part.inner);
    } else {
      kernels_.arg_max(part, out.data<int64_t>() + outer.begin * part.inner);
    }
  }

 private:
  const Kernels& kernels_;
  Reduction shape_;
  std::optional<Fold> fold_;
  float scale_;
};

}  // namespace

std::unique_ptr<Step> make_reduction_step(const Target& target, const Graph& graph, const Node& node) {
  const Method* method = std::ranges::find(kMethods, node.op, &Method::op);
  if (method == std::end(kMethods) || (!method->fold && node.integer("select_last_index", 0))) return nullptr;
  const Value& input = graph.input_of(node, 0);
  if (!holds_floats(input)) return nullptr;
  const std::optional<Reduction> shape =
      reduction_along(input.type.shape, working_axes(graph, node).value_or(Ints()));
  if (!shape || shape->length > (method->fold == Fold::Sum ? kLongestSum : kLongestSearch)) return nullptr;
  return std::make_unique<ReductionStep>(target, node, *shape, *method);
}

}  // namespace sinew::cpu
