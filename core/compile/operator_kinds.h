#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace sinew {

inline bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

/// The output has the first input's elements, in their order.
inline bool only_reshapes(std::string_view op) {
  return is_one_of(op, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"});
}

inline bool is_convolution(std::string_view op) { return is_one_of(op, {"Conv", "ConvTranspose"}); }

/// Each output element depends only on the inputs' elements at its place, after broadcasting.
inline bool is_elementwise(std::string_view op) {
  // clang-format off
  return is_one_of(op, {
      "Add", "Mul", "Relu", "Clip", "Sigmoid", "Sub", "Div", "Abs", "Acos", "Acosh", "And", "Asin", "Asinh",
      "Atan", "Atanh", "BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "Cast", "Ceil",
      "Celu", "Cos", "Cosh", "Elu", "Equal", "Erf", "Exp", "Expm1", "Floor", "FloorDiv", "Gelu", "Greater",
      "GreaterOrEqual", "HardSigmoid", "HardSwish", "Identity", "IsInf", "IsNaN", "LeakyRelu", "Less",
      "LessOrEqual", "Log", "Log1p", "Max", "Mean", "Min", "Mish", "Mod", "Neg", "Not", "Or", "PRelu", "Pow",
      "Reciprocal", "Round", "Selu", "Shrink", "Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt",
      "SquaredDifference", "Sum", "Swish", "Tan", "Tanh", "ThresholdedRelu", "Where", "Xor"});
  // clang-format on
}

inline bool is_reduction(std::string_view op) { return op.starts_with("Reduce"); }

}  // namespace sinew
