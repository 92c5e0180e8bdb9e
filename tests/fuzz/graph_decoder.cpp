#include "tests/fuzz/graph_decoder.h"

#include <numeric>

#include "core/ops/operator.h"
#include "tests/fuzz/choices.h"
#include "tests/fuzz/signatures.h"
#include "tests/support/graph_builder.h"

namespace sinew::fuzz {
namespace {

constexpr int kMostNodes = 24;
constexpr double kMostStoredElements = 4096;
constexpr int kTypes = static_cast<int>(DType::Bool) + 1;
// Half of all nodes are those that the passes look for.
constexpr const char* kRewritten[] = {
    "Transpose", "Transpose", "Transpose", "Conv", "Conv",    "Conv", "Add",    "Add",    "Mul",  "Mul",
    "Div",       "Clip",      "Reshape",   "Relu", "Sigmoid", "Pad",  "MatMul", "Resize", "Cast", "Concat"};

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', start), text.size());
    words.emplace_back(text.substr(start, end - start));
  }
  return words;
}

const Signature& signature_of(const std::string& op) {
  static const std::map<std::string, const Signature*> listed = [] {
    std::map<std::string, const Signature*> all;
    for (const Signature& signature : kSignatures)
      for (const std::string& name : words_of(signature.ops)) all[name] = &signature;
    return all;
  }();
  if (listed.contains(op)) return *listed.at(op);
  return find_operator(op) && find_operator(op)->most_inputs > 1 ? kBinary : kUnary;
}

class GraphDecoder : test::GraphBuilder {
 public:
  explicit GraphDecoder(std::string_view bytes) : in_(bytes) {}

  PlanningCase decode() {
    const size_t cuts = in_.below(4);
    const bool is_damaged = in_.rarely();
    case_.items = std::clamp<int64_t>(in_.integer(2, 3), 2, INT32_MAX);
    Ints picks(2 * cuts + 3);
    for (int64_t& pick : picks) pick = in_.below(256);
    add_input({in_.either() ? 1 : in_.side(), in_.side(), in_.side(), in_.side()});
    for (int i = 0; i < kMostNodes && !in_.are_spent(); ++i) add_node();

    graph().outputs = {made_.back()};
    for (size_t i = 0; i < cuts; ++i) {
      const ValueId id = i == 0 ? made_.back() : picks[3 + i] % graph().values.size();
      case_.request.outputs.push_back(graph().values[id].name);
    }
    if (is_damaged) damage(picks);
    case_.model = std::move(graph());
    return std::move(case_);
  }

 private:
  TensorType type(ValueId id) { return id == kAbsent ? TensorType() : graph().values[id].type; }
  DType any_dtype() { return static_cast<DType>(in_.below(kTypes)); }
  ValueId recent() { return made_[made_.size() - 1 - in_.below(4) * in_.below(3) % made_.size()]; }

  Shape any_shape() {
    Shape shape;
    for (size_t rank = in_.below(Shape::kMaxRank + 1); rank > 0; --rank)
      shape.push_back(rank > 4 ? 1 : in_.side());
    return shape;
  }

  Ints list(size_t count, int64_t least, int64_t most) {
    Ints numbers(count);
    for (int64_t& number : numbers) number = in_.integer(least, most);
    return numbers;
  }

  ValueId add_input(const Shape& shape, DType dtype = DType::Float32) {
    const std::string name = "x" + std::to_string(graph().inputs.size());
    Shape declared = shape;
    InputBinding binding{name, shape};
    const size_t manner = in_.below(8);
    if (manner == 1 && shape.rank() > 0) declared[in_.below(shape.rank())] = kFreeSide;
    if (manner == 2 && shape.rank() == 4) binding = {name, {shape[0], shape[2], shape[3], shape[1]}, true};
    if (manner == 3 && in_.rarely()) {
      binding = {name, any_shape(), in_.either()};
      case_.request_fits = false;
    }
    if (manner > 0) case_.request.inputs.push_back(binding);
    case_.input_types[name] = {dtype, shape};
    const ValueId id = made_.emplace_back(input(name, declared, dtype));
    return declared == shape ? id : made_.back() = typed(node("Identity", {id}), {dtype, shape});
  }

  ValueId typed(ValueId id, const TensorType& wanted) {
    graph().values[id].type = wanted;
    return id;
  }

  /// A large one is a few bytes that describe it, as in a hostile file.
  ValueId tensor(DType dtype, Shape shape, int64_t least = 0, int64_t most = 1) {
    if (in_.rarely()) {
      const size_t fault = in_.below(4);
      if (fault == 0) dtype = any_dtype();
      if (fault == 1) shape = any_shape();
      if (fault == 2 && shape.rank() < Shape::kMaxRank) shape.push_back(1);
      if (fault == 3) return add_input(shape, dtype);
    }
    double count = 1;
    for (const int64_t side : shape) count *= static_cast<double>(std::max<int64_t>(side, 1));
    if (count > kMostStoredElements) {
      const ValueId sides = ints(Ints(shape.begin(), shape.end()));
      return typed(node("ConstantOfShape", {sides}, {{"value", numbers(dtype, {1}, least, most)}}),
                   {dtype, shape});
    }
    const ValueId id = constant(numbers(dtype, shape, least, most));
    if (dtype == DType::Float32 && shape.rank() == 4 && in_.either()) quantise(id, shape[0]);
    return id;
  }

  Tensor numbers(DType dtype, const Shape& shape, int64_t least, int64_t most) {
    const Tensor all({is_float(dtype) ? DType::Float32 : DType::Int64, shape});
    const int64_t period = is_float(dtype) ? 5 : 2 * Shape::kMaxRank;
    for (int64_t i = 0; i < all.count(); ++i) {
      if (is_float(dtype)) all.data<float>()[i] = i < period ? in_.real() : all.data<float>()[i - period];
      if (!is_float(dtype))
        all.data<int64_t>()[i] = i < period ? in_.integer(least, most) : all.data<int64_t>()[i - period];
    }
    return all.as(dtype);
  }

  void quantise(ValueId id, size_t channels) {
    const size_t count = channels > 0 && in_.either() ? channels : 1;
    graph().values[id].quantization = {in_.either() ? DType::Int8 : DType::UInt8, Floats(count, 0.5f),
                                       std::vector<int32_t>(count, in_.below(3))};
  }

  ValueId broadcastable(const TensorType& x) {
    if (in_.either()) return recent();
    Shape shape;
    const size_t kept = in_.below(256);
    for (int axis = in_.below(x.shape.rank() + 1); axis < x.shape.rank(); ++axis)
      shape.push_back(kept >> axis & 1 ? x.shape[axis] : 1);
    return tensor(x.dtype, shape, -2, 3);
  }

  /// An input that suits the first, `x`, and the one before it.
  ValueId operand(char letter, const TensorType& x, const TensorType& before) {
    const int64_t rank = x.shape.rank();
    const auto side = [&](int axis) { return axis >= 0 && axis < rank ? x.shape[axis] : 1; };
    const auto indices = [&](const Shape& shape, int least, int most) {
      return tensor(DType::Int64, shape, least, most);
    };
    const auto like_x = [&](const Shape& shape) { return tensor(x.dtype, shape); };
    // clang-format off
    switch (letter) {
      case 'v': return broadcastable(x);
      case 'u': return in_.either() ? recent() : tensor(before.dtype == DType::Int64 ? x.dtype : before.dtype, before.shape);
      case 'f': return recent();
      case 't': return tensor(any_dtype(), any_shape());
      case 's': return like_x({});
      case '2': return like_x({2});
      case 'c': return like_x({side(1)});
      case 'o': return like_x({before.shape[0]});
      case 'w': return like_x({in_.either() ? side(3) : in_.side(), in_.integer(1, 3) & 0xffff, 1 + in_.either(), in_.below(4) ? side(3) : 1});
      case 'W': return like_x({side(1), side(1), 1, 1});
      case 'd': return like_x({side(0), 2, side(2), side(3)});
      case 'm': return in_.below(4) ? like_x({side(rank - 1), in_.side()}) : recent();
      case 'x': return like_x({before.shape[0]});
      case 'g': return like_x({side(0), in_.side(), in_.side(), 2});
      case 'b': return like_x({2, 4});
      case 'S': return like_x({side(0), in_.side(), side(1)});
      case 'R': return in_.either() ? tensor(DType::Float32, {rank}) : constant(Tensor::of<float>({4}, {1, 2, in_.real(), 1}));
      case 'P': return in_.either() ? tensor(DType::Float32, {2 * rank}) : kAbsent;
      case 'q': return tensor(DType::Float32, in_.either() ? Shape{side(1)} : Shape{});
      case 'z': return tensor(DType::Int8, in_.either() ? Shape{side(1)} : Shape{});
      case 'a': return indices({1 + in_.rarely()}, -2, 3);
      case 'k': return indices({1}, -1, 3);
      case 'e': return indices({2}, 0, 0);
      case 'r': return indices({rank}, 1, 2);
      case 'p': return in_.either() ? indices({2 * rank}, -1, 2) : ints({0, 1, in_.integer(0, 2), 0, 0, in_.integer(0, 2), 1, 0});
      case 'N': return ints({side(0), 1, in_.side(), in_.side()});
      case 'i': return indices(x.shape, -1, 0);
      case 'I': return indices({in_.side(), in_.either() ? rank : std::max<int64_t>(rank - 1, 0)}, -1, 0);
      default: break;
    }
    // clang-format on
    Ints sides = list(in_.below(5), 0, 2);
    sides.insert(sides.begin() + in_.below(sides.size() + 1), -1);
    return in_.below(4) ? ints(sides) : indices({2}, 1, 3);
  }

  Attribute attribute(const std::string& op, const std::string& name, int rank) {
    if (in_.rarely() && in_.either()) {
      const Attribute any[] = {in_.integer(-1, 2), in_.real(), "text", list(in_.below(4), -1, 3),
                               Floats{in_.real()}};
      return in_.among(any);
    }
    for (const Words& entry : kWords)
      if (op.starts_with(entry.op) && name == entry.attribute) return in_.among(words_of(entry.words));
    if (name == "perm") {
      Ints order(rank);
      std::iota(order.begin(), order.end(), 0);
      if (rank == 4 && in_.either()) return in_.either() ? Ints{0, 3, 1, 2} : Ints{0, 2, 3, 1};
      for (int i = 1; i < rank; ++i) std::swap(order[i], order[in_.below(i + 1)]);
      return order;
    }
    if (name == "value") return numbers(any_dtype(), {1}, 0, 1);
    if (name == "activation")
      return Floats{static_cast<float>(in_.below(8)), in_.real(), in_.real(), 0, in_.real()};
    if (is_one_of(name, {"alpha", "beta", "epsilon", "spatial_scale"})) return in_.real();
    if (is_one_of(name, {"kernel_shape", "strides", "dilations"})) return list(2, 1, 2);
    if (is_one_of(name, {"output_padding", "output_shape"})) return list(2, 0, 9);
    if (name == "pads") return list(4, 0, 2);
    if (name == "axes") return list(in_.either() ? rank : 1, -1, 3);
    if (name == "axis") return in_.integer(-2, 3);
    return name == "to" || name.ends_with("dtype") ? in_.integer(1, 13) : in_.integer(0, 2);
  }

  ValueId first_input(const std::string& op) {
    if (op == "Where" || op == "If")
      return tensor(DType::Bool, op == "If" ? Shape{} : type(made_.back()).shape);
    if (op == "Range") return tensor(any_dtype(), {}, -3, 3);
    if (op == "ConstantOfShape") return ints({in_.side(), in_.side()});
    if (op == "AffineGrid") return tensor(DType::Float32, {1, 2, 3});
    if (op == "NonMaxSuppression")
      return typed(node("Reshape", {recent(), ints({1, -1, 4})}), {DType::Float32, {1, 4, 4}});
    if (!in_.rarely()) return recent();
    return in_.either() ? tensor(any_dtype(), any_shape()) : add_input(any_shape(), any_dtype());
  }

  void add_node() {
    const std::string op(in_.either() ? in_.among(kRewritten) : in_.among(all_operators()).name);
    const Signature& signature = signature_of(op);
    std::vector<ValueId> inputs{first_input(op)};
    const TensorType x = type(inputs[0]);
    bool is_optional = false;
    for (const char letter : signature.inputs) {
      is_optional |= letter == '|';
      if (letter == '|') continue;
      if (is_optional && in_.either()) break;
      inputs.push_back(in_.rarely() ? kAbsent : operand(letter, x, type(inputs.back())));
    }
    Attributes attributes;
    for (std::string& name : words_of(signature.attributes)) {
      const bool is_wanted = name.ends_with('!') ? (name.pop_back(), !in_.rarely()) : in_.below(3) == 1;
      if (is_wanted) attributes[name] = attribute(op, name, x.shape.rank());
    }
    if (traits_of({.op = std::string(op)}).convolution && type(inputs[1]).shape[3] == 1)
      attributes["group"] = x.shape[3];

    const bool is_odd = in_.rarely();
    if (is_odd && in_.either()) inputs.resize(in_.below(7), in_.either() ? kAbsent : recent());
    node_with_outputs(is_odd && in_.rarely() ? "Unknown" : op, inputs,
                      is_odd ? 1 + in_.below(4) : signature.outputs, attributes);
    if (is_odd && in_.either())
      graph().nodes.back().outputs[in_.below(graph().nodes.back().outputs.size())] = kAbsent;
    keep_or_drop(x, is_odd);
  }

  /// A node that its operator refuses would end nearly every case there, so only an odd one is kept.
  void keep_or_drop(const TensorType& guess, bool is_odd) {
    const Node& last = graph().nodes.back();
    std::vector<TensorType> types(last.outputs.size(), guess);
    try {
      if (const Operator* op = find_operator(last.op)) types = op->infer(graph(), last);
    } catch (const DataDependentShape&) {
    } catch (const Error&) {
      if (!is_odd) return graph().nodes.pop_back();
    }
    for (size_t i = types.size(); i-- > 0;) {
      if (last.outputs[i] == kAbsent) continue;
      made_.push_back(typed(last.outputs[i], types[i]));
      if (types[i].dtype == DType::Float32 && in_.below(4) == 1) quantise(last.outputs[i], 0);
    }
  }

  /// Makes a cycle, or a tensor with two makers or none.
  void damage(const Ints& picks) {
    if (graph().nodes.empty()) return;
    Node& victim = graph().nodes[picks[0] % graph().nodes.size()];
    std::vector<ValueId>& ids = picks[1] % 4 == 0   ? victim.outputs
                                : picks[1] % 4 == 1 ? graph().inputs
                                                    : victim.inputs;
    if (!ids.empty()) ids[picks[1] / 4 % ids.size()] = picks[2] % graph().values.size();
    case_.request_fits = false;
  }

  Choices in_;
  PlanningCase case_;
  std::vector<ValueId> made_;
};

}  // namespace

PlanningCase decode_planning_case(std::string_view bytes) { return GraphDecoder(bytes).decode(); }

}  // namespace sinew::fuzz
