// Sums, extremes and their kin along axes.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

enum class Start { Zero, One, Lowest, Highest };
enum class Finish { None, Mean, Root, Log };

using Fold = void (*)(const Walk& walk, const Tensor& totals, const Tensor& values);

template <typename T, typename Function>
void fold_with(const Walk& walk, const Tensor& totals, const Tensor& values) {
  // A long row of floats is summed in double, so that its small terms still count.
  using Wide = std::conditional_t<std::is_integral_v<T>, T, double>;
  const int64_t length = walk.row_length();
  const Walk::Offsets steps = walk.steps();
  walk.for_each_row([&](const Walk::Offsets& at) {
    T* to = totals.data<T>() + at[0];
    const T* from = values.data<T>() + at[1];
    if (steps[0] != 0) {
      for (int64_t i = 0; i < length; ++i)
        to[i * steps[0]] = Function{}(to[i * steps[0]], from[i * steps[1]]);
      return;
    }
    Wide total = *to;
    for (int64_t i = 0; i < length; ++i) total = Function{}(total, static_cast<Wide>(from[i * steps[1]]));
    *to = static_cast<T>(total);
  });
}

struct Reduction {
  template <typename Function>
  constexpr Reduction(std::string_view op, Start first, Function, Finish last = Finish::None)
      : name(op),
        start(first),
        finish(last),
        folds{fold_with<float, Function>, fold_with<double, Function>, fold_with<int64_t, Function>} {}

  std::string_view name;
  Start start;
  Finish finish;
  std::array<Fold, 3> folds;
};

constexpr auto kSum = [](auto total, auto x) { return plus(total, x); };
constexpr auto kSumSquares = [](auto total, auto x) { return plus(total, times(x, x)); };
constexpr auto kLogSumExp = []<typename T>(T total, T x) {
  const auto high = static_cast<double>(larger(total, x));
  const auto low = static_cast<double>(smaller(total, x));
  return cast<T>(std::isinf(high) ? high : high + std::log1p(std::exp(low - high)));
};

constexpr Reduction kReductions[] = {
    {"ReduceL1", Start::Zero, [](auto total, auto x) { return plus(total, magnitude(x)); }},
    {"ReduceL2", Start::Zero, kSumSquares, Finish::Root},
    {"ReduceLogSum", Start::Zero, kSum, Finish::Log},
    {"ReduceLogSumExp", Start::Lowest, kLogSumExp},
    {"ReduceMax", Start::Lowest, [](auto total, auto x) { return larger(total, x); }},
    {"ReduceMean", Start::Zero, kSum, Finish::Mean},
    {"ReduceMin", Start::Highest, [](auto total, auto x) { return smaller(total, x); }},
    {"ReduceProd", Start::One, [](auto total, auto x) { return times(total, x); }},
    {"ReduceSum", Start::Zero, kSum},
    {"ReduceSumSquare", Start::Zero, kSumSquares},
};

template <typename T>
void reduce_values(const Reduction& reduction, const Walk& walk, const Tensor& values, const Tensor& result,
                   DType declared) {
  const std::array<T, 4> starts{0, 1, declared == DType::Bool ? 0 : kLowest<T>, kHighest<T>};
  const std::span<T> totals = result.values<T>();
  std::fill(totals.begin(), totals.end(), starts[static_cast<int>(reduction.start)]);
  reduction.folds[std::is_integral_v<T> ? 2 : std::is_same_v<T, double>](walk, result, values);
  if (reduction.finish == Finish::None) return;
  const int64_t terms = values.count() / result.count();
  for (T& total : totals) {
    const auto sum = static_cast<double>(total);
    total = cast<T>(reduction.finish == Finish::Mean   ? sum / static_cast<double>(terms)
                    : reduction.finish == Finish::Root ? std::sqrt(sum)
                                                       : std::log(sum));
  }
}

Ints reduced_axes(const Site& site) {
  const Ints axes = site.axes(1, site.node.integers("axes"));
  return axes.empty() && !site.flag("noop_with_empty_axes") ? axis_range(0, site.rank(0)) : axes;
}

Definition reduce(const Site& site) {
  const Shape& from = site.shape(0);
  const auto reduced = axis_set(reduced_axes(site), from.rank());
  Shape kept;
  Shape dropped;
  for (int axis = 0; axis < from.rank(); ++axis) {
    kept.push_back(reduced[axis] ? 1 : from[axis]);
    if (!reduced[axis]) dropped.push_back(from[axis]);
  }
  const View view = [](DType dtype) { return dtype == DType::Bool ? DType::Int64 : as_numbers(dtype); };
  const auto run = visit_number(view(site.dtype(0)), []<typename T>(T) { return &reduce_values<T>; });
  const auto kernel = [run, reduction = entry_of(kReductions, site), dtype = site.dtype(0),
                       walk = Walk(from, {broadcast_strides(kept, from), strides_of(from)})](
                          Tensors in, Tensors out) { run(reduction, walk, in[0], out[0], dtype); };
  return {{{site.dtype(0), site.flag("keepdims", true) ? kept : dropped}}, kernel, view};
}

struct RunningTotal {
  bool multiply;
  bool exclusive;
  bool reverse;

  void operator()(Tensors in, Tensors out) const {
    const Lanes lanes(in[0].shape(), wrap_axis(cast<int64_t>(in[1].number(0)), in[0].shape().rank()));
    visit_number(in[0].dtype(), [&]<typename T>(T) {
      for (int64_t outer = 0; outer < lanes.outer; ++outer) {
        const int64_t first = outer * lanes.side * lanes.inner;
        for (int64_t at = first; at < first + lanes.inner; ++at)
          run(lanes, in[0].data<T>() + at, out[0].data<T>() + at);
      }
    });
  }

  template <typename T>
  void run(const Lanes& lanes, const T* from, T* to) const {
    T total = multiply ? 1 : 0;
    for (int64_t i = 0; i < lanes.side; ++i) {
      const int64_t at = (reverse ? lanes.side - 1 - i : i) * lanes.inner;
      const T next = multiply ? times(total, from[at]) : plus(total, from[at]);
      to[at] = exclusive ? total : next;
      total = next;
    }
  }
};

template <bool kMultiply>
Definition running_total(const Site& site) {
  if (site.shape(1).count() != 1) fail("the axis must be one number, but is ", site.shape(1));
  return {{site.type(0)}, RunningTotal{kMultiply, site.flag("exclusive"), site.flag("reverse")}, as_numbers};
}

}  // namespace

std::vector<Operator> reduce_operators() {
  std::vector<Operator> rows{{"CumProd", running_total<true>, 2}, {"CumSum", running_total<false>, 2}};
  add_rows(rows, kReductions, reduce, 2,
           {.reduces = true, .axes = reduced_axes, .layout = {.axes_input = 1}});
  return rows;
}

}  // namespace sinew::operators
