#include "core/compile/axes.h"
#include "core/compile/passes.h"
#include "core/ops/epilogue.h"
#include "core/ops/window.h"

namespace sinew {
namespace {

void fold_padding(const Rewriter& rewriter, Node& conv) {
  const Graph& graph = rewriter.graph();
  const Node* pad = rewriter.producer(conv.inputs[0], "Pad");
  if (!pad || pad->text("mode", "constant") != "constant" || !has_constant_parameters(graph, *pad)) return;
  if (pad->has_input(2) && rewriter.scalar_of(pad->inputs[2]) != 0.0f) return;
  const Ints pads = pads_of(graph, *pad);
  if (pads[0] || pads[3] || pads[4] || pads[7] || *std::min_element(pads.begin(), pads.end()) < 0) return;
  if (rewriter.shape(pad->inputs[0]).count() == 0) return;

  const Window window = window_of(graph, conv);
  conv.attributes.erase("auto_pad");
  conv.attributes["pads"] = Ints{window.y.pad_before + pads[1], window.x.pad_before + pads[2],
                                 window.y.pad_after + pads[5], window.x.pad_after + pads[6]};
  conv.inputs[0] = pad->inputs[0];
}

/// The convolution that makes this value for one reader, if its weights and bias may be changed.
const Node* plain_convolution(const Rewriter& rewriter, ValueId id) {
  const Node* conv = rewriter.producer(id);
  if (!conv || !traits_of(*conv).convolution || rewriter.uses(id) != 1 || conv->has_input(3)) return nullptr;
  const bool is_plain = has_constant_parameters(rewriter.graph(), *conv) &&
                        epilogue_of(*conv).activation == Activation{} && rewriter.dtype(id) == DType::Float32;
  return is_plain ? conv : nullptr;
}

bool fold_arithmetic(Rewriter& rewriter, const Node& node) {
  const Node* earlier = plain_convolution(rewriter, node.inputs[0]);
  if (!earlier || !rewriter.is_constant(node.inputs[1])) return false;
  const Shape shape = rewriter.shape(node.inputs[0]);
  const Shape operand = rewriter.shape(node.inputs[1]);
  const bool per_channel = operand.rank() == 0 || operand.count() == operand.back();
  if (!per_channel || shape != rewriter.shape(node.outputs[0])) return false;

  // Quantised weights and biases must stay on their grids.
  const bool scales = traits_of(node).affine == AffineRole::Scales;
  if (rewriter.value(earlier->inputs[1]).quantization && (scales || earlier->has_input(2))) return false;

  Node conv = *earlier;
  const ValueId numbers = rewriter.reshape(node.inputs[1], {operand.count()});
  if (scales) {
    const ValueId factors = rewriter.reshape(numbers, {operand.count(), 1, 1, 1});
    conv.inputs[1] = rewriter.add(node.op, {conv.inputs[1], factors});
  }
  if (conv.has_input(2)) {
    conv.inputs[2] = rewriter.add(node.op, {rewriter.reshape(conv.inputs[2], {shape.back()}), numbers});
  } else if (!scales) {
    conv.inputs.resize(3);
    conv.inputs[2] = node.op == "Add" ? numbers : rewriter.add("Neg", {numbers});
    if (operand.count() != shape.back())
      conv.inputs[2] = rewriter.add("Expand", {conv.inputs[2], rewriter.ints({shape.back()})});
  }
  if (!has_constant_parameters(rewriter.graph(), conv)) return false;
  conv.outputs = node.outputs;
  rewriter.add(std::move(conv));
  return true;
}

}  // namespace

void fold_into_convolutions(Rewriter& rewriter) {
  rewriter.apply([&](Rewriter&, Node& node) {
    const Traits& traits = traits_of(node);
    if (traits.convolution && !traits.transposed) fold_padding(rewriter, node);
    return traits.affine != AffineRole::No && fold_arithmetic(rewriter, node);
  });
}

}  // namespace sinew
