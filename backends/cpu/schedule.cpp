#include "backends/cpu/schedule.h"

#include <algorithm>
#include <set>

#include "backends/cpu/base/usage.h"
#include "backends/cpu/steps/chain.h"
#include "backends/cpu/steps/steps.h"
#include "core/ops/traits.h"

namespace sinew::cpu {
namespace {

constexpr size_t kMostFusedNodes = 32;

/// For each node, or null.
using Layers = std::vector<std::unique_ptr<Layer>>;

std::unique_ptr<Layer> make_layer(const Target& target, const Graph& graph, const Node& node) {
  if (!joins_images(graph, node)) return nullptr;
  for (const auto make : {make_depthwise, make_winograd, make_convolution, make_pool, make_resize}) {
    if (auto layer = make(target, graph, node)) return layer;
  }
  return nullptr;
}

Layers make_layers(const Target& target, const Graph& graph) {
  Layers layers;
  for (const Node& node : graph.nodes) layers.push_back(make_layer(target, graph, node));
  return layers;
}

std::vector<bool> which_exist(const Layers& layers) {
  std::vector<bool> exist;
  for (const auto& layer : layers) exist.push_back(layer != nullptr);
  return exist;
}

/// Works from the last node to the first, so that a step can take in the nodes that only serve it.
class Scheduler {
 public:
  Scheduler(const Target& target, const Graph& graph)
      : target_(target),
        graph_(graph),
        usage_(graph),
        layers_(make_layers(target, graph)),
        views_(graph, usage_, which_exist(layers_)),
        is_taken_(graph.nodes.size()) {}

  Schedule run() {
    for (int index = std::ssize(graph_.nodes) - 1; index >= 0; --index) {
      if (!is_taken_[index]) add(index);
    }
    std::reverse(schedule_.steps.begin(), schedule_.steps.end());
    std::reverse(schedule_.aliases.begin(), schedule_.aliases.end());
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const auto [whole, first_channel] = views_.place_of(id);
      if (whole != id) schedule_.aliases.push_back({id, whole, first_channel * sizeof(float)});
    }
    return std::move(schedule_);
  }

 private:
  void add(int index) {
    const Node& node = graph_.nodes[index];
    if (traits_of(node).view && !is_output(node.outputs[0])) {
      schedule_.aliases.push_back({node.outputs[0], node.inputs[0]});
    } else if (std::vector<Link> links = take_links(index); !links.empty()) {
      add_chains(std::move(links));
    } else if (std::unique_ptr<Step> step = make_step(index)) {
      schedule_.steps.push_back(std::move(step));
      schedule_.steps.back()->name = node.name;
    }
  }

  bool is_output(ValueId value) const {
    const std::vector<int>& users = usage_.users(value);
    return std::count(users.begin(), users.end(), kNoNode);
  }

  /// Null if the node's results are in place already.
  std::unique_ptr<Step> make_step(int index) {
    const Node& node = graph_.nodes[index];
    if (std::vector<ChannelMove> moves = channel_moves(graph_, node); !moves.empty()) {
      std::erase_if(moves, [&](const ChannelMove& move) { return !views_.needs_copy(move); });
      return moves.empty() ? nullptr : make_copy_step(target_, graph_, views_, std::move(moves));
    }
    if (is_elementwise(graph_, node)) return make_elementwise_step(target_, graph_, take_elementwise(index));
    for (const auto make : {make_axis_step, make_gather_step, make_matmul_step}) {
      if (auto step = make(target_, graph_, node)) return step;
    }
    return make_reference_step(target_, graph_, node);
  }

  Image image(ValueId value) const {
    return value == kAbsent ? Image{} : Image{value, views_.pixel_stride(value)};
  }

  /// The layers that lead to this node, each feeding only the next.
  std::vector<Link> take_links(int index) {
    std::vector<Link> links;
    for (; index != kNoNode && layers_[index]; index = usage_.private_maker(links.back().input.value)) {
      const Node& node = graph_.nodes[index];
      is_taken_[index] = true;
      links.push_back(
          {.layer = std::move(layers_[index]),
           .name = node.name,
           .multiply_adds = multiply_adds(graph_, node),
           .input = image(node.inputs[0]),
           .residual = image(node.has_input(kResidualInput) ? node.inputs[kResidualInput] : kAbsent),
           .output = image(node.outputs[0]),
           .input_shape = graph_.input_of(node, 0).type.shape,
           .output_shape = graph_.output_of(node).type.shape,
           .epilogue = epilogue_of(node)});
    }
    std::reverse(links.begin(), links.end());
    return links;
  }

  void add_chains(std::vector<Link> links) {
    std::vector<Chain> chains = cut_into_chains(links, target_.threads);
    for (auto chain = chains.rbegin(); chain != chains.rend(); ++chain) {
      const auto first = links.end() - chain->links;
      std::vector<Link> part(std::make_move_iterator(first), std::make_move_iterator(links.end()));
      links.erase(first, links.end());
      schedule_.steps.push_back(make_chain_step(target_.kernels, std::move(part), std::move(chain->layout)));
    }
  }

  /// The node, after the elementwise nodes whose results nothing else needs.
  std::vector<const Node*> take_elementwise(int last) {
    const int64_t count = graph_.output_of(graph_.nodes[last]).type.shape.count();
    std::set<int> group;
    const auto is_in_group = [&](int node) { return group.contains(node); };
    const auto can_join = [&](const Node& node) {
      if (!is_elementwise(graph_, node)) return false;
      const std::vector<int>& users = usage_.users(node.outputs[0]);
      return graph_.output_of(node).type.shape.count() == count &&
             std::all_of(users.begin(), users.end(), is_in_group);
    };
    // Taking the latest first means that all of a node's users have been considered before it.
    for (std::set<int> candidates{last}; !candidates.empty() && group.size() < kMostFusedNodes;) {
      const int index = candidates.extract(*candidates.rbegin()).value();
      if (index == kNoNode || (index != last && !can_join(graph_.nodes[index]))) continue;
      group.insert(index);
      is_taken_[index] = true;
      for (const ValueId input : graph_.nodes[index].inputs) {
        if (input != kAbsent) candidates.insert(usage_.maker(input));
      }
    }
    std::vector<const Node*> nodes;
    for (const int index : group) nodes.push_back(&graph_.nodes[index]);
    return nodes;
  }

  const Target& target_;
  const Graph& graph_;
  const Usage usage_;
  Layers layers_;
  const ChannelViews views_;
  std::vector<bool> is_taken_;
  Schedule schedule_;
};

}  // namespace

Schedule schedule(const Target& target, const Graph& graph) { return Scheduler(target, graph).run(); }

}  // namespace sinew::cpu
