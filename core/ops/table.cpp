#include <unordered_map>

#include "core/ops/families.h"

namespace sinew {

std::span<const Operator> all_operators() {
  static const std::vector<Operator> table = [] {
    std::vector<Operator> rows;
    for (const auto family : operators::kFamilies)
      for (const Operator& op : family()) rows.push_back(op);
    std::sort(rows.begin(), rows.end(), [](const Operator& a, const Operator& b) { return a.name < b.name; });
    return rows;
  }();
  return table;
}

const Operator* find_operator(std::string_view name) {
  // Every pass asks for every node's traits.
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Operator*> index;
    for (const Operator& op : all_operators()) index.emplace(op.name, &op);
    return index;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace sinew
