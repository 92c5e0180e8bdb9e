#include "core/compile/passes.h"

namespace sinew {
namespace {

/// The same rows as pixels: [1, 1, rows, depth], or more of the shape where it fits in four sides.
Shape as_image(const Shape& shape) {
  if (shape.rank() == 4) return shape;
  if (shape.rank() == 3) return {1, shape[0], shape[1], shape[2]};
  return {1, 1, shape.count() / shape.back(), shape.back()};
}

/// `rows` times the transpose of `weights`, which is [out, depth].
ValueId convolve(Rewriter& rewriter, ValueId rows, ValueId weights, ValueId bias, const Shape& result) {
  const Shape matrix = rewriter.shape(weights);
  std::vector<ValueId> inputs{rewriter.reshape(rows, as_image(rewriter.shape(rows))),
                              rewriter.reshape(weights, {matrix[0], 1, 1, matrix[1]})};
  if (bias != kAbsent) inputs.push_back(bias);
  return rewriter.reshape(rewriter.add("Conv", std::move(inputs)), result);
}

ValueId scaled(Rewriter& rewriter, ValueId id, float factor) {
  return factor == 1 ? id : rewriter.add("Mul", {id, rewriter.scalar(factor)});
}

ValueId lower_gemm(Rewriter& rewriter, const Node& node) {
  const auto operand = [&](size_t index, bool transposed) {
    return transposed ? rewriter.transpose(node.inputs[index], {1, 0}) : node.inputs[index];
  };
  const Shape shape = rewriter.shape(node.outputs[0]);
  const ValueId rows = operand(0, node.integer("transA", 0));
  const ValueId weights = scaled(rewriter, operand(1, !node.integer("transB", 0)), node.real("alpha", 1));
  if (!node.has_input(2)) return convolve(rewriter, rows, weights, kAbsent, shape);

  const ValueId addend = scaled(rewriter, node.inputs[2], node.real("beta", 1));
  if (rewriter.is_constant(addend) && rewriter.shape(addend) == Shape{shape[1]}) {
    return convolve(rewriter, rows, weights, addend, shape);
  }
  return rewriter.add("Add", {convolve(rewriter, rows, weights, kAbsent, shape), addend});
}

bool lower_product(Rewriter& rewriter, Node& node) {
  if (node.op != "MatMul" && node.op != "Gemm") return false;
  const ValueId matrix = node.inputs[1];
  const Shape shape = rewriter.shape(node.outputs[0]);
  if (!rewriter.is_constant(matrix) || rewriter.dtype(matrix) != DType::Float32 ||
      rewriter.shape(matrix).rank() != 2 || rewriter.shape(matrix).count() == 0 || shape.count() == 0) {
    return false;
  }
  if (node.op == "Gemm") return rewriter.replace(node, lower_gemm(rewriter, node));
  const ValueId weights = rewriter.transpose(matrix, {1, 0});
  return rewriter.replace(node, convolve(rewriter, node.inputs[0], weights, kAbsent, shape));
}

}  // namespace

void lower_products(Rewriter& rewriter) { rewriter.apply(lower_product); }

}  // namespace sinew
