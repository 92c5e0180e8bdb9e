#include "core/model/onnx/lower.h"

#include <cstring>

#include "core/model/onnx/rewrite.h"
#include "core/ops/element_type.h"

namespace sinew::onnx {
namespace {

// Channels-first operators

ValueId transposed(Rewrite& r, ValueId value, const Ints& perm) {
  return r.emit("Transpose", {value}, {{"perm", perm}});
}
ValueId channels_last(Rewrite& r, ValueId value) { return transposed(r, value, {0, 2, 3, 1}); }
ValueId channels_first(Rewrite& r, ValueId value) { return transposed(r, value, {0, 3, 1, 2}); }

/// The ranks of inner values are not known yet, so this goes by what the node shows.
int64_t spatial_axes(const Rewrite& r) {
  for (const char* name : {"kernel_shape", "strides", "dilations"})
    if (const Ints values = r.node.integers(name); !values.empty()) return std::ssize(values);
  if (const Ints pads = r.node.integers("pads"); !pads.empty()) return std::ssize(pads) / 2;
  for (const ValueId id : r.node.inputs)
    if (id != kAbsent && r.graph.values[id].type.shape.rank() > 2)
      return r.graph.values[id].type.shape.rank() - 2;
  return 2;
}

/// Makes the attributes of a one-dimensional window those of a window one row high.
void add_row_axis(Node& node) {
  for (const auto& [name, neutral] : {std::pair("kernel_shape", 1),
                                      {"strides", 1},
                                      {"dilations", 1},
                                      {"output_shape", 1},
                                      {"output_padding", 0}})
    if (const Ints values = node.integers(name); !values.empty())
      node.attributes[name] = Ints{neutral, values.back()};
  if (const Ints pads = node.integers("pads"); pads.size() == 2)
    node.attributes["pads"] = Ints{0, pads[0], 0, pads[1]};
}

/// From [in, out / group, height, width] to [out, height, width, in / group].
ValueId transposed_convolution_weights(Rewrite& r, ValueId weights) {
  const int64_t groups = r.node.integer("group", 1);
  if (groups == 1) return transposed(r, weights, {1, 2, 3, 0});
  weights = r.emit("Reshape", {r.emit("Unsqueeze", {weights, r.ints({0})}), r.ints({groups, -1, 0, 0, 0})});
  weights = r.emit("Reshape", {transposed(r, weights, {0, 2, 3, 4, 1}), r.ints({1, -1, 0, 0, 0})});
  return r.emit("Squeeze", {weights, r.ints({0})});
}

/// A convolution or a pool with the node's attributes, on channels-first inputs.
ValueId windowed(Rewrite& r, const std::string& op, std::vector<ValueId> inputs) {
  const int64_t axes = spatial_axes(r);
  if (axes != 1 && axes != 2) return r.emit(concat(r.node.op, " in ", axes, " dimensions"), inputs);
  std::erase_if(r.node.attributes, [](const auto& entry) {
    const Ints* list = std::get_if<Ints>(&entry.second);
    return (list && list->empty()) || entry.first == "activation" || entry.first == "after_residual";
  });
  if (axes == 1) add_row_axis(r.node);
  for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) {
    if (axes == 1) inputs[i] = r.emit("Unsqueeze", {inputs[i], r.ints({2})});
    inputs[i] = i == 1 && op == "ConvTranspose" ? transposed_convolution_weights(r, inputs[i])
                                                : channels_last(r, inputs[i]);
  }
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  const ValueId result = channels_first(r, r.emit(op, inputs, r.node.attributes));
  return axes == 1 ? r.emit("Squeeze", {result, r.ints({2})}) : result;
}

void convolution(Rewrite& r) { r.finish(windowed(r, r.node.op, {r.input(0), r.input(1), r.input(2)})); }

void pool(Rewrite& r) {
  r.refuse("with indices", 1);
  r.finish(windowed(r, r.node.op, {r.input(0)}));
}

ValueId over_image(Rewrite& r, const std::string& reduction, ValueId image) {
  const ValueId rank = r.emit("Size", {r.emit("Shape", {image})});
  return r.emit(reduction, {image, r.emit("Range", {r.scalar<int64_t>(2), rank, r.scalar<int64_t>(1)})});
}

void global_pool(Rewrite& r) {
  r.finish(over_image(r, r.node.op == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", r.input(0)));
}

void block_move(Rewrite& r) {
  r.finish(channels_first(r, r.emit(r.node.op, {channels_last(r, r.input(0))}, r.node.attributes)));
}

// Integer operators, which compute in float

ValueId dequantized(Rewrite& r, ValueId value, ValueId scale, ValueId zero_point, int64_t axis) {
  return r.emit("DequantizeLinear", {value, scale, zero_point}, {{"axis", axis}});
}

void finish_as_int32(Rewrite& r, ValueId sums) {
  r.finish(r.emit("Cast", {sums}, {{"to", onnx_element_type(DType::Int32)}}));
}

void conv_integer(Rewrite& r) {
  const ValueId one = r.scalar(1.0f);
  finish_as_int32(r, windowed(r, "Conv",
                              {dequantized(r, r.input(0), one, r.input(2), 1),
                               dequantized(r, r.input(1), one, r.input(3), 0)}));
}

void matmul_integer(Rewrite& r) {
  const ValueId one = r.scalar(1.0f);
  finish_as_int32(r, r.emit("MatMul", {dequantized(r, r.input(0), one, r.input(2), -2),
                                       dequantized(r, r.input(1), one, r.input(3), -1)}));
}

/// The real numbers of an input that is followed by its scale and its zero point.
ValueId real_input(Rewrite& r, size_t index, int64_t axis = 1) {
  return dequantized(r, r.input(index), r.input(index + 1), r.input(index + 2), axis);
}

/// `index` is the input with the result's scale, which its zero point follows.
void finish_quantized(Rewrite& r, ValueId real, size_t index, int64_t axis = 1) {
  // Without a zero point, the result would be uint8 whatever the input.
  const ValueId zero =
      r.node.has_input(index + 1) ? r.input(index + 1) : r.emit("CastLike", {r.scalar(0.0f), r.input(0)});
  r.finish(r.emit("QuantizeLinear", {real, r.input(index), zero}, {{"axis", axis}}));
}

void qlinear_conv(Rewrite& r) {
  std::vector inputs{real_input(r, 0), real_input(r, 3, 0)};
  if (r.node.has_input(8))
    inputs.push_back(dequantized(r, r.input(8), r.emit("Mul", {r.input(1), r.input(4)}), kAbsent, 0));
  finish_quantized(r, windowed(r, "Conv", inputs), 6);
}

void qlinear_matmul(Rewrite& r) {
  finish_quantized(r, r.emit("MatMul", {real_input(r, 0, -2), real_input(r, 3, -1)}), 6, -2);
}

// ONNX Runtime's quantiser writes those below, in its own domain.

std::string float_twin(const Rewrite& r) { return r.node.op.substr(std::strlen("com.microsoft.QLinear")); }

void qlinear_unary(Rewrite& r) {
  finish_quantized(r, r.emit(float_twin(r), {real_input(r, 0)}, r.node.attributes), 3);
}

void qlinear_binary(Rewrite& r) {
  finish_quantized(r, r.emit(float_twin(r), {real_input(r, 0), real_input(r, 3)}), 6);
}

void qlinear_concat(Rewrite& r) {
  std::vector<ValueId> parts;
  for (size_t index = 2; index < r.node.inputs.size(); index += 3) parts.push_back(real_input(r, index));
  finish_quantized(r, r.emit("Concat", parts, r.node.attributes), 0);
}

void qlinear_pool(Rewrite& r) {
  if (r.node.integer("channels_last", 0) != 0) return r.refuse("with channels last");
  const ValueId image = real_input(r, 0);
  finish_quantized(r,
                   float_twin(r) == "AveragePool" ? windowed(r, "AveragePool", {image})
                                                  : over_image(r, "ReduceMean", image),
                   3);
}

// Operators that others can express

void dropout(Rewrite& r) {
  r.refuse("with a mask", 1);
  if (r.node.has_input(2)) {
    const Value& training = r.graph.values[r.input(2)];
    if (!training.constant || training.type.shape.count() != 1 || training.constant->load().number(0) != 0)
      return r.refuse("for training");
  }
  r.finish(r.emit("Identity", {r.input(0)}));
}

void mean_variance_normalization(Rewrite& r) {
  const ValueId axes = r.ints(r.node.integers("axes", {0, 2, 3}));
  const ValueId centred = r.emit("Sub", {r.input(0), r.emit("ReduceMean", {r.input(0), axes})});
  const ValueId deviation = r.emit("Sqrt", {r.emit("ReduceMean", {r.emit("Mul", {centred, centred}), axes})});
  const ValueId epsilon = r.emit("CastLike", {r.scalar(r.node.real("epsilon", 1e-9f)), deviation});
  r.finish(r.emit("Div", {centred, r.emit("Add", {deviation, epsilon})}));
}

void scatter(Rewrite& r) {
  r.node.op = "ScatterElements";
  r.keep();
}

// Older forms

void resize_by_scales(Rewrite& r) {
  const Floats listed = r.node.reals("scales");
  const ValueId scales = listed.empty() ? r.input(1) : r.constant(Tensor::of({std::ssize(listed)}, listed));
  r.finish(r.emit("Resize", {r.input(0), kAbsent, scales},
                  {{"mode", r.node.text("mode", "nearest")},
                   {"coordinate_transformation_mode", "asymmetric"},
                   {"nearest_mode", "floor"}}));
}

/// These worked on all the axes from `axis` on, taken as one.
void flattening_softmax(Rewrite& r) {
  const int64_t axis = r.node.integer("axis", 1);
  if (axis == -1) return r.keep();
  const ValueId rows = r.emit(r.node.op, {r.emit("Flatten", {r.input(0)}, {{"axis", axis}})});
  r.finish(r.emit("Reshape", {rows, r.emit("Shape", {r.input(0)})}));
}

void unshifted_roi_align(Rewrite& r) {
  r.node.attributes.emplace("coordinate_transformation_mode", "output_half_pixel");
  r.keep();
}

void refuse_old_form(Rewrite& r) { r.refuse(concat("of opset ", r.opset)); }

struct Rule {
  std::string_view op;
  void (*apply)(Rewrite&);
  /// It applies to opsets before this one.
  int64_t until = INT64_MAX;
};

constexpr Rule kRules[] = {
    {"AveragePool", pool},
    {"Conv", convolution},
    {"ConvInteger", conv_integer},
    {"ConvTranspose", convolution},
    {"DepthToSpace", block_move},
    {"Dropout", dropout},
    {"GlobalAveragePool", global_pool},
    {"GlobalMaxPool", global_pool},
    {"Hardmax", flattening_softmax, 13},
    {"LogSoftmax", flattening_softmax, 13},
    {"MatMulInteger", matmul_integer},
    {"MaxPool", pool},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"PRelu", refuse_old_form, 7},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"Resize", resize_by_scales, 11},
    {"RoiAlign", unshifted_roi_align, 16},
    {"Scatter", scatter},
    {"Softmax", flattening_softmax, 13},
    {"SpaceToDepth", block_move},
    {"Tile", refuse_old_form, 6},
    {"Upsample", resize_by_scales},
    {"com.microsoft.QLinearAdd", qlinear_binary},
    {"com.microsoft.QLinearAveragePool", qlinear_pool},
    {"com.microsoft.QLinearConcat", qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear_pool},
    {"com.microsoft.QLinearLeakyRelu", qlinear_unary},
    {"com.microsoft.QLinearMul", qlinear_binary},
    {"com.microsoft.QLinearSigmoid", qlinear_unary},
};

/// An attribute that later opsets take as an input.
struct Moved {
  std::string_view op;
  const char* attribute;
  size_t input;
};

constexpr Moved kMoved[] = {
    {"Clip", "min", 1},       {"Clip", "max", 2},      {"Pad", "pads", 1},     {"Pad", "value", 2},
    {"Reduce", "axes", 1},    {"Reshape", "shape", 1}, {"Slice", "starts", 1}, {"Slice", "ends", 2},
    {"Slice", "axes", 3},     {"Split", "split", 1},   {"Squeeze", "axes", 1}, {"TopK", "k", 1},
    {"Unsqueeze", "axes", 1},
};

void move_attributes_to_inputs(Rewrite& r) {
  const std::string_view family = r.node.op.starts_with("Reduce") ? std::string_view("Reduce") : r.node.op;
  for (const auto& [op, attribute, input] : kMoved) {
    if (op != family || !r.node.has(attribute)) continue;
    const Attribute value = r.node.attributes.extract(attribute).mapped();
    if (const auto* list = std::get_if<Ints>(&value)) r.set_input(input, r.ints(*list));
    if (const auto* integer = std::get_if<int64_t>(&value)) r.set_input(input, r.ints({*integer}));
    // Pad's default suits every type of element, where a float would not.
    if (const auto* real = std::get_if<float>(&value); real && !(op == "Pad" && *real == 0))
      r.set_input(input, r.scalar(*real));
  }
}

}  // namespace

void lower(Graph& graph, Node node, int64_t opset) {
  Rewrite r{graph, std::move(node), opset};
  if (r.node.has("broadcast") && r.node.has("axis")) return refuse_old_form(r);
  move_attributes_to_inputs(r);
  for (const Rule& rule : kRules)
    if (rule.op == r.node.op && opset < rule.until) return rule.apply(r);
  r.keep();
}

}  // namespace sinew::onnx
