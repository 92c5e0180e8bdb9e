#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace sinew {

/// A small cache that forgets what was used longest ago. Finding an entry allocates nothing.
template <typename Key, typename Entry, size_t kCapacity>
class Recent {
 public:
  /// Null if there is none. The pointer lasts until the next call.
  Entry* find(const Key& key) {
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const auto& entry) { return entry.first == key; });
    if (found == entries_.end()) return nullptr;
    std::rotate(found, found + 1, entries_.end());
    return &entries_.back().second;
  }

  Entry& insert(const Key& key, Entry entry) {
    if (entries_.size() == kCapacity) entries_.erase(entries_.begin());
    return entries_.emplace_back(key, std::move(entry)).second;
  }

 private:
  std::vector<std::pair<Key, Entry>> entries_;
};

}  // namespace sinew
