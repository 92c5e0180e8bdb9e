#include <cmath>
#include <numbers>

#include "core/compile/passes.h"

// After `simplify`, the constant of an Add or a Mul is its second input. Each matcher gives the x of its
// formula, or kAbsent, which they all accept.

namespace sinew {
namespace {

bool is_near(std::optional<float> found, float wanted) {
  return found && std::abs(*found - wanted) <= 1e-6f * std::abs(wanted);
}

class Matcher {
 public:
  explicit Matcher(const Rewriter& rewriter) : rewriter_(rewriter) {}

  const Node* made_by(ValueId id, std::string_view op = {}) const {
    return id == kAbsent ? nullptr : rewriter_.producer(id, op);
  }

  /// x `op` number
  ValueId with_scalar(const Node* node, std::string_view op, float number) const {
    const bool matches = node && node->op == op && is_near(rewriter_.scalar_of(node->inputs[1]), number) &&
                         rewriter_.shape(node->inputs[0]) == rewriter_.shape(node->outputs[0]);
    return matches ? node->inputs[0] : kAbsent;
  }

  /// x * factor
  ValueId scaled(const Node* node, float factor) const {
    return std::max(with_scalar(node, "Mul", factor), with_scalar(node, "Div", 1 / factor));
  }

  /// clip(x + 3, 0, 6)
  ValueId shifted_relu6(ValueId id) const {
    const Node* clip = made_by(id, "Clip");
    if (!clip || !clip->has_input(1) || !clip->has_input(2)) return kAbsent;
    if (rewriter_.scalar_of(clip->inputs[1]) != 0.0f || rewriter_.scalar_of(clip->inputs[2]) != 6.0f) {
      return kAbsent;
    }
    return with_scalar(made_by(clip->inputs[0]), "Add", 3);
  }

  /// clip(x / 6 + 1 / 2, 0, 1)
  ValueId hard_gate(ValueId id) const {
    const Node* gate = made_by(id, "HardSigmoid");
    const bool matches =
        gate && is_near(gate->real("alpha", 0.2f), 1.0f / 6) && gate->real("beta", 0.5f) == 0.5f;
    return matches ? gate->inputs[0] : kAbsent;
  }

  /// erf(x / sqrt(2)) + 1
  ValueId erf_gate(ValueId id) const {
    const Node* erf = made_by(with_scalar(made_by(id), "Add", 1), "Erf");
    return erf ? scaled(made_by(erf->inputs[0]), 1 / std::numbers::sqrt2_v<float>) : kAbsent;
  }

  /// x * gate(x), or with a `factor` (x * factor) * gate(x)
  ValueId gated(const Node* node, ValueId (Matcher::*gate)(ValueId) const, float factor = 1) const {
    if (!node || node->op != "Mul") return kAbsent;
    for (const int side : {0, 1}) {
      const ValueId x = factor == 1 ? node->inputs[side] : scaled(made_by(node->inputs[side]), factor);
      if (x != kAbsent && (this->*gate)(node->inputs[1 - side]) == x) return x;
    }
    return kAbsent;
  }

 private:
  const Rewriter& rewriter_;
};

bool recognise(Rewriter& rewriter, Node& node) {
  const auto becomes = [&](const char* op, ValueId x, Attributes attributes = {}) {
    return x != kAbsent && rewriter.replace(node, rewriter.add(op, {x}, std::move(attributes)));
  };
  if (node.op == "PRelu") {
    const auto slope = rewriter.scalar_of(node.inputs[1]);
    return slope && rewriter.shape(node.inputs[0]) == rewriter.shape(node.outputs[0]) &&
           becomes("LeakyRelu", node.inputs[0], {{"alpha", *slope}});
  }
  if (node.op != "Mul" && node.op != "Div") return false;
  const Matcher match(rewriter);
  const ValueId sixfold = match.scaled(&node, 1.0f / 6);
  const ValueId twofold = match.scaled(&node, 0.5f);
  if (const ValueId x = match.shifted_relu6(sixfold); x != kAbsent) {
    return becomes("HardSigmoid", x, {{"alpha", 1.0f / 6}, {"beta", 0.5f}});
  }
  return becomes("HardSwish", match.gated(&node, &Matcher::hard_gate)) ||
         becomes("HardSwish", match.gated(match.made_by(sixfold), &Matcher::shifted_relu6)) ||
         becomes("Gelu", match.gated(match.made_by(twofold), &Matcher::erf_gate)) ||
         becomes("Gelu", match.gated(&node, &Matcher::erf_gate, 0.5f));
}

}  // namespace

void recognise_activations(Rewriter& rewriter) { rewriter.apply(recognise); }

}  // namespace sinew
