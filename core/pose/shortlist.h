#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/base/limits.h"

namespace sinew {

/// How many boxes or peaks of one crop are looked at. A person is rarely more than a few of them, and those
/// left out are the faintest.
inline constexpr size_t kMaxCandidates = size_t{3} * kMaxPeople;

/// The best of any number of items, in bounded memory. Of equals, the earlier is better, and a score of
/// NaN or infinity counts for nothing.
template <typename Item>
class Shortlist {
 public:
  explicit Shortlist(size_t length = kMaxCandidates) : length_(length) {}

  void add(float score, Item item) {
    if (!std::isfinite(score) || score <= bar_) return;
    entries_.push_back({score, std::move(item)});
    if (entries_.size() < 2 * length_) return;
    shorten();
    bar_ = entries_.back().score;
  }

  /// Best first.
  std::vector<Item> take() && {
    shorten();
    std::vector<Item> items;
    items.reserve(entries_.size());
    for (Entry& entry : entries_) items.push_back(std::move(entry.item));
    return items;
  }

 private:
  struct Entry {
    float score;
    Item item;
  };

  void shorten() {
    std::stable_sort(entries_.begin(), entries_.end(),
                     [](const Entry& a, const Entry& b) { return a.score > b.score; });
    if (entries_.size() > length_) entries_.erase(entries_.begin() + length_, entries_.end());
  }

  size_t length_;
  std::vector<Entry> entries_;
  float bar_ = -std::numeric_limits<float>::infinity();
};

}  // namespace sinew
