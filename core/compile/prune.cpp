#include "core/compile/prune.h"

#include <numeric>
#include <unordered_set>

namespace sinew {
namespace {

constexpr size_t kSuggestions = 5;
constexpr size_t kLongestComparedName = 128;

/// The fewest edits that make `text` appear somewhere in `name`, ignoring case.
int edits_to_match(std::string_view text, std::string_view name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  text = text.substr(0, kLongestComparedName);
  std::vector<int> edits(text.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  int best = edits.back();
  for (const char letter : name.substr(0, kLongestComparedName)) {
    int diagonal = 0;
    for (size_t i = 1; i < edits.size(); ++i) {
      const int substituted = diagonal + (lower(letter) != lower(text[i - 1]));
      diagonal = edits[i];
      edits[i] = std::min({substituted, edits[i] + 1, edits[i - 1] + 1});
    }
    best = std::min(best, edits.back());
  }
  return best;
}

std::vector<std::string> near_names(const Graph& model, const std::string& wanted) {
  std::vector<std::tuple<int, size_t, std::string_view>> ranked;
  for (const Value& value : model.values) {
    if (value.constant) continue;
    const int edits = edits_to_match(wanted, value.name);
    if (edits * 3 <= std::ssize(wanted)) ranked.emplace_back(edits, value.name.size(), value.name);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(ranked.size(), kSuggestions));
  std::vector<std::string> names;
  for (const auto& entry : ranked) names.emplace_back(std::get<2>(entry));
  return names;
}

ValueId find_output(const Graph& model, const std::string& name) {
  std::vector<std::string_view> own;
  for (const ValueId id : model.outputs) {
    if (model.values[id].name == name) return id;
    own.push_back(model.values[id].name);
  }
  if (const ValueId id = model.find(name); id != kAbsent) return id;
  const std::vector<std::string> near = near_names(model, name);
  fail("there is no tensor named '", name, "'. ", near.empty() ? "" : "Near names: " + join(near) + ". ",
       "The model's outputs are: ", join(own));
}

struct Needs {
  std::vector<bool> values;
  std::vector<bool> nodes;
};

Needs needs_of(const Graph& graph, const std::vector<ValueId>& outputs) {
  Needs needs{std::vector<bool>(graph.values.size()), std::vector<bool>(graph.nodes.size())};
  for (const ValueId id : outputs) needs.values[id] = true;
  const auto is_needed = [&](ValueId id) { return id != kAbsent && needs.values[id]; };
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (std::none_of(node.outputs.begin(), node.outputs.end(), is_needed)) continue;
    needs.nodes[index] = true;
    for (const ValueId id : node.inputs) {
      if (id != kAbsent) needs.values[id] = true;
    }
  }
  return needs;
}

}  // namespace

Graph prune(const Graph& model, const std::vector<std::string>& outputs) {
  Graph graph{.path = model.path, .values = model.values, .metadata = model.metadata};
  for (const std::string& name : outputs) graph.outputs.push_back(find_output(model, name));
  if (outputs.empty()) graph.outputs = model.outputs;
  if (graph.outputs.empty()) fail("the model declares no outputs; name the tensors that you want");

  const Needs needs = needs_of(model, graph.outputs);
  for (size_t index = 0; index < model.nodes.size(); ++index) {
    if (needs.nodes[index]) graph.nodes.push_back(model.nodes[index]);
  }
  for (const ValueId id : model.inputs) {
    if (needs.values[id]) graph.inputs.push_back(id);
  }
  return graph;
}

void remove_unused_nodes(Graph& graph) {
  const Needs needs = needs_of(graph, graph.outputs);
  std::erase_if(graph.nodes, [&](const Node& node) { return !needs.nodes[&node - graph.nodes.data()]; });
}

void remove_unused_values(Graph& graph) {
  std::vector<Value> old_values = std::move(graph.values);
  graph.values.clear();
  std::vector<ValueId> new_ids(old_values.size(), kAbsent);
  std::unordered_set<std::string> names(old_values.size());
  const auto renumber = [&](std::vector<ValueId>& ids) {
    for (ValueId& id : ids) {
      if (id == kAbsent) continue;
      if (new_ids[id] == kAbsent) {
        Value& value = old_values[id];
        while (!names.insert(value.name).second) value.name += "#" + std::to_string(graph.values.size());
        new_ids[id] = graph.add_value(std::move(value));
      }
      id = new_ids[id];
    }
  };
  // Inputs and outputs come first, so that they keep their names.
  renumber(graph.inputs);
  renumber(graph.outputs);
  for (Node& node : graph.nodes) {
    renumber(node.inputs);
    renumber(node.outputs);
  }
}

}  // namespace sinew
