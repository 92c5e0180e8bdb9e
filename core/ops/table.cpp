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
  const std::span<const Operator> table = all_operators();
  const auto found =
      std::partition_point(table.begin(), table.end(), [&](const Operator& op) { return op.name < name; });
  return found != table.end() && found->name == name ? &*found : nullptr;
}

}  // namespace sinew
