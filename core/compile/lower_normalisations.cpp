#include "core/compile/axes.h"
#include "core/compile/passes.h"

namespace sinew {
namespace {

/// A list of numbers, shaped to run along the second axis of a tensor of that rank.
ValueId along_channels(Rewriter& rewriter, ValueId numbers, int rank) {
  Shape shape{1, rewriter.shape(numbers).count()};
  while (shape.rank() < rank) shape.push_back(1);
  return rewriter.reshape(numbers, shape);
}

ValueId deviation(Rewriter& rewriter, const Node& node, ValueId variance) {
  return rewriter.add("Sqrt",
                      {rewriter.add("Add", {variance, rewriter.scalar(node.real("epsilon", 1e-5f))})});
}

ValueId scale_and_shift(Rewriter& rewriter, ValueId x, ValueId scale, ValueId shift) {
  return rewriter.add("Add", {rewriter.add("Mul", {x, scale}), shift});
}

ValueId lower_batch_normalisation(Rewriter& rewriter, const Node& node) {
  const int rank = rewriter.shape(node.inputs[0]).rank();
  const ValueId scale = rewriter.add("Div", {node.inputs[1], deviation(rewriter, node, node.inputs[4])});
  const ValueId shift = rewriter.add("Sub", {node.inputs[2], rewriter.add("Mul", {node.inputs[3], scale})});
  return scale_and_shift(rewriter, node.inputs[0], along_channels(rewriter, scale, rank),
                         along_channels(rewriter, shift, rank));
}

/// x less its mean, and its standard deviation, both over the axes after the second.
std::pair<ValueId, ValueId> centre(Rewriter& rewriter, const Node& node, ValueId x) {
  const Ints all = first_axes(rewriter.shape(x).rank());
  const ValueId axes = rewriter.ints({all.begin() + 2, all.end()});
  const ValueId centred = rewriter.add("Sub", {x, rewriter.add("ReduceMean", {x, axes})});
  const ValueId variance = rewriter.add("ReduceMean", {rewriter.add("Mul", {centred, centred}), axes});
  return {centred, deviation(rewriter, node, variance)};
}

ValueId lower_instance_normalisation(Rewriter& rewriter, const Node& node) {
  const int rank = rewriter.shape(node.inputs[0]).rank();
  if (rank == 2) return kAbsent;
  const auto [centred, spread] = centre(rewriter, node, node.inputs[0]);
  const ValueId scale = rewriter.add("Div", {along_channels(rewriter, node.inputs[1], rank), spread});
  return scale_and_shift(rewriter, centred, scale, along_channels(rewriter, node.inputs[2], rank));
}

ValueId lower_group_normalisation(Rewriter& rewriter, const Node& node) {
  const Shape shape = rewriter.shape(node.inputs[0]);
  const int64_t groups = node.integer("num_groups", 1);
  const Shape grouped{shape[0], groups, shape[1] / groups, shape.count() / shape[0] / shape[1]};
  const auto [centred, spread] = centre(rewriter, node, rewriter.reshape(node.inputs[0], grouped));
  return scale_and_shift(rewriter, rewriter.reshape(rewriter.add("Div", {centred, spread}), shape),
                         along_channels(rewriter, node.inputs[1], shape.rank()),
                         along_channels(rewriter, node.inputs[2], shape.rank()));
}

struct Lowering {
  std::string_view op;
  /// Gives kAbsent to leave the node as it is.
  ValueId (*lower)(Rewriter& rewriter, const Node& node);
};

constexpr Lowering kLowerings[] = {{"BatchNormalization", lower_batch_normalisation},
                                   {"GroupNormalization", lower_group_normalisation},
                                   {"InstanceNormalization", lower_instance_normalisation}};

bool lower(Rewriter& rewriter, Node& node) {
  const Lowering* lowering = std::ranges::find(kLowerings, node.op, &Lowering::op);
  if (lowering == std::end(kLowerings)) return false;
  const Shape shape = rewriter.shape(node.inputs[0]);
  if (node.outputs.size() != 1 || shape.rank() < 2 || shape.count() == 0) return false;
  if (rewriter.dtype(node.inputs[0]) != DType::Float32) return false;
  for (const ValueId id : std::span(node.inputs).subspan(1)) {
    if (rewriter.value(id).type != TensorType{DType::Float32, {shape[1]}}) return false;
  }
  const ValueId result = lowering->lower(rewriter, node);
  return result != kAbsent && rewriter.replace(node, result);
}

}  // namespace

void lower_normalisations(Rewriter& rewriter) { rewriter.apply(lower); }

}  // namespace sinew
