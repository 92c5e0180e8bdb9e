#pragma once

#include <memory>
#include <string>

#include "backends/cpu/base/step.h"

namespace sinew::cpu {

/// The rows of one image: all of them, or the last few in a ring.
struct Rows {
  float* data = nullptr;
  size_t stride = 0;
  /// More than the channels, if the image is some of the channels of a wider one.
  size_t pixel_stride = 0;
  /// The row that was first stored at `data`.
  int first = 0;
  int capacity = 0;

  float* operator[](int y) const { return data + (y - first) % capacity * stride; }
  /// How many rows from `y` on follow each other in memory.
  int contiguous_from(int y) const { return capacity - (y - first) % capacity; }
};

/// Some rows of a layer's output.
struct Band {
  Rows in;
  int top = 0;
  int rows = 0;
  /// At the first pixel of row `top`. Its stride is between pixels.
  Destination to;
  /// A layer that `splits_channels` computes only `channels_of` this.
  Share channels;
  std::byte* scratch = nullptr;
};

/// An operator from one [N, H, W, C] image of floats to another, which can compute a band of its output
/// from a band of its input.
class Layer {
 public:
  virtual ~Layer() = default;
  virtual void run(const Band& band) const = 0;
  /// The input rows that output rows need. Neither end may move up as the output rows move down.
  virtual Range input_rows(Range rows) const = 0;
  /// For a layer that `splits_channels`.
  virtual Range channels_of(Share /*share*/) const { return {}; }

  std::string kernel;
  /// Roughly the time for the whole output, in multiply-adds of a dense product.
  int64_t cost = 0;
  /// The part of that which goes into preparing the input, and which a split of the channels repeats.
  int64_t input_cost = 0;
  size_t weight_bytes = 0;
  /// Weights that are kept as well, but seldom read.
  size_t idle_bytes = 0;
  size_t scratch_bytes = 0;
  /// Fewer pixels at a time than this waste time on fetching weights, or leave lanes empty.
  int least_pixels = 1;
  /// A band starts at a multiple of this, and ends at one or with the image.
  int row_unit = 1;
  /// What its kernel does of a Destination.
  bool clamps = true;
  bool adds_residual = false;
  bool splits_channels = false;
};

inline bool joins_images(const Graph& graph, const Node& node) {
  const auto is_image = [](const Value& value) {
    return holds_floats(value) && value.type.shape.rank() == 4;
  };
  return node.has_input(0) && node.outputs.size() == 1 && is_image(graph.input_of(node, 0)) &&
         is_image(graph.output_of(node));
}

/// For a node that `joins_images`. Each is null if it cannot compute that one.
std::unique_ptr<Layer> make_convolution(const Target& target, const Graph& graph, const Node& node);
std::unique_ptr<Layer> make_depthwise(const Target& target, const Graph& graph, const Node& node);
/// Null too where it would be no faster than `make_convolution`.
std::unique_ptr<Layer> make_winograd(const Target& target, const Graph& graph, const Node& node);
std::unique_ptr<Layer> make_pool(const Target& target, const Graph& graph, const Node& node);
std::unique_ptr<Layer> make_resize(const Target& target, const Graph& graph, const Node& node);

/// A Conv whose constant weights mix the channels of each pixel, and do nothing else.
bool is_pointwise(const Graph& graph, const Node& node);

/// Where convolutions, and the CPU's own form of Resize, take a residual.
inline constexpr size_t kResidualInput = 3;

}  // namespace sinew::cpu
