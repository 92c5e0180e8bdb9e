#include "core/ops/epilogue.h"

#include <cmath>

namespace sinew {
namespace {

using Function = Activation::Function;

// A node holds an activation as one attribute: function, alpha, beta, min and max.
Activation read_activation(const Node& node, std::string_view attribute) {
  if (!node.has(attribute)) return {};
  const Floats fields = node.reals(attribute);
  if (fields.size() != 5 || !(fields[0] >= 0 && fields[0] <= static_cast<float>(Function::Silu)))
    fail("attribute '", attribute, "' of ", node.op, " is not an activation");
  return {static_cast<Function>(static_cast<int>(fields[0])), fields[1], fields[2], fields[3], fields[4]};
}

void write_activation(Node& node, const std::string& attribute, const Activation& a) {
  if (a == Activation{}) {
    node.attributes.erase(attribute);
  } else {
    node.attributes[attribute] = Floats{static_cast<float>(a.function), a.alpha, a.beta, a.min, a.max};
  }
}

float unclamped(const Activation& activation, float x) {
  // clang-format off
  switch (activation.function) {
    case Function::LeakyRelu: return x < 0 ? activation.alpha * x : x;
    case Function::Sigmoid: return 1 / (1 + std::exp(-x));
    case Function::Tanh: return std::tanh(x);
    case Function::HardSigmoid: return std::clamp(activation.alpha * x + activation.beta, 0.0f, 1.0f);
    case Function::HardSwish: return x * std::clamp(x / 6 + 0.5f, 0.0f, 1.0f);
    case Function::Silu: return x / (1 + std::exp(-x));
    case Function::None: break;
  }
  // clang-format on
  return x;
}

}  // namespace

float Activation::operator()(float x) const { return std::min(std::max(unclamped(*this, x), min), max); }

Epilogue epilogue_of(const Node& node) {
  return {read_activation(node, "activation"), read_activation(node, "after_residual")};
}

void set_epilogue(Node& node, const Epilogue& epilogue) {
  write_activation(node, "activation", epilogue.activation);
  write_activation(node, "after_residual", epilogue.after_residual);
}

}  // namespace sinew
