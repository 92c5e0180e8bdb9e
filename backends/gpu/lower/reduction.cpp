// Reductions, and the operators that are made of them.

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int64_t kTermsPerThread = 64;
// Where there are few results and many terms, as in a global pool, a whole work-group makes each result.
constexpr int64_t kMostResultsByGroup = 2048;
constexpr int64_t kLeastTermsByGroup = 33;
constexpr int64_t kTermsPerGroup = 128 * kTermsPerThread;

struct Fold {
  std::string_view combine = "Add";
  float empty = 0;
  bool squares = false;
  bool averages = false;
  bool takes_root = false;
};

constexpr Fold kSum;
constexpr Fold kMean{.averages = true};
constexpr Fold kMeanSquare{.squares = true, .averages = true};
constexpr Fold kMax{"Max", -kInfinity};

constexpr std::pair<std::string_view, Fold> kReductions[] = {
    {"ReduceL2", {.squares = true, .takes_root = true}},
    {"ReduceMax", kMax},
    {"ReduceMean", kMean},
    {"ReduceMin", {"Min", kInfinity}},
    {"ReduceProd", {"Mul", 1}},
    {"ReduceSum", kSum},
    {"ReduceSumSquare", {.squares = true}},
};

/// Folds neighbouring axes, from `first` to before `last`, and keeps them. The last axis goes alone.
Operand fold_run(Builder& builder, Operand x, int first, int last, Fold& fold) {
  Shape shape = x.shape;
  for (int axis = first; axis < last; ++axis) shape[axis] = 1;
  bool across_lanes = last == shape.rank();
  const int64_t outer = product(shape, 0, first);
  int64_t terms = across_lanes ? x.slices() : product(x.shape, first, last);
  const int64_t inner = x.size() / outer / terms;
  const double scale = fold.averages ? 1.0 / static_cast<double>(product(x.shape, first, last)) : 1;
  do {
    const bool by_group = terms >= kLeastTermsByGroup && outer * inner <= kMostResultsByGroup;
    const int64_t parts = divide_up(terms, by_group ? kTermsPerGroup : kTermsPerThread);
    const Operand result =
        builder.result(parts == 1 ? shape : Shape{outer, parts, inner, 4}, Element::Float4);
    Step step{
        .file = "reduce.kernel",
        .constants = {{"COMBINE", concat("fn_", fold.combine)}},
        .uses = {{"SOURCE_TYPE", x.block}, {"RESULT_TYPE", result.block}},
        .parameters = parameter_words(result.size(), terms, parts, inner, across_lanes ? x.channels() : 0,
                                      fold.squares, fold.empty, parts == 1 ? scale : 1),
        .threads = result.size(),
        .is_by_group = by_group};
    if (by_group) step.constants["BY_GROUP"];
    builder.emit(std::move(step));
    x = result;
    terms = parts;
    across_lanes = fold.squares = false;
  } while (terms > 1);
  return x;
}

/// The axes stay, with a side of 1.
Operand reduce(Builder& builder, Operand x, const Ints& axes, Fold fold) {
  const int rank = x.shape.rank();
  require(!axes.empty());
  std::array<bool, Shape::kMaxRank> is_folded{};
  for (const int64_t axis : axes) is_folded[axis] = true;
  for (int first = 0, last = 1; first < rank; first = last++) {
    if (!is_folded[first]) continue;
    while (last < rank - 1 && is_folded[last]) ++last;
    x = fold_run(builder, x, first, last, fold);
  }
  return x;
}

Ints axes_of(const Builder& builder, const Node& node) {
  return working_axes(builder.graph(), node).value_or(Ints());
}

/// The tensor that a value is the square of, if it is one. A reshape may lie in between.
std::optional<Operand> root_of(Builder& builder, ValueId value) {
  const Node* node = builder.has(value) ? builder.producer(value) : nullptr;
  if (node && traits_of(*node).view) return root_of(builder, node->inputs[0]);
  if (!node || node->op != "Mul") return std::nullopt;
  const Operand root = builder.input(*node, 0);
  return root == builder.input(*node, 1) ? std::optional(root) : std::nullopt;
}

Operand reduction(Builder& builder, const Node& node) {
  Fold fold = std::ranges::find(kReductions, node.op, &std::pair<std::string_view, Fold>::first)->second;
  Operand x = builder.input(node, 0);
  // Squaring on the way saves a step, and a square may not fit in a half.
  if (const std::optional<Operand> root = fold.squares ? std::nullopt : root_of(builder, node.inputs[0])) {
    x = reshape(builder, *root, x.shape);
    fold.squares = true;
  }
  x = reduce(builder, x, axes_of(builder, node), fold);
  if (fold.takes_root) x = compute(builder, {"Sqrt", {x}});
  return reshape(builder, x, builder.graph().output_of(node).type.shape);
}

template <bool kLogarithm>
Operand softmax(Builder& builder, const Node& node) {
  const Operand x = builder.input(node, 0);
  const Ints axes = axes_of(builder, node);
  const Operand largest = reduce(builder, x, axes, kMax);
  const Operand powers = compute(builder, {"ExpOfDifference", {x, largest}});
  const Operand total = reduce(builder, powers, axes, kSum);
  if (!kLogarithm) return compute(builder, {"Div", {powers, total}});
  return compute(builder, {"Sub", {x, {"Add", {largest, {"Log", {total}}}}}});
}

Operand layer_normalisation(Builder& builder, const Node& node) {
  require(node.outputs.size() == 1);
  const Operand x = builder.input(node, 0);
  const Ints axes = axes_of(builder, node);
  const Operand centred = compute(builder, {"Sub", {x, reduce(builder, x, axes, kMean)}});
  const Operand variance = reduce(builder, centred, axes, kMeanSquare);
  const Formula normal{"OverDeviation", {centred, variance, node.real("epsilon", 1e-5f)}};
  if (!node.has_input(2)) return compute(builder, {"Mul", {normal, builder.input(node, 1)}});
  return compute(builder,
                 {"MulAdd", {compute(builder, normal), builder.input(node, 1), builder.input(node, 2)}});
}

}  // namespace

std::vector<Rule> reduction_rules() {
  std::vector<Rule> rules{{"LayerNormalization", layer_normalisation},
                          {"LogSoftmax", softmax<true>},
                          {"Softmax", softmax<false>}};
  for (const auto& [op, fold] : kReductions) rules.push_back({op, reduction});
  return rules;
}

}  // namespace sinew::gpu
