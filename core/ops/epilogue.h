#pragma once

#include <limits>

#include "core/ops/graph.h"

namespace sinew {

/// A function of one number, then a clamp. Relu, Relu6 and a quantised range are the clamp alone.
struct Activation {
  enum class Function { None, LeakyRelu, Sigmoid, Tanh, HardSigmoid, HardSwish, Silu };

  Function function = Function::None;
  /// LeakyRelu's slope, or HardSigmoid's slope and intercept.
  float alpha = 0;
  float beta = 0;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  float operator()(float x) const;
  bool operator==(const Activation&) const = default;
};

/// What follows a convolution in the same step: after_residual(activation(sum + bias) + residual).
/// Without a residual, `after_residual` is the identity.
struct Epilogue {
  Activation activation;
  Activation after_residual;
};

Epilogue epilogue_of(const Node& node);
void set_epilogue(Node& node, const Epilogue& epilogue);

}  // namespace sinew
