#pragma once

#include <array>

#include "core/ops/graph.h"

namespace sinew::operators {

/// The steps, in elements, along each axis of a dense tensor.
Ints strides_of(const Shape& shape);
/// The shape that both broadcast to.
Shape broadcast(const Shape& a, const Shape& b);
/// The steps through a tensor of `shape` along each axis of `target`, which it must broadcast to.
Ints broadcast_strides(const Shape& shape, const Shape& target);

/// Visits every position of a shape in up to four strided tensors at once, a row at a time. Axes are
/// merged and swapped to make the rows long, so only the order along each single axis is certain.
class Walk {
 public:
  static constexpr int kMaxAxes = 2 * Shape::kMaxRank;
  /// A number of elements for each tensor.
  using Offsets = std::array<int64_t, 4>;

  Walk(std::span<const int64_t> sides, const std::vector<Ints>& strides);

  int64_t row_length() const { return axes_[0].side; }
  const Offsets& steps() const { return axes_[0].steps; }

  /// Calls `visit(offsets)` for the start of each row.
  template <typename Visit>
  void for_each_row(Visit visit) const {
    if (row_length() == 0) return;
    std::array<int64_t, kMaxAxes> position{};
    Offsets offsets{};
    do {
      visit(offsets);
    } while (advance(position, offsets));
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for_each_row([&](Offsets at) {
      for (int64_t i = 0; i < row_length(); ++i, step(at, steps(), 1)) visit(at);
    });
  }

 private:
  struct Axis {
    int64_t side = 1;
    Offsets steps{};
  };

  static void step(Offsets& offsets, const Offsets& steps, int64_t count) {
    for (size_t k = 0; k < offsets.size(); ++k) offsets[k] += steps[k] * count;
  }
  bool advance(std::array<int64_t, kMaxAxes>& position, Offsets& offsets) const;

  /// The innermost comes first.
  std::array<Axis, kMaxAxes> axes_;
  int rank_ = 0;
};

/// Copies from the second tensor of a walk to the first.
void copy_strided(const Walk& walk, std::byte* to, const std::byte* from, size_t element_size);

}  // namespace sinew::operators
