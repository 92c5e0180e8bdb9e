#include <map>

#include "core/compile/axes.h"
#include "core/compile/passes.h"

// Each rule turns op(Transpose(x)) into Transpose(op'(x)). With permutation p, axis i of the outer tensor,
// which the model sees, is axis p[i] of the inner one.

namespace sinew {
namespace {

Ints inverse(const Ints& permutation) {
  Ints result(permutation.size());
  for (size_t axis = 0; axis < result.size(); ++axis) result[permutation[axis]] = axis;
  return result;
}

Shape with_rank(const Shape& shape, size_t rank) {
  Ints sides = sides_of(shape);
  sides.insert(sides.begin(), rank - sides.size(), 1);
  return Shape(sides);
}

Ints axes_longer_than_one(const Shape& shape) {
  Ints axes = first_axes(shape.rank());
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

/// Axes that a Reshape turns into others with as many elements. Sides of 1 are in no group.
struct Group {
  /// In the inner tensor.
  Ints from;
  Ints to;
};

/// In the inner tensor's order.
std::vector<Group> groups_of(const Shape& inner, Ints permutation, const Shape& result) {
  std::erase_if(permutation, [&](int64_t axis) { return inner[axis] == 1; });
  std::vector<Group> groups;
  auto next = permutation.begin();
  int64_t taken = 1;
  int64_t given = 1;
  for (const int64_t axis : axes_longer_than_one(result)) {
    if (taken == given) groups.emplace_back();
    groups.back().to.push_back(axis);
    for (given *= result[axis]; taken < given; taken *= inner[*next++]) groups.back().from.push_back(*next);
  }
  std::sort(groups.begin(), groups.end(),
            [](const Group& a, const Group& b) { return a.from[0] < b.from[0]; });
  return groups;
}

/// The permutation that lists the groups' axes in order, and leaves sides of 1 where they are.
Ints arrangement(const std::vector<Group>& groups, Ints Group::*axes, const Shape& shape) {
  const Ints places = axes_longer_than_one(shape);
  Ints permutation = first_axes(shape.rank());
  auto place = places.begin();
  for (const Group& group : groups) {
    for (const int64_t axis : group.*axes) permutation[*place++] = axis;
  }
  return permutation;
}

bool are_interleaved(const std::vector<Group>& groups) {
  return std::adjacent_find(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
           return *std::max_element(a.from.begin(), a.from.end()) >
                  *std::min_element(b.from.begin(), b.from.end());
         }) != groups.end();
}

class TransposeSinker {
 public:
  /// `after_convolution` is the permutation that follows each convolution of this graph.
  TransposeSinker(Rewriter& rewriter, Ints after_convolution)
      : rewriter_(rewriter), graph_(rewriter.graph()), after_convolution_(std::move(after_convolution)) {}

  bool sink(const Node& node) {
    if (!node.has_input(0) || node.outputs[0] == kAbsent) return false;
    if (node.op == "Transpose")
      return rewriter_.replace(node, transposed(node.inputs[0], permutation_of(graph_, node)));
    if (rewriter_.is_plain_reshape(node) && !rewriter_.producer(node.inputs[0], "Transpose")) return false;
    const Traits& traits = traits_of(node);
    if (traits.view)
      return rewriter_.replace(node, reshaped(node.inputs[0], rewriter_.shape(node.outputs[0])));
    if (traits.variadic || works_by_element(graph_, node)) return sink_through_all_inputs(node);

    const Node* transpose = rewriter_.producer(node.inputs[0], "Transpose");
    if (!transpose || !has_constant_parameters(graph_, node)) return false;
    const Ints permutation = permutation_of(graph_, *transpose);
    Node inner = node;
    inner.inputs[0] = transpose->inputs[0];
    const bool has_moved = traits.layout.per_axis_inputs.count > 0 ? move_lists(inner, permutation)
                                                                   : move_axes(inner, node, permutation);
    return has_moved && finish(node, inner, permutation);
  }

 private:
  /// Readers that want the same Transpose share one.
  ValueId transposed(ValueId id, const Ints& permutation) {
    const auto [entry, is_new] = made_.try_emplace({id, permutation});
    if (is_new) entry->second = rewriter_.transpose(id, permutation);
    return entry->second;
  }

  ValueId reshaped(ValueId id, const Shape& shape) {
    const Node* transpose = rewriter_.producer(id, "Transpose");
    if (!transpose || shape.count() == 0 || shape == rewriter_.shape(id)) return rewriter_.reshape(id, shape);
    const ValueId inner = transpose->inputs[0];
    const Shape sides = rewriter_.shape(inner);
    const std::vector<Group> groups = groups_of(sides, permutation_of(graph_, *transpose), shape);
    if (are_interleaved(groups)) return rewriter_.reshape(id, shape);

    // Only a shuffle within a group, such as of channels, is done here.
    const ValueId shuffled = transposed(inner, arrangement(groups, &Group::from, sides));
    const Ints order = arrangement(groups, &Group::to, shape);
    Shape inner_shape;
    for (const int64_t axis : order) inner_shape.push_back(shape[axis]);
    return transposed(rewriter_.reshape(shuffled, inner_shape), inverse(order));
  }

  /// The elements that would have to be moved at run time to have this value in that order of axes.
  int64_t cost_of(ValueId id, Ints permutation) const {
    if (id == kAbsent || rewriter_.is_constant(id) || rewriter_.shape(id).count() == 1) return 0;
    if (made_.contains({id, permutation})) return 0;
    const Node* earlier = rewriter_.producer(id, "Transpose");
    if (earlier && rewriter_.shape(id).rank() == std::ssize(permutation)) {
      const Ints first = permutation_of(graph_, *earlier);
      for (int64_t& axis : permutation) axis = first[axis];
      id = earlier->inputs[0];
    }
    const Shape shape = with_rank(rewriter_.shape(id), permutation.size());
    return keeps_element_order(shape, permutation) ? 0 : shape.count();
  }

  /// That of the largest transposed input, if undoing it on all inputs costs less than it saves.
  std::optional<Ints> permutation_to_undo(const Node& node) const {
    const int rank = rewriter_.shape(node.outputs[0]).rank();
    const Node* largest = nullptr;
    for (const ValueId id : node.inputs) {
      const Node* transpose = id == kAbsent ? nullptr : rewriter_.producer(id, "Transpose");
      if (!transpose || rewriter_.shape(id).rank() != rank) continue;
      if (!largest || rewriter_.shape(id).count() > rewriter_.shape(largest->outputs[0]).count())
        largest = transpose;
    }
    if (!largest) return std::nullopt;
    const Ints permutation = permutation_of(graph_, *largest);
    int64_t gain = 0;
    for (const ValueId id : node.inputs)
      gain += cost_of(id, first_axes(rank)) - cost_of(id, inverse(permutation));
    // What follows a convolution's result is most often another convolution.
    return gain > 0 || (gain == 0 && permutation == after_convolution_) ? std::optional(permutation)
                                                                        : std::nullopt;
  }

  bool sink_through_all_inputs(const Node& node) {
    const std::optional<Ints> permutation = permutation_to_undo(node);
    if (!permutation) return false;
    const bool broadcasts = works_by_element(graph_, node);
    Node inner = node;
    for (ValueId& id : inner.inputs) {
      if (id == kAbsent || (broadcasts && rewriter_.shape(id).count() == 1 && id != node.inputs[0])) continue;
      id = transposed(rewriter_.reshape(id, with_rank(rewriter_.shape(id), permutation->size())),
                      inverse(*permutation));
    }
    if (!broadcasts) move_axes(inner, node, *permutation);
    return finish(node, inner, *permutation);
  }

  /// For operators that name the axes they work along.
  bool move_axes(Node& inner, const Node& outer, const Ints& permutation) {
    const Traits& traits = traits_of(outer);
    const size_t index = traits.layout.axes_input;
    if (!traits.layout.axis_attribute && index == 0) return false;
    // The permutation must fit the result too, which it does not after a Gather of one position or of a
    // matrix.
    if (!traits.reduces && rewriter_.shape(outer.outputs[0]).rank() != std::ssize(permutation)) return false;
    Ints axes = working_axes(graph_, outer).value_or(Ints());
    if (axes.empty()) return false;
    for (int64_t& axis : axes) axis = permutation[axis];

    if (traits.layout.axis_attribute) {
      inner.attributes["axis"] = axes.front();
    } else {
      inner.inputs.resize(std::max(inner.inputs.size(), index + 1), kAbsent);
      inner.inputs[index] = rewriter_.ints(axes);
    }
    inner.attributes.erase("keepdims");
    return true;
  }

  /// For operators whose parameters are lists with one or two numbers for each axis.
  bool move_lists(Node& node, const Ints& permutation) {
    const AxisParameters& layout = traits_of(node).layout;
    const int rank = static_cast<int>(permutation.size());
    if (layout.axes_input > 0 && node.has_input(layout.axes_input)) return false;
    if (layout.axes_attribute && node.has("axes")) {
      Ints axes = node.integers("axes");
      for (int64_t& axis : axes) axis = permutation[positive_axis(axis, rank)];
      node.attributes["axes"] = axes;
      return true;
    }
    const Ints order = inverse(permutation);
    for (size_t index = layout.per_axis_inputs.first; index < layout.per_axis_inputs.end(); ++index) {
      if (!node.has_input(index)) continue;
      const int64_t count = rewriter_.shape(node.inputs[index]).count();
      if (count != rank && count != int64_t{2} * rank) continue;
      Ints picks(count);
      for (int64_t i = 0; i < count; ++i) picks[i] = i / rank * rank + order[i % rank];
      node.inputs[index] =
          rewriter_.add("Gather", {rewriter_.reshape(node.inputs[index], {count}), rewriter_.ints(picks)});
    }
    return true;
  }

  /// The Reshape drops the axes that an inner reduction keeps.
  bool finish(const Node& outer, const Node& inner, const Ints& permutation) {
    const std::vector<ValueId> results = rewriter_.add_copy(inner);
    for (size_t index = 0; index < results.size(); ++index) {
      const ValueId old = outer.outputs[index];
      if (old != kAbsent)
        rewriter_.replace(old, reshaped(transposed(results[index], permutation), rewriter_.shape(old)));
    }
    return true;
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  const Ints after_convolution_;
  std::map<std::pair<ValueId, Ints>, ValueId> made_;
};

bool reshape_if_nothing_moves(Rewriter& rewriter, Node& node) {
  return node.op == "Transpose" &&
         keeps_element_order(rewriter.shape(node.inputs[0]), permutation_of(rewriter.graph(), node)) &&
         rewriter.replace(node, rewriter.reshape(node.inputs[0], rewriter.shape(node.outputs[0])));
}

void sink_all(Rewriter& rewriter, Ints after_convolution) {
  TransposeSinker sinker(rewriter, std::move(after_convolution));
  rewriter.apply([&](Rewriter&, Node& node) { return sinker.sink(node); });
  rewriter.apply(reshape_if_nothing_moves);
}

}  // namespace

void sink_transposes(Rewriter& rewriter) { sink_all(rewriter, {0, 3, 1, 2}); }

void sink_transposes_to_channels_last(Rewriter& rewriter) { sink_all(rewriter, {0, 2, 3, 1}); }

}  // namespace sinew
