#include "tests/core/compile/random_graph.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/core/compile/checks.h"

namespace sinew::test {
namespace {

constexpr int64_t kMostElements = 1500;

/// Proposes a few nodes at a time, and keeps those that shape inference accepts.
class Generator : public Network {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Graph generate(int length) {
    made_.push_back(input("x", {pick({1, 1, 2}), pick({2, 4, 6}), pick({1, 4, 6}), pick({3, 4})}));
    while (std::ssize(made_) <= length) try_to_grow();
    graph().outputs = {made_.back()};
    for (int64_t extra = below(3); extra > 0; --extra) graph().outputs.push_back(made_[below(made_.size())]);
    return graph();
  }

 private:
  int64_t below(int64_t end) { return random_() % end; }
  int64_t pick(const Ints& options) { return options[below(options.size())]; }
  std::string pick_name(const std::vector<std::string>& options) { return options[below(options.size())]; }
  Shape shape(ValueId id) { return graph().values[id].type.shape; }
  int64_t any_axis(ValueId x) { return below(2 * shape(x).rank()) - shape(x).rank(); }

  void try_to_grow() {
    const size_t known = graph().nodes.size();
    const ValueId x = below(5) ? made_.back() : made_[below(made_.size())];
    const auto recipes = {&Generator::convolve,  &Generator::convolve,   &Generator::activate,
                          &Generator::activate,  &Generator::combine,    &Generator::combine,
                          &Generator::rearrange, &Generator::along_axis, &Generator::per_axis,
                          &Generator::normalise};
    try {
      const ValueId result = (this->*recipes.begin()[below(recipes.size())])(x);
      for (size_t i = known; i < graph().nodes.size(); ++i) infer(graph().nodes[i]);
      const int64_t count = shape(result).count();
      if (count < 4 || count > kMostElements || shape(result).rank() < 2) fail("not worth going on from");
      made_.push_back(result);
    } catch (const Error&) {
      graph().nodes.resize(known);
    }
  }

  void infer(const Node& node) {
    const std::vector<TensorType> types = find_operator(node.op)->infer(graph(), node);
    for (size_t i = 0; i < types.size(); ++i) graph().values[node.outputs[i]].type = types[i];
  }

  ValueId convolve(ValueId x) {
    const Shape s = shape(x);
    if (s.rank() != 4 || below(6) == 0) return node("MatMul", {x, weights({s.back(), pick({s.back(), 3})})});
    if (below(6) == 0) return windowed("MaxPool", {x}, {{"kernel_shape", Ints{2, 1}}});
    if (below(6) == 0)
      return windowed("ConvTranspose", {x, weights({2, 2, 2, s[1]})}, {{"strides", Ints{2, 1}}});
    return conv(x, s[1], pick({s[1], s[1], 2, 4}), pick({1, 3}));
  }

  ValueId activate(ValueId x) {
    if (below(4) == 0) return node("Mul", {x, node(pick_name({"Sigmoid", "HardSigmoid"}), {x})});
    if (below(4) == 0) return node("Clip", {x, below(2) ? scalar(-0.7f) : kAbsent, scalar(2)});
    return node(pick_name({"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Abs", "Identity"}), {x});
  }

  ValueId combine(ValueId x) {
    ValueId other = made_[made_.size() - 1 - below(std::min<size_t>(made_.size(), 5))];
    if (below(2) == 0) {
      const Shape s = shape(x);
      Shape broadcast;
      for (int axis = below(s.rank() + 1); axis < s.rank(); ++axis)
        broadcast.push_back(below(3) ? 1 : s[axis]);
      other = weights(broadcast);
    }
    const std::string op = pick_name({"Add", "Add", "Mul", "Sum", "Max", "Min", "PRelu"});
    if (other != x && below(6) == 0) return node("Sub", {x, other});
    return below(3) ? node(op, {x, other}) : node(op, {other, x});
  }

  ValueId rearrange(ValueId x) {
    const Shape s = shape(x);
    Ints sides(s.begin(), s.end());
    if (below(2) == 0) {
      std::iota(sides.begin(), sides.end(), 0);
      std::shuffle(sides.begin(), sides.end(), random_);
      return transpose(x, sides);
    }
    const int64_t axis = below(s.rank() - 1);
    if (below(3) == 0) {
      std::swap(sides[axis], sides[axis + 1]);
    } else if (s.rank() > 3) {
      sides[axis + 1] *= sides[axis];
      sides.erase(sides.begin() + axis);
    } else {
      sides[axis + 1] = -1;
      sides.insert(sides.begin() + axis + 1, pick({1, 2, 3}));
    }
    return reshape(x, sides);
  }

  ValueId along_axis(ValueId x) {
    const int64_t axis = any_axis(x);
    switch (below(6)) {
      case 0:
        return concat({x, made_[below(made_.size())], x}, axis);
      case 1:
        return node_with_outputs("Split", {x}, 2, {{"axis", axis}, {"num_outputs", int64_t{2}}})[below(2)];
      case 2:
        return node("Slice", {x, ints({pick({0, 1, -1})}), ints({pick({9, -9})}), ints({axis}),
                              ints({pick({1, 2, -1})})});
      case 3:
        return node("Softmax", {x}, {{"axis", axis}});
      case 4:
        return node("Gather", {x, ints({0, -1, 0})}, {{"axis", axis}});
      default:
        return node(pick_name({"ReduceMean", "ReduceMax"}), {x, ints({axis})}, {{"keepdims", below(2)}});
    }
  }

  ValueId per_axis(ValueId x) {
    const int rank = shape(x).rank();
    Ints numbers(2 * rank);
    for (int i = 0; i < 2 * rank; ++i) numbers[i] = i % rank >= rank - 2 ? below(2) : below(10) == 0;
    if (below(2))
      return node("Pad", {x, ints(numbers)}, {{"mode", pick_name({"constant", "constant", "edge"})}});
    numbers.resize(rank);
    for (int64_t& number : numbers) ++number;
    if (below(3) == 0) return node("Tile", {x, ints(numbers)});
    if (below(2) == 0) return node("Resize", {x, kAbsent, kAbsent, ints({5})}, {{"axes", Ints{any_axis(x)}}});
    return node("Resize", {x, kAbsent, constant(Tensor::of<int64_t>({rank}, numbers).as(DType::Float32))},
                {{"mode", pick_name({"nearest", "linear"})}});
  }

  /// A large epsilon keeps rounding errors from growing where the numbers are nearly equal.
  ValueId normalise(ValueId x) {
    const int64_t channels = shape(x)[1];
    if (below(2) == 0) return batch_norm(x, channels);
    const std::vector<ValueId> inputs{x, weights({channels}), weights({channels})};
    if (below(2) == 0) return node("InstanceNormalization", inputs, {{"epsilon", 0.5f}});
    return node("GroupNormalization", inputs, {{"epsilon", 0.5f}, {"num_groups", int64_t{2}}});
  }

  std::mt19937 random_;
  std::vector<ValueId> made_;
};

}  // namespace

Graph random_graph(unsigned seed, int length) { return Generator(seed).generate(length); }

}  // namespace sinew::test
