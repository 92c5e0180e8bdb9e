#include "backends/cpu/steps/channel_views.h"

#include <algorithm>
#include <span>

#include "backends/cpu/base/step.h"
#include "core/compile/axes.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

int64_t channels_of(const Graph& graph, ValueId image) { return graph.values[image].type.shape.back(); }

bool are_images(const Graph& graph, std::span<const ValueId> ids) {
  return std::ranges::all_of(ids, [&](ValueId id) {
    return id != kAbsent && holds_floats(graph.values[id]) && graph.values[id].type.shape.rank() == 4;
  });
}

}  // namespace

std::vector<ChannelMove> channel_moves(const Graph& graph, const Node& node) {
  const bool joins = node.op == "Concat", slices = node.op == "Slice";
  if (!joins && !slices && node.op != "Split") return {};
  if (!are_images(graph, std::span(node.inputs).first(joins ? node.inputs.size() : 1))) return {};
  if (!are_images(graph, node.outputs) || working_axes(graph, node) != Ints{3}) return {};
  int64_t channel = 0;
  if (slices) {
    if (node.has_input(4) && constant_ints(graph, node, 4) != Ints{1}) return {};
    channel = constant_ints(graph, node, 1).front();
    if (channel < 0) channel = std::max<int64_t>(0, channel + channels_of(graph, node.inputs[0]));
  }
  std::vector<ChannelMove> moves;
  for (const ValueId part : joins ? node.inputs : node.outputs) {
    const int64_t channels = channels_of(graph, part);
    moves.push_back(joins ? ChannelMove{part, 0, node.outputs[0], channel, channels}
                          : ChannelMove{node.inputs[0], channel, part, 0, channels});
    channel += channels;
  }
  return moves;
}

ChannelViews::ChannelViews(const Graph& graph, const Usage& usage, const std::vector<bool>& is_layer)
    : graph_(graph) {
  std::vector<std::vector<ChannelMove>> moves;
  for (const Node& node : graph.nodes) moves.push_back(channel_moves(graph, node));
  const auto takes_views = [&](int node) {
    return node != kNoNode && (is_layer[node] || !moves[node].empty());
  };
  std::vector<bool> may_move;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    places_.push_back({id});
    may_move.push_back(takes_views(usage.maker(id)) && std::ranges::all_of(usage.users(id), takes_views));
  }
  const auto place = [&](ValueId image, Place where) {
    if (may_move[image]) places_[image] = where;
    may_move[image] = false;
  };
  for (size_t node = 0; node < moves.size(); ++node) {
    const bool joins = graph.nodes[node].op == "Concat";
    for (std::span<const ChannelMove> rest = moves[node]; !rest.empty(); rest = rest.subspan(1)) {
      const ChannelMove& move = rest.front();
      if (joins) place(joined_again(rest), {move.to, move.to_channel});
      if (!joins) place(move.to, {move.from, move.from_channel});
    }
  }
  resolve();
}

/// The first image that is joined, or the one that it was split from if all its other parts follow in order.
ValueId ChannelViews::joined_again(std::span<const ChannelMove> moves) const {
  const ValueId whole = places_[moves.front().from].whole;
  int64_t covered = 0;
  for (const ChannelMove& move : moves) {
    if (places_[move.from] != Place{whole, covered}) break;
    covered += move.channels;
    if (covered == channels_of(graph_, whole)) return whole;
  }
  return moves.front().from;
}

/// Follows views of views to their ends.
void ChannelViews::resolve() {
  std::vector<ValueId> path;
  for (ValueId id = 0; id < std::ssize(places_); ++id) {
    for (ValueId at = id; places_[at].whole != at; at = places_[at].whole) path.push_back(at);
    for (; !path.empty(); path.pop_back()) {
      Place& place = places_[path.back()];
      place = place_of(place.whole, place.first_channel);
    }
  }
}

}  // namespace sinew::cpu
