#include "core/model/tflite/site.h"

namespace sinew::tflite {
namespace {

using schema::Fused;

Fused fused_activation(const Site& site) {
  const schema::Operator& op = site.op();
  for (const auto* options : {op.options_as_Add(), op.options_as_Sub(), op.options_as_Mul(),
                              op.options_as_Div(), op.options_as_L2Norm()}) {
    if (options) return options->activation();
  }
  return Fused::NONE;
}

Results binary(Site& site, const char* op) {
  return {site.add(op, {site.input(0), site.input(1)}), fused_activation(site)};
}

template <Fused kActivation>
Results activation(Site& site, const char*) {
  return {site.input(0), kActivation};
}

Results relu_0_to_1(Site& site, const char*) {
  return site.add("Clip", {site.input(0), site.scalar(0), site.scalar(1)});
}

Results leaky_relu(Site& site, const char*) {
  const float alpha = Site::required(site.op().options_as_LeakyRelu()).alpha();
  return site.add("LeakyRelu", {site.input(0)}, {{"alpha", alpha}});
}

Results gelu(Site& site, const char*) {
  const auto* options = site.op().options_as_Gelu();
  const std::string form = options && options->approximate() ? "tanh" : "none";
  return site.add("Gelu", {site.input(0)}, {{"approximate", form}});
}

Results square(Site& site, const char*) { return site.add("Mul", {site.input(0), site.input(0)}); }

Results rsqrt(Site& site, const char*) { return site.add("Reciprocal", {site.add("Sqrt", {site.input(0)})}); }

Results not_equal(Site& site, const char*) { return site.add("Not", {site.add("Equal", site.inputs())}); }

Results floor_mod(Site& site, const char*) {
  const ValueId whole = site.add("Mul", {site.add("FloorDiv", site.inputs()), site.input(1)});
  return site.add("Sub", {site.input(0), whole});
}

/// Casts the stored integers, whatever grid they lie on.
Results cast_stored(Site& site, const char*) {
  if (const auto& grid = site.input_value(0).quantization; grid && grid->scales.size() > 1)
    fail("its input is quantised by channel");
  const std::optional<Quantization> from = site.input_value(0).quantization;
  const std::optional<Quantization> to = grid_of(site.output_tensor());
  const ValueId stored = from ? site.convert("QuantizeLinear", site.input(0), *from) : site.input(0);
  const ValueId result = site.cast(stored, stored_dtype(site.output_tensor()));
  return to ? site.convert("DequantizeLinear", result, *to) : result;
}

/// Quantised values are floats already, so this only widens fp16.
Results dequantize(Site& site, const char*) {
  if (site.input_value(0).type.dtype == DType::Float32) return site.input(0);
  return site.cast(site.input(0), DType::Float32);
}

Results softmax(Site& site, const char*) {
  const float beta = Site::required(site.op().options_as_Softmax()).beta();
  return site.add("Softmax",
                  {beta == 1 ? site.input(0) : site.add("Mul", {site.input(0), site.scalar(beta)})});
}

Results l2_normalization(Site& site, const char*) {
  const ValueId length = site.add("ReduceL2", {site.input(0), site.ints({-1})});
  return {site.add("Div", {site.input(0), site.add("Max", {length, site.scalar(1e-6f)})}),
          fused_activation(site)};
}

Results local_response(Site& site, const char*) {
  const auto& options = Site::required(site.op().options_as_LocalResponse());
  const int64_t size = int64_t{2} * options.radius() + 1;
  const Attributes attributes{
      {"size", size}, {"alpha", options.alpha() * size}, {"beta", options.beta()}, {"bias", options.bias()}};
  return site.transpose(site.add("LRN", {site.transpose(site.input(0), {0, 3, 1, 2})}, attributes),
                        {0, 2, 3, 1});
}

ValueId reduced(Site& site, const char* op, ValueId input) {
  const auto* options = site.op().options_as_Reducer();
  return site.add(
      op, {input, site.as_list(site.input(1))},
      {{"keepdims", int64_t{options && options->keep_dims()}}, {"noop_with_empty_axes", int64_t{1}}});
}

Results reduce(Site& site, const char* op) { return reduced(site, op, site.input(0)); }

Results reduce_truth(Site& site, const char* op) {
  return site.cast(reduced(site, op, site.cast(site.input(0), DType::Int32)), DType::Bool);
}

Results arg_extreme(Site& site, const char* op) {
  const ValueId places =
      site.add(op, {site.input(0)}, {{"axis", site.input_number(1)}, {"keepdims", int64_t{0}}});
  return site.cast(places, stored_dtype(site.output_tensor()));
}

Results top_k(Site& site, const char*) {
  const auto found = site.add_with_outputs("TopK", {site.input(0), site.as_list(site.input(1))}, 2);
  return std::vector{found[0], site.cast(found[1], stored_dtype(site.output_tensor(1)))};
}

Results cumsum(Site& site, const char*) {
  const auto* options = site.op().options_as_Cumsum();
  return site.add("CumSum", site.inputs(),
                  {{"exclusive", int64_t{options && options->exclusive()}},
                   {"reverse", int64_t{options && options->reverse()}}});
}

Results fully_connected(Site& site, const char*) {
  const auto* options = site.op().options_as_FullyConnected();
  if (options && options->weights_format() != 0) fail("its weights are shuffled");
  const ValueId rows = options && options->keep_rank()
                           ? site.input(0)
                           : site.reshape(site.input(0), {-1, site.input_shape(1, 2)[1]});
  const ValueId product = site.add("MatMul", {rows, site.transpose(site.input(1), {1, 0})});
  return {site.has_input(2) ? site.add("Add", {product, site.input(2)}) : product,
          options ? options->activation() : Fused::NONE};
}

Results batch_matmul(Site& site, const char*) {
  const auto* options = site.op().options_as_BatchMatMul();
  const auto operand = [&](size_t index, bool transposed) {
    const int rank = site.input_shape(index).rank();
    if (!transposed || rank < 2) return site.input(index);
    Ints order;
    for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
    std::swap(order[rank - 2], order[rank - 1]);
    return site.transpose(site.input(index), order);
  };
  return site.add("MatMul", {operand(0, options && options->transpose_a()),
                             operand(1, options && options->transpose_b())});
}

Results scatter_nd(Site& site, const char*) {
  const ValueId zero = site.scalar(0, site.input_value(1).type.dtype);
  const ValueId zeros = site.add("Expand", {zero, site.as_list(site.input(2))});
  return site.add("ScatterND", {zeros, site.input(0), site.input(1)}, {{"reduction", std::string("add")}});
}

constexpr Translator kArithmeticTranslators[] = {
    {Builtin::ABS, rename, "Abs"},
    {Builtin::ADD, binary, "Add"},
    {Builtin::ADD_N, rename, "Sum"},
    {Builtin::ARG_MAX, arg_extreme, "ArgMax"},
    {Builtin::ARG_MIN, arg_extreme, "ArgMin"},
    {Builtin::BATCH_MATMUL, batch_matmul},
    {Builtin::BITWISE_XOR, rename, "BitwiseXor"},
    {Builtin::CAST, cast_stored},
    {Builtin::CEIL, rename, "Ceil"},
    {Builtin::COS, rename, "Cos"},
    {Builtin::CUMSUM, cumsum},
    {Builtin::DEQUANTIZE, dequantize},
    {Builtin::DIV, binary, "Div"},
    {Builtin::ELU, rename, "Elu"},
    {Builtin::EQUAL, rename, "Equal"},
    {Builtin::EXP, rename, "Exp"},
    {Builtin::FLOOR, rename, "Floor"},
    {Builtin::FLOOR_DIV, rename, "FloorDiv"},
    {Builtin::FLOOR_MOD, floor_mod},
    {Builtin::FULLY_CONNECTED, fully_connected},
    {Builtin::GELU, gelu},
    {Builtin::GREATER, rename, "Greater"},
    {Builtin::GREATER_EQUAL, rename, "GreaterOrEqual"},
    {Builtin::HARD_SWISH, rename, "HardSwish"},
    {Builtin::L2_NORMALIZATION, l2_normalization},
    {Builtin::LEAKY_RELU, leaky_relu},
    {Builtin::LESS, rename, "Less"},
    {Builtin::LESS_EQUAL, rename, "LessOrEqual"},
    {Builtin::LOCAL_RESPONSE_NORMALIZATION, local_response},
    {Builtin::LOG, rename, "Log"},
    {Builtin::LOG_SOFTMAX, rename, "LogSoftmax"},
    {Builtin::LOGICAL_AND, rename, "And"},
    {Builtin::LOGICAL_NOT, rename, "Not"},
    {Builtin::LOGICAL_OR, rename, "Or"},
    {Builtin::LOGISTIC, rename, "Sigmoid"},
    {Builtin::MAXIMUM, rename, "Max"},
    {Builtin::MEAN, reduce, "ReduceMean"},
    {Builtin::MINIMUM, rename, "Min"},
    {Builtin::MUL, binary, "Mul"},
    {Builtin::NEG, rename, "Neg"},
    {Builtin::NOT_EQUAL, not_equal},
    {Builtin::POW, rename, "Pow"},
    {Builtin::PRELU, rename, "PRelu"},
    {Builtin::QUANTIZE, activation<Fused::NONE>},
    {Builtin::RANGE, rename, "Range"},
    {Builtin::REDUCE_ALL, reduce_truth, "ReduceMin"},
    {Builtin::REDUCE_ANY, reduce_truth, "ReduceMax"},
    {Builtin::REDUCE_MAX, reduce, "ReduceMax"},
    {Builtin::REDUCE_MIN, reduce, "ReduceMin"},
    {Builtin::REDUCE_PROD, reduce, "ReduceProd"},
    {Builtin::RELU, activation<Fused::RELU>},
    {Builtin::RELU6, activation<Fused::RELU6>},
    {Builtin::RELU_0_TO_1, relu_0_to_1},
    {Builtin::RELU_N1_TO_1, activation<Fused::RELU_N1_TO_1>},
    {Builtin::ROUND, rename, "Round"},
    {Builtin::RSQRT, rsqrt},
    {Builtin::SCATTER_ND, scatter_nd},
    {Builtin::SIGN, rename, "Sign"},
    {Builtin::SIN, rename, "Sin"},
    {Builtin::SOFTMAX, softmax},
    {Builtin::SQRT, rename, "Sqrt"},
    {Builtin::SQUARE, square},
    {Builtin::SQUARED_DIFFERENCE, rename, "SquaredDifference"},
    {Builtin::SUB, binary, "Sub"},
    {Builtin::SUM, reduce, "ReduceSum"},
    {Builtin::TANH, rename, "Tanh"},
    {Builtin::TOPK_V2, top_k},
};

}  // namespace

std::span<const Translator> arithmetic_translators() { return kArithmeticTranslators; }

}  // namespace sinew::tflite
