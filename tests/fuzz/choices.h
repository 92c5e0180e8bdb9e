#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <string_view>

namespace sinew::fuzz {

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// Reads a fuzzer's bytes as choices, one byte for each. Most bytes give an everyday value, and a few one
/// that is likely to break something. Past the end, every choice is the first.
class Choices {
 public:
  explicit Choices(std::string_view bytes) : bytes_(bytes) {}

  bool are_spent() const { return bytes_.empty(); }
  size_t below(size_t end) { return next() % end; }
  bool either() { return next() & 1; }
  bool rarely() { return next() >= kFirstRare; }

  template <typename Options>
  auto among(const Options& options) {
    return options[below(std::size(options))];
  }

  int64_t integer(int64_t least, int64_t most) {
    constexpr int64_t kRare[] = {0,         -1,        -9,        65,       1000,     1 << 14,
                                 1 << 24,   1 << 29,   1 << 30,   1L << 32, 1L << 48, 1L << 62,
                                 INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    const int byte = next();
    return byte < kFirstRare ? least + byte % (most - least + 1) : kRare[byte - kFirstRare];
  }

  int64_t side() {
    constexpr int64_t kUsual[] = {4, 2, 1, 4, 3, 8, 1, 6, 4, 17};
    constexpr int64_t kRare[] = {0,       0,       0,       0,       33,      65,       70,       1000,
                                 1 << 14, 1 << 16, 1 << 24, 1 << 27, 1 << 29, 1L << 31, 1L << 40, 1L << 62};
    const int byte = next();
    return byte < kFirstRare ? kUsual[byte % std::size(kUsual)] : kRare[byte - kFirstRare];
  }

  float real() {
    constexpr float kUsual[] = {1, 2, 0.5f, 0, 3, 6, 1.0f / 6, 1.4142135f, -1, 1.2f};
    constexpr float kRare[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 1e-40f, 1e-6f, 1e7f};
    const int byte = next();
    return byte < kFirstRare ? kUsual[byte % std::size(kUsual)] : kRare[byte % std::size(kRare)];
  }

 private:
  static constexpr int kFirstRare = 240;

  int next() {
    if (bytes_.empty()) return 0;
    const auto byte = static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte;
  }

  std::string_view bytes_;
};

}  // namespace sinew::fuzz
