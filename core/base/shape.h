#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>

namespace sinew {

/// A side that the model leaves to its user.
inline constexpr int64_t kFreeSide = -1;

/// The sides of a tensor, held inline so that copying one never allocates.
class Shape {
 public:
  static constexpr int kMaxRank = 8;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sides) : Shape(std::span(sides.begin(), sides.size())) {}
  explicit Shape(std::span<const int64_t> sides) {
    for (const int64_t side : sides) push_back(side);
  }

  int rank() const { return rank_; }
  int64_t& operator[](int axis) { return sides_[axis]; }
  int64_t operator[](int axis) const { return sides_[axis]; }
  int64_t back() const { return sides_[rank_ - 1]; }
  const int64_t* begin() const { return sides_.data(); }
  const int64_t* end() const { return sides_.data() + rank_; }

  /// Throws past kMaxRank.
  void push_back(int64_t side);
  bool is_fixed() const {
    return std::none_of(begin(), end(), [](int64_t side) { return side < 0; });
  }
  /// The number of elements. Throws if a side is free or the product overflows.
  int64_t count() const;

  bool operator==(const Shape&) const = default;

 private:
  std::array<int64_t, kMaxRank> sides_{};
  int rank_ = 0;
};

/// As `[1, 3, ?, ?]`.
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace sinew
