#pragma once

#include <vector>

#include "core/ops/graph.h"

namespace sinew::cpu {

inline constexpr int kNoNode = -1;

/// Which node makes each value of a graph, and which use it.
class Usage {
 public:
  explicit Usage(const Graph& graph) : makers_(graph.values.size(), kNoNode), users_(graph.values.size()) {
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      for (const ValueId input : graph.nodes[index].inputs) {
        if (input != kAbsent) users_[input].push_back(index);
      }
      for (const ValueId output : graph.nodes[index].outputs) {
        if (output != kAbsent) makers_[output] = index;
      }
    }
    for (const ValueId output : graph.outputs) users_[output].push_back(kNoNode);
  }

  int maker(ValueId value) const { return makers_[value]; }
  /// Once for each use. Being an output of the graph is a use by kNoNode.
  const std::vector<int>& users(ValueId value) const { return users_[value]; }
  /// The maker of a value that is used just once, or kNoNode.
  int private_maker(ValueId value) const { return users_[value].size() == 1 ? makers_[value] : kNoNode; }

 private:
  std::vector<int> makers_;
  std::vector<std::vector<int>> users_;
};

}  // namespace sinew::cpu
