#pragma once

#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "backends/cpu/base/usage.h"

// The rules of `rewrite_for_cpu`. Each looks at one node and those that lead to it.

namespace sinew::cpu {

/// Replaces nodes, one at a time and in order. What replaces a node runs in its place.
class Editor {
 public:
  explicit Editor(Graph& graph) : graph(graph), usage(graph), replacements_(graph.nodes.size()) {}

  /// The untouched node that makes a value for a single use, or null.
  const Node* private_maker(ValueId value) const {
    const int index = usage.private_maker(value);
    return index == kNoNode || replacements_[index] ? nullptr : &graph.nodes[index];
  }

  const Shape& shape(ValueId value) const { return graph.values[value].type.shape; }
  ValueId add_like(ValueId value, const Shape& shape) {
    Value copy = graph.values[value];
    copy.type.shape = shape;
    return graph.add_value(std::move(copy));
  }

  void replace(const Node& node, std::vector<Node> with) {
    replacements_[&node - graph.nodes.data()] = std::move(with);
  }

  void commit() {
    std::vector<Node> nodes;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!replacements_[i]) nodes.push_back(std::move(graph.nodes[i]));
      if (replacements_[i]) nodes.insert(nodes.end(), replacements_[i]->begin(), replacements_[i]->end());
    }
    graph.nodes = std::move(nodes);
  }

  Graph& graph;
  const Usage usage;

 private:
  std::vector<std::optional<std::vector<Node>>> replacements_;
};

/// Turns a Resize of height and width into ResizeImage.
void recognise_image_resize(Editor& editor, const Node& node);
/// Both are linear, so the convolution can run first, on fewer pixels. Its epilogue stays last.
void convolve_before_enlarging(Editor& editor, const Node& conv);
void fuse_sum_into_resize(Editor& editor, const Node& sum);
void fuse_activation_into_resize(Editor& editor, const Node& node);

/// YOLOX and the early YOLOv5 begin by joining the four quarters of the picture, which they call Focus. A
/// convolution whose weights pick pixels does that in one pass, as the first layer of a chain.
void convolve_for_focus(Editor& editor, const Node& conv);

/// Writes a dequantisation of bytes as elementwise arithmetic. With the quantisation before it, as in a QDQ
/// model, the bytes are never stored.
void dequantise_by_arithmetic(Editor& editor, const Node& node);

/// A large window over many channels makes patches that cost more to copy than to multiply, if there are few
/// outputs. It is cheaper to multiply each pixel by every tap, and then to add the neighbours' products.
void convolve_tap_by_tap(Editor& editor, const Node& conv);

/// Runs the pointwise convolutions before a GatherND only on the pixels that it reads.
void convolve_only_gathered_pixels(Editor& editor, const Node& gather);

}  // namespace sinew::cpu
