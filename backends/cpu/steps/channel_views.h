#pragma once

#include <vector>

#include "backends/cpu/base/usage.h"

namespace sinew::cpu {

/// A run of channels that a node takes from one image to another.
struct ChannelMove {
  ValueId from = kAbsent;
  int64_t from_channel = 0;
  ValueId to = kAbsent;
  int64_t to_channel = 0;
  int64_t channels = 0;
};

/// Empty unless the node is a Concat, a Split or a Slice of the channels of images of floats.
std::vector<ChannelMove> channel_moves(const Graph& graph, const Node& node);

/// Which images are stored as some of the channels of a wider one. A layer can read and write such a view,
/// so it writes straight into the result of a Concat, and reads its part of a Split where it lies.
class ChannelViews {
 public:
  struct Place {
    /// An image that is no view.
    ValueId whole = kAbsent;
    int64_t first_channel = 0;

    bool operator==(const Place&) const = default;
  };

  /// `is_layer` has an entry for each node.
  ChannelViews(const Graph& graph, const Usage& usage, const std::vector<bool>& is_layer);

  Place place_of(ValueId image, int64_t channel = 0) const {
    return {places_[image].whole, places_[image].first_channel + channel};
  }
  size_t pixel_stride(ValueId image) const { return graph_.values[places_[image].whole].type.shape.back(); }
  bool needs_copy(const ChannelMove& move) const {
    return place_of(move.from, move.from_channel) != place_of(move.to, move.to_channel);
  }

 private:
  ValueId joined_again(std::span<const ChannelMove> moves) const;
  void resolve();

  const Graph& graph_;
  std::vector<Place> places_;
};

}  // namespace sinew::cpu
