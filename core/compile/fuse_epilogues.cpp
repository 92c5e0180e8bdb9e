#include "core/compile/passes.h"
#include "core/ops/epilogue.h"

namespace sinew {
namespace {

using Function = Activation::Function;

/// An activation, what it is applied to, and how many times its nodes read that.
struct Applied {
  Activation activation;
  ValueId input = kAbsent;
  int reads = 1;
};

std::optional<Applied> silu_of(const Rewriter& rewriter, const Node& product) {
  for (const int side : {0, 1}) {
    const Node* gate = rewriter.producer(product.inputs[side], "Sigmoid");
    if (gate && gate->inputs[0] == product.inputs[1 - side] && rewriter.uses(gate->outputs[0]) == 1) {
      return Applied{{Function::Silu}, gate->inputs[0], 2};
    }
  }
  return std::nullopt;
}

std::optional<Applied> applied_by(const Rewriter& rewriter, const Node& node) {
  if (const auto activation = activation_of(rewriter.graph(), node))
    return Applied{*activation, node.inputs[0]};
  return node.op == "Mul" ? silu_of(rewriter, node) : std::nullopt;
}

/// Returns false if one activation cannot express the two.
bool append(Activation& first, const Activation& second) {
  if (first == Activation{}) {
    first = second;
    return true;
  }
  if (second.function != Function::None) return false;
  first.min = std::clamp(first.min, second.min, second.max);
  first.max = std::clamp(first.max, second.min, second.max);
  return true;
}

/// The convolution that makes `id`, if only `reads` inputs of the fused nodes need that value.
const Node* fusable_convolution(const Rewriter& rewriter, ValueId id, int reads, const Node& last) {
  const Node* conv = rewriter.producer(id);
  const bool is_fusable = conv && traits_of(*conv).convolution && rewriter.uses(id) == reads &&
                          rewriter.dtype(id) == DType::Float32 &&
                          rewriter.shape(id) == rewriter.shape(last.outputs[0]);
  return is_fusable ? conv : nullptr;
}

/// The fused convolution takes the place of its last node, where all its inputs are ready.
bool stand_in(Rewriter& rewriter, Node conv, const Node& last) {
  conv.outputs = last.outputs;
  rewriter.add(std::move(conv));
  return true;
}

bool fuse_activation(Rewriter& rewriter, const Node& node, const Applied& applied) {
  const Node* earlier = fusable_convolution(rewriter, applied.input, applied.reads, node);
  if (!earlier) return false;
  Epilogue epilogue = epilogue_of(*earlier);
  if (!append(earlier->has_input(3) ? epilogue.after_residual : epilogue.activation, applied.activation)) {
    return false;
  }
  Node conv = *earlier;
  set_epilogue(conv, epilogue);
  return stand_in(rewriter, std::move(conv), node);
}

bool fuse_residual(Rewriter& rewriter, const Node& sum) {
  // The later convolution is tried first, since moving the earlier would keep its input alive for longer.
  const int later = rewriter.step_of(sum.inputs[1]) > rewriter.step_of(sum.inputs[0]);
  for (const int side : {later, 1 - later}) {
    const Node* earlier = fusable_convolution(rewriter, sum.inputs[side], 1, sum);
    const ValueId residual = sum.inputs[1 - side];
    if (!earlier || earlier->has_input(3) || rewriter.is_constant(residual)) continue;
    if (rewriter.value(residual).type != rewriter.value(sum.outputs[0]).type) continue;
    Node conv = *earlier;
    conv.inputs.resize(4, kAbsent);
    conv.inputs[3] = residual;
    return stand_in(rewriter, std::move(conv), sum);
  }
  return false;
}

bool fuse(Rewriter& rewriter, Node& node) {
  if (node.op == "Add") return fuse_residual(rewriter, node);
  const std::optional<Applied> applied = applied_by(rewriter, node);
  return applied && fuse_activation(rewriter, node, *applied);
}

}  // namespace

void fuse_epilogues(Rewriter& rewriter) { rewriter.apply(fuse); }

}  // namespace sinew
