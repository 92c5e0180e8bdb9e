#include <unordered_set>

#include "core/compile/passes.h"

namespace sinew {
namespace {

/// Whether an operand of that shape can be broadcast to `inner` as it is to `outer`.
bool broadcasts_alike(const Shape& operand, const Shape& outer, const Shape& inner) {
  if (operand == outer || operand.count() == 1) return true;
  return operand.count() == operand.back() && inner.back() == outer.back();
}

/// The shape of an operand with a number for each channel. A computed one keeps a first axis, for a batch.
Shape as_channels(const Rewriter& rewriter, ValueId id, int rank) {
  Shape shape;
  while (!rewriter.is_constant(id) && shape.rank() < rank - 1) shape.push_back(1);
  shape.push_back(rewriter.shape(id).count());
  return shape;
}

class ReshapeSinker {
 public:
  bool operator()(Rewriter& rewriter, Node& node) {
    const Traits& traits = traits_of(node);
    if (traits.convolution) fusable_.insert(node.outputs[0]);
    if (traits.affine == AffineRole::No && !traits.activation) return false;
    const Shape outer = rewriter.shape(node.outputs[0]);
    const std::optional<Shape> inner = shape_before_reshape(rewriter, node);
    if (!inner || outer.rank() == 0) return false;
    for (const ValueId id : node.inputs) {
      if (id != kAbsent && !broadcasts_alike(rewriter.shape(id), outer, *inner)) return false;
    }

    Node moved = node;
    for (ValueId& id : moved.inputs) {
      if (id == kAbsent || rewriter.shape(id).rank() == 0) continue;
      id = rewriter.reshape(id,
                            rewriter.shape(id) == outer ? *inner : as_channels(rewriter, id, inner->rank()));
    }
    const ValueId result = rewriter.add_copy(std::move(moved)).front();
    fusable_.insert(result);
    return rewriter.replace(node, rewriter.reshape(result, outer));
  }

 private:
  std::optional<Shape> shape_before_reshape(const Rewriter& rewriter, const Node& node) const {
    for (const ValueId id : node.inputs) {
      const Node* reshape = id == kAbsent ? nullptr : rewriter.producer(id, "Reshape");
      if (reshape && fusable_.contains(reshape->inputs[0]) &&
          rewriter.shape(id) == rewriter.shape(node.outputs[0])) {
        return rewriter.shape(reshape->inputs[0]);
      }
    }
    return std::nullopt;
  }

  /// The results of convolutions, and of the nodes already moved up to them.
  std::unordered_set<ValueId> fusable_;
};

}  // namespace

void sink_reshapes(Rewriter& rewriter) { rewriter.apply(ReshapeSinker()); }

}  // namespace sinew
