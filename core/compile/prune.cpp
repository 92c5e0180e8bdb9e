#include "core/compile/prune.h"

#include <memory_resource>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/base/limits.h"
#include "core/ops/operator.h"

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

[[noreturn]] void fail_to_find(const Graph& model, const std::string& name) {
  std::vector<std::string_view> own;
  for (const ValueId id : model.outputs) own.push_back(model.values[id].name);
  const std::vector<std::string> near = near_names(model, name);
  fail(ErrorKind::Settings, "there is no tensor named '", name, "'. ",
       near.empty() ? "" : "Near names: " + join(near) + ". ", "The model's outputs are: ", join(own));
}

/// Where tensors share a name, one of the model's outputs wins, and then the first.
std::vector<ValueId> find_outputs(const Graph& model, const std::vector<std::string>& names) {
  if (names.empty() && model.outputs.empty())
    fail("the model declares no outputs; name the tensors that you want");
  if (names.empty()) return model.outputs;
  std::unordered_map<std::string_view, ValueId> found(names.size());
  for (const std::string& name : names) found.emplace(name, kAbsent);
  size_t missing = found.size();
  const auto offer = [&](ValueId id) {
    const auto entry = found.find(model.values[id].name);
    if (entry == found.end() || entry->second != kAbsent) return;
    entry->second = id;
    --missing;
  };
  for (const ValueId id : model.outputs) offer(id);
  for (ValueId id = 0; missing > 0 && id < std::ssize(model.values); ++id) offer(id);

  std::vector<ValueId> outputs;
  for (const std::string& name : names) {
    if (outputs.emplace_back(found.at(name)) == kAbsent) fail_to_find(model, name);
  }
  return outputs;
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

std::vector<ValueId> needed_of(std::vector<ValueId> ids, const Needs& needs) {
  std::erase_if(ids, [&](ValueId id) { return !needs.values[id]; });
  return ids;
}

/// Every pass counts on this order, which also rules out cycles.
void require_order(const Graph& graph) {
  std::vector<bool> is_made(graph.values.size());
  const auto make = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id == kAbsent) continue;
      if (is_made[id] || graph.values[id].constant)
        fail("tensor '", graph.values[id].name, "' is made twice");
      is_made[id] = true;
    }
  };
  const auto use = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id != kAbsent && !is_made[id] && !graph.values[id].constant)
        fail("tensor '", graph.values[id].name, "' is used before anything makes it");
    }
  };
  make(graph.inputs);
  for (const Node& node : graph.nodes) {
    // One that Sinew lacks, such as a recurrent layer with its state, is better refused by name.
    if (find_operator(node.op)) use(node.inputs);
    make(node.outputs);
  }
  use(graph.outputs);
}

}  // namespace

Graph prune(const Graph& model, const std::vector<std::string>& outputs) {
  Graph graph{.path = model.path, .outputs = find_outputs(model, outputs), .metadata = model.metadata};
  const Needs needs = needs_of(model, graph.outputs);
  const size_t count = std::count(needs.nodes.begin(), needs.nodes.end(), true);
  if (count > kMaxNodes) fail(count, " nodes are over the limit of ", kMaxNodes);
  graph.values = model.values;
  graph.inputs = needed_of(model.inputs, needs);
  graph.nodes.reserve(count);
  for (size_t index = 0; index < model.nodes.size(); ++index) {
    if (needs.nodes[index]) graph.nodes.push_back(model.nodes[index]);
  }
  require_order(graph);
  return graph;
}

std::vector<ValueId> inputs_behind(const Graph& model, const std::vector<std::string>& outputs) {
  return needed_of(model.inputs, needs_of(model, find_outputs(model, outputs)));
}

void remove_unused_nodes(Graph& graph) {
  const Needs needs = needs_of(graph, graph.outputs);
  std::erase_if(graph.nodes, [&](const Node& node) { return !needs.nodes[&node - graph.nodes.data()]; });
}

void remove_unused_values(Graph& graph) {
  std::vector<Value> old_values = std::move(graph.values);
  graph.values.clear();
  std::vector<ValueId> new_ids(old_values.size(), kAbsent);
  // The names are viewed where they lie, so the values must not move again.
  graph.values.reserve(old_values.size());
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_set<std::string_view> names(old_values.size(), &memory);
  const auto renumber = [&](std::vector<ValueId>& ids) {
    for (ValueId& id : ids) {
      if (id == kAbsent) continue;
      if (new_ids[id] == kAbsent) {
        new_ids[id] = graph.add_value(std::move(old_values[id]));
        std::string& name = graph.values.back().name;
        while (!names.insert(name).second) name += "#" + std::to_string(new_ids[id]);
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
