// The Hungarian method on a sparse graph: each row in turn is added along the shortest augmenting path, which
// Dijkstra's search finds once prices on the columns have made all costs positive.

#include "core/pose/assignment.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

namespace sinew {
namespace {

constexpr size_t kMaxDisplaced = 256;
constexpr double kUnreached = std::numeric_limits<double>::infinity();

class Solver {
 public:
  Solver(std::span<const Pairing> pairings, int rows, int columns) : rows_(rows), columns_(columns + rows) {
    for (const Pairing& pairing : pairings) rows_[pairing.row].choices.push_back(pairing);
    // A row stays unassigned by taking a column of its own, which gains nothing.
    for (int row = 0; row < rows; ++row) rows_[row].choices.push_back({row, columns + row, 0});
  }

  void add(int row) {
    const int end = search_from(row);
    for (const int index : settled_)
      columns_[index].price += columns_[end].distance - columns_[index].distance;
    for (int index = end; index != kUnassigned;) {
      Column& column = columns_[index];
      column.owner = column.reached_by;
      index = std::exchange(rows_[column.owner.row].column, index);
    }
    for (const int index : reached_) {
      columns_[index].distance = kUnreached;
      columns_[index].is_settled = false;
    }
    reached_.clear();
    settled_.clear();
    frontier_ = {};
  }

  int column_of(int row) const { return rows_[row].column; }

 private:
  struct Row {
    std::vector<Pairing> choices;
    int column = kUnassigned;
  };
  struct Column {
    Pairing owner{.row = kUnassigned};
    double price = 0;
    /// These belong to the search that is under way.
    double distance = kUnreached;
    Pairing reached_by;
    bool is_settled = false;

    bool is_taken() const { return owner.row != kUnassigned; }
  };
  /// A distance, whether the column is taken, and its index. So of equally near columns a free one is first.
  using Step = std::tuple<double, bool, int>;

  /// Gives the nearest free column.
  int search_from(int row) {
    reach_from(row, 0);
    while (true) {
      const int index = std::get<int>(frontier_.top());
      frontier_.pop();
      Column& column = columns_[index];
      if (!column.is_taken()) return index;
      if (column.is_settled || settled_.size() == kMaxDisplaced) continue;
      column.is_settled = true;
      settled_.push_back(index);
      reach_from(column.owner.row, column.distance + column.owner.gain - column.price);
    }
  }

  void reach_from(int row, double start) {
    for (const Pairing& choice : rows_[row].choices) {
      Column& column = columns_[choice.column];
      const double distance = start + column.price - choice.gain;
      if (column.is_settled || distance >= column.distance) continue;
      if (column.distance == kUnreached) reached_.push_back(choice.column);
      column.distance = distance;
      column.reached_by = choice;
      frontier_.emplace(distance, column.is_taken(), choice.column);
    }
  }

  std::vector<Row> rows_;
  std::vector<Column> columns_;
  std::priority_queue<Step, std::vector<Step>, std::greater<>> frontier_;
  std::vector<int> reached_;
  std::vector<int> settled_;
};

}  // namespace

std::vector<int> best_assignment(std::span<const Pairing> pairings, int rows, int columns) {
  Solver solver(pairings, rows, columns);
  for (int row = 0; row < rows; ++row) solver.add(row);
  std::vector<int> column_of(rows);
  for (int row = 0; row < rows; ++row)
    column_of[row] = solver.column_of(row) < columns ? solver.column_of(row) : kUnassigned;
  return column_of;
}

}  // namespace sinew
