#include "tests/core/compile/random_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/core/compile/checks.h"

namespace sinew::test {
namespace {

constexpr int64_t kMostElements = 3000;
// Outside these, a tensor is what is left after its terms cancel, or makes its readers magnify rounding.
constexpr float kLeastPeak = 0.05f;
constexpr float kMostPeak = 16;

bool is_well_scaled(const Tensor& tensor) {
  if (tensor.dtype() != DType::Float32) return false;
  const std::span<const float> values = tensor.values<const float>();
  return std::ranges::all_of(values, [](float x) { return std::abs(x) < kMostPeak; }) &&
         std::ranges::any_of(values, [](float x) { return std::abs(x) > kLeastPeak; });
}

/// Proposes a layer at a time, runs it on a trial input, and keeps it if it is valid and well scaled.
class Generator : public Network {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Graph generate(int length) {
    const Shape sides{pick({1, 1, 1, 2}), pick({1, 3, 4, 6, 8, 17}), pick({1, 4, 6, 9}), pick({3, 4, 7, 8})};
    layers_ = cuttable_ = {input("x", sides)};
    trial_["x"] = random_tensor(sides, 0);
    while (std::ssize(layers_) <= length) try_to_grow();
    graph().outputs = {below(4) ? layers_.back() : layers_[length - below(length / 2 + 1)]};
    for (int64_t extra = pick({0, 0, 1, 2, 3, 5}); extra > 0; --extra)
      graph().outputs.push_back(cuttable_[below(cuttable_.size())]);
    return graph();
  }

 private:
  int64_t below(int64_t end) { return random_() % end; }
  bool one_in(int64_t count) { return below(count) == 0; }
  int64_t pick(const Ints& options) { return options[below(options.size())]; }
  std::string pick_name(const std::vector<std::string>& options) { return options[below(options.size())]; }
  Shape shape(ValueId id) { return graph().values[id].type.shape; }
  int64_t any_axis(ValueId x) { return below(2 * shape(x).rank()) - shape(x).rank(); }
  ValueId recent_layer() { return layers_[layers_.size() - 1 - below(std::min<size_t>(layers_.size(), 5))]; }

  /// Weights that keep a sum of `terms` products about as large as its inputs.
  ValueId filters(const Shape& sides, int64_t terms) {
    const float bound = 2 / std::sqrt(static_cast<float>(terms));
    return constant(random_tensor(sides, below(1000), -bound, bound));
  }

  void try_to_grow() {
    using G = Generator;
    static constexpr std::array kLayers{&G::convolve, &G::convolve, &G::convolve,   &G::pool,    &G::multiply,
                                        &G::activate, &G::activate, &G::spell_out,  &G::combine, &G::combine,
                                        &G::permute,  &G::regroup,  &G::along_axis, &G::reduce,  &G::pad,
                                        &G::enlarge,  &G::normalise};
    const size_t nodes = graph().nodes.size();
    const size_t values = graph().values.size();
    const ValueId x = below(5) ? layers_.back() : layers_[below(layers_.size())];
    try {
      keep((this->*kLayers[below(kLayers.size())])(x), nodes);
    } catch (const Error&) {
      graph().nodes.resize(nodes);
      graph().values.resize(values);
    }
  }

  /// Throws unless the nodes from `first_node` on make a layer that is worth going on from.
  void keep(ValueId result, size_t first_node) {
    Ints made;
    std::vector<std::string> names;
    for (const Node& node : std::span(graph().nodes).subspan(first_node)) {
      for (const ValueId id : node.outputs) {
        made.push_back(id);
        names.push_back(graph().values[id].name);
      }
    }
    const std::vector<Tensor> tensors = evaluate(graph(), trial_, names);
    const Tensor& layer = tensors[std::ranges::find(made, result) - made.begin()];
    if (layer.count() < 4 || layer.count() > kMostElements || layer.shape().rank() < 2 ||
        !is_well_scaled(layer)) {
      fail("not worth going on from");
    }
    for (size_t i = 0; i < made.size(); ++i) {
      graph().values[made[i]].type = tensors[i].type();
      if (is_well_scaled(tensors[i])) cuttable_.push_back(made[i]);
    }
    trial_[graph().values[result].name] = layer;
    layers_.push_back(result);
  }

  Attributes window(int64_t height, int64_t width) {
    Attributes attributes{{"kernel_shape", Ints{height, width}}, {"strides", Ints(2, pick({1, 1, 2}))}};
    if (one_in(6)) attributes["strides"] = Ints{pick({1, 2, 3}), pick({1, 2})};
    if (one_in(4)) {
      attributes["auto_pad"] = pick_name({"SAME_UPPER", "SAME_LOWER", "VALID"});
    } else if (one_in(3)) {
      attributes["pads"] = Ints{below(height), below(width), below(height), below(width)};
    } else {
      attributes["pads"] = Ints{height / 2, width / 2, height / 2, width / 2};
    }
    return attributes;
  }

  ValueId convolve(ValueId x) {
    const Shape s = shape(x);
    if (s.rank() != 4) return regroup(x);
    const int64_t groups = pick({1, 1, 1, 1, s[1], s[1], 2 - s[1] % 2});
    const int64_t out = groups * (groups == 1 ? pick({s[1], s[1], 2, 4, 8, 19}) : pick({1, 1, 1, 2}));
    const int64_t height = pick({1, 1, 3, 3, 2, 5});
    const int64_t width = one_in(6) ? pick({1, 3}) : height;
    Attributes attributes = window(height, width);
    attributes["group"] = groups;
    if (one_in(8)) attributes["dilations"] = Ints{2, pick({1, 2})};
    const int64_t depth = s[1] / groups;
    std::vector inputs{x,
                       transpose(filters({out, depth, height, width}, depth * height * width), {0, 2, 3, 1})};
    if (below(4)) inputs.push_back(weights({out}));
    return windowed(one_in(8) ? "ConvTranspose" : "Conv", inputs, attributes);
  }

  ValueId pool(ValueId x) {
    if (one_in(4)) {
      const std::string op = pick_name({"DepthToSpace", "SpaceToDepth"});
      return windowed(op, {x}, {{"blocksize", int64_t{2}}, {"mode", pick_name({"DCR", "CRD"})}});
    }
    const int64_t side = pick({2, 3});
    Attributes attributes = window(side, one_in(4) ? 1 : side);
    attributes.insert({{"ceil_mode", pick({0, 0, 1})}, {"count_include_pad", below(2)}});
    const std::string op = pick_name({"MaxPool", "AveragePool"});
    if (op == "MaxPool") attributes.erase("count_include_pad");
    return windowed(op, {x}, attributes);
  }

  ValueId multiply(ValueId x) {
    const Shape s = shape(x);
    const int64_t columns = pick({s.back(), 3, 18});
    if (one_in(3)) {
      Ints order(s.rank());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order[s.rank() - 1], order[s.rank() - 2]);
      return node("MatMul", {node("Softmax", {node("MatMul", {x, transpose(x, order)})}), x});
    }
    if (s.rank() > 2 && below(3)) return node("MatMul", {x, filters({s.back(), columns}, s.back())});
    const int64_t depth = s.count() / s[0];
    return node("Gemm", {node("Flatten", {x}), filters({columns, depth}, depth), weights({columns})},
                {{"transB", int64_t{1}}, {"alpha", one_in(3) ? 0.5f : 1.0f}});
  }

  ValueId activate(ValueId x) {
    if (one_in(5)) return node("Clip", {x, below(2) ? scalar(-0.7f) : kAbsent, scalar(2)});
    if (one_in(4)) return node(pick_name({"Gelu", "Elu", "Softplus", "Erf", "Neg", "Mish", "Sin"}), {x});
    return node(pick_name({"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Abs", "Identity"}), {x});
  }

  /// Functions as exporters write them, in several nodes.
  ValueId spell_out(ValueId x) {
    const auto with = [&](const char* op, ValueId a, float b) { return node(op, {a, scalar(b)}); };
    switch (below(8)) {
      case 0:
        return with("Div", node("Mul", {x, node("Clip", {with("Add", x, 3), scalar(0), scalar(6)})}), 6);
      case 1:
        return with("Mul", node("Mul", {x, with("Add", node("Erf", {with("Div", x, 1.4142135f)}), 1)}), 0.5f);
      case 2:
        return node("Where", {with("Greater", x, 0), x, with("Mul", x, 0.25f)});
      case 3:
        return node("Div", {x, node("Sqrt", {with("Add", with("Pow", x, 2), 1)})});
      case 4:
        return node("Reciprocal", {with("Add", node("Exp", {node("Neg", {x})}), 1)});
      case 5:
        return node("CastLike", {node("Abs", {node("Cast", {x}, {{"to", int64_t{11}}})}), x});
      default:
        return node("Mul", {x, node(pick_name({"Sigmoid", "HardSigmoid"}), {x})});
    }
  }

  ValueId combine(ValueId x) {
    ValueId other = recent_layer();
    if (one_in(2)) {
      const Shape s = shape(x);
      Shape broadcast;
      for (int axis = below(s.rank() + 1); axis < s.rank(); ++axis)
        broadcast.push_back(below(3) ? 1 : s[axis]);
      other = weights(broadcast);
    }
    if (one_in(8)) return node(pick_name({"Sum", "Mean", "Max"}), {x, other, recent_layer()});
    const std::string op = pick_name(
        {"Add", "Add", "Add", "Mul", "Mul", "Sub", "Sum", "Max", "Min", "PRelu", "SquaredDifference"});
    return below(3) ? node(op, {x, other}) : node(op, {other, x});
  }

  ValueId permute(ValueId x) {
    Ints order(shape(x).rank());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin() + below(2), order.end(), random_);
    return transpose(x, order);
  }

  ValueId regroup(ValueId x) {
    const Shape s = shape(x);
    if (one_in(8)) return node("Reshape", {x, node("Shape", {recent_layer()})});
    if (one_in(6)) return node(s.rank() < 4 ? "Unsqueeze" : "Squeeze", {x, ints({any_axis(x)})});
    Ints sides(s.begin(), s.end());
    const int64_t axis = below(s.rank() - 1);
    if (one_in(4)) {
      std::swap(sides[axis], sides[axis + 1]);
    } else if (s.rank() > 4 || (s.rank() == 4 && below(4))) {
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
    const Attributes along{{"axis", axis}};
    switch (below(9)) {
      case 0:
      case 1:
        return one_in(2) ? concat({x, recent_layer()}, axis) : concat({x, recent_layer(), x}, axis);
      case 2:
        return node_with_outputs("Split", {x}, 2, along)[below(2)];
      case 3:
        return node("Slice", {x, ints({pick({0, 1, -1})}), ints({pick({9, -9, -1})}), ints({axis}),
                              ints({pick({1, 2, -1})})});
      case 4:
        return node(pick_name({"Softmax", "Softmax", "LogSoftmax"}), {x}, along);
      case 5:
        return node("Gather", {x, one_in(3) ? constant(Tensor::of<int64_t>({}, {-1})) : ints({0, -1, 0})},
                    along);
      case 6:
        return node("GatherND", {x, constant(Tensor::of<int64_t>({3, 2}, {0, 0, -1, -1, 0, -1}))});
      case 7:
        return node_with_outputs("TopK", {x, ints({2})}, 2, along)[0];
      default:
        return node("CumSum", {x, ints({axis})});
    }
  }

  ValueId reduce(ValueId x) {
    const Ints axes = one_in(3)   ? Ints{-2, -1}
                      : one_in(3) ? Ints{any_axis(x), any_axis(x)}
                                  : Ints{any_axis(x)};
    const std::string op =
        pick_name({"ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum", "ReduceL2"});
    if (one_in(3)) return node("Mul", {x, node("Sigmoid", {node(op, {x, ints(axes)})})});
    return node(op, {x, ints(axes)}, {{"keepdims", below(2)}});
  }

  ValueId pad(ValueId x) {
    const int rank = shape(x).rank();
    Ints amounts(2 * rank);
    for (int i = 0; i < 2 * rank; ++i) amounts[i] = i % rank >= rank - 2 ? pick({0, 0, 1, 1, 2}) : one_in(10);
    if (one_in(8)) amounts.back() = -1;
    return node("Pad", {x, ints(amounts), one_in(6) ? scalar(0.5f) : kAbsent},
                {{"mode", pick_name({"constant", "constant", "constant", "edge", "reflect"})}});
  }

  ValueId enlarge(ValueId x) {
    const Shape s = shape(x);
    Ints factors(s.rank());
    for (int i = 0; i < s.rank(); ++i) factors[i] = i >= s.rank() - 2 ? pick({1, 2, 2}) : 1 + one_in(10);
    if (one_in(6)) return node("Tile", {x, ints(factors)});
    Attributes method{
        {"mode", pick_name({"nearest", "nearest", "linear", "linear", "cubic"})},
        {"coordinate_transformation_mode", pick_name({"half_pixel", "align_corners", "asymmetric"})}};
    if (below(3)) {
      return node("Resize", {x, kAbsent, constant(Tensor::of({s.rank()}, factors).as(DType::Float32))},
                  method);
    }
    if (one_in(2)) {
      for (int i = 0; i < s.rank(); ++i) factors[i] = s[i] == 1 ? factors[i] : 1;
      return node("Expand", {x, ints(factors)});
    }
    method["axes"] = Ints{any_axis(x)};
    return node("Resize", {x, kAbsent, kAbsent, ints({5})}, method);
  }

  /// A large epsilon keeps rounding errors from growing where the numbers are nearly equal.
  ValueId normalise(ValueId x) {
    const Shape s = shape(x);
    if (one_in(2)) return batch_norm(x, s[1]);
    const std::string op = pick_name({"InstanceNormalization", "GroupNormalization", "LayerNormalization"});
    const int64_t count = op == "LayerNormalization" ? s.back() : s[1];
    Attributes attributes{{"epsilon", 0.5f}};
    if (op == "GroupNormalization") attributes["num_groups"] = int64_t{2};
    return node(op, {x, weights({count}), weights({count})}, attributes);
  }

  std::mt19937 random_;
  std::vector<ValueId> layers_;
  std::vector<ValueId> cuttable_;
  /// What each layer gave for the trial input.
  std::map<std::string, Tensor> trial_;
};

}  // namespace

Graph random_graph(unsigned seed, int length) { return Generator(seed).generate(length); }

}  // namespace sinew::test
