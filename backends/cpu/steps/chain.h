#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/layers/layer.h"

namespace sinew::cpu {

/// A stored image, and the floats from one of its pixels to the next.
struct Image {
  ValueId value = kAbsent;
  size_t pixel_stride = 0;
};

/// A layer with the tensors that it joins.
struct Link {
  std::unique_ptr<Layer> layer;
  std::string name;
  int64_t multiply_adds = 0;
  Image input;
  Image residual;
  Image output;
  Shape input_shape;
  Shape output_shape;
  Epilogue epilogue;

  int height() const { return output_shape[1]; }
  size_t row_floats() const { return output_shape[2] * output_shape[3]; }
  /// The fewest rows that the layer can compute and that include these.
  Range whole_units(Range rows) const;
  /// A task's part of the output.
  Range rows_of(Share task) const;
  /// Whether the layer's own kernel can do the whole epilogue.
  bool finishes_in_kernel() const;
};

/// How consecutive links, each feeding only the next, run as one step. The last one's rows are shared out
/// among the tasks. Each task pulls what it needs through the others, a band at a time, so the tensors in
/// between exist only as rings of a few rows that stay in the cache. Where two tasks need the same row,
/// both compute it.
struct ChainLayout {
  /// A batch may be shared out by images instead of rows, and a single layer by channels.
  enum class Split { Rows, Images, Channels };

  int tasks = 1;
  Split split = Split::Rows;
  /// For each link, the most rows that it computes at a time.
  std::vector<int> band_rows;
  /// For each link but the last.
  std::vector<int> ring_rows;
  /// The estimated time, in the unit of Layer::cost.
  double cost = 0;
};

struct Chain {
  size_t links = 0;
  ChainLayout layout;
};

/// Cuts a run of links into the chains that are fastest by a model of the cache.
std::vector<Chain> cut_into_chains(std::span<const Link> links, int threads);

std::unique_ptr<Step> make_chain_step(const Kernels& kernels, std::vector<Link> links, ChainLayout layout);

}  // namespace sinew::cpu
