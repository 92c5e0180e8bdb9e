#pragma once

#include <span>
#include <vector>

namespace sinew {

/// A row and a column that may be paired, and what that is worth.
struct Pairing {
  int row = 0;
  int column = 0;
  /// Above zero.
  double gain = 0;
};

inline constexpr int kUnassigned = -1;

/// Solves the linear assignment problem: picks pairs that share no row or column and whose gains have the
/// largest sum. Gives each row's column, or kUnassigned.
///
/// The time is linear in the number of rows, because one row displaces at most a few hundred others. Only
/// where more than that compete for the same columns can the sum fall short of the best.
std::vector<int> best_assignment(std::span<const Pairing> pairings, int rows, int columns);

}  // namespace sinew
