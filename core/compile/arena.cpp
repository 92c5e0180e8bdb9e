#include "core/compile/arena.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>

namespace sinew {
namespace {

// Placing by size packs tighter, but compares every pair of blocks.
constexpr size_t kMostBlocksPlacedBySize = 2000;

template <typename Key>
std::vector<size_t> ordered_by(std::span<const Lifetime> blocks, Key key) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return key(blocks[a]) < key(blocks[b]); });
  return order;
}

/// Largest first, each at the lowest offset that is free for its whole life.
ArenaLayout place_by_size(std::span<const Lifetime> blocks) {
  ArenaLayout layout{std::vector<size_t>(blocks.size())};
  std::vector<size_t> by_offset;
  for (const size_t index : ordered_by(blocks, [](const Lifetime& block) { return ~block.bytes; })) {
    const Lifetime& block = blocks[index];
    size_t offset = 0;
    for (const size_t other : by_offset) {
      if (blocks[other].last_step < block.first_step || block.last_step < blocks[other].first_step) continue;
      if (offset + block.bytes <= layout.offsets[other]) break;
      offset = std::max(offset, layout.offsets[other] + blocks[other].bytes);
    }
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + block.bytes);
    const auto lies_lower = [&](size_t other) { return layout.offsets[other] <= offset; };
    by_offset.insert(std::partition_point(by_offset.begin(), by_offset.end(), lies_lower), index);
  }
  return layout;
}

/// A best-fit allocator of offsets, whose last gap has no end.
class Gaps {
 public:
  Gaps() { insert(0, SIZE_MAX); }

  size_t take(size_t bytes) {
    const auto [size, offset] = *by_size_.lower_bound({bytes, 0});
    erase(by_offset_.find(offset));
    if (size > bytes) insert(offset + bytes, size - bytes);
    return offset;
  }

  void release(size_t offset, size_t bytes) {
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end()) bytes += erase(next);
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      --before;
      if (before->first + before->second == offset) {
        offset = before->first;
        bytes += erase(before);
      }
    }
    insert(offset, bytes);
  }

 private:
  void insert(size_t offset, size_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  size_t erase(std::map<size_t, size_t>::iterator gap) {
    const auto [offset, bytes] = *gap;
    by_size_.erase({bytes, offset});
    by_offset_.erase(gap);
    return bytes;
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
};

/// As an allocator would while the steps run.
ArenaLayout place_by_time(std::span<const Lifetime> blocks) {
  ArenaLayout layout{std::vector<size_t>(blocks.size())};
  Gaps gaps;
  std::multimap<int, size_t> by_last_step;
  for (const size_t index : ordered_by(blocks, [](const Lifetime& block) { return block.first_step; })) {
    const Lifetime& block = blocks[index];
    if (block.bytes == 0) continue;
    while (!by_last_step.empty() && by_last_step.begin()->first < block.first_step) {
      const size_t ended = by_last_step.extract(by_last_step.begin()).mapped();
      gaps.release(layout.offsets[ended], blocks[ended].bytes);
    }
    layout.offsets[index] = gaps.take(block.bytes);
    layout.bytes = std::max(layout.bytes, layout.offsets[index] + block.bytes);
    by_last_step.emplace(block.last_step, index);
  }
  return layout;
}

}  // namespace

ArenaLayout plan_arena(std::span<const Lifetime> blocks, size_t alignment) {
  std::vector<Lifetime> aligned(blocks.begin(), blocks.end());
  for (Lifetime& block : aligned) block.bytes = (block.bytes + alignment - 1) / alignment * alignment;
  ArenaLayout by_time = place_by_time(aligned);
  if (blocks.size() > kMostBlocksPlacedBySize) return by_time;
  ArenaLayout by_size = place_by_size(aligned);
  return by_size.bytes <= by_time.bytes ? by_size : by_time;
}

}  // namespace sinew
