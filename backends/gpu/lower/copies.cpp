// Makes a concatenation or a split free, by letting the smaller tensor lie inside the larger one.

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

class CopyElision {
 public:
  explicit CopyElision(LoweredPlan& plan) : plan_(plan), uses_(plan.blocks.size()) {
    for (Step& step : plan.steps) {
      for (Use& use : step.uses) uses_[use.block].push_back(&use);
    }
    for (const Export& entry : plan.exports) pinned_.insert(entry.from.block);
    for (const std::optional<Import>& import : plan.imports) {
      if (import) pinned_.insert(import->to.block);
    }
  }

  /// True if the copy's two windows have become the same.
  bool elide(const Step& copy) {
    const Use from = copy.uses.front();
    const Use to = copy.uses.back();
    const int64_t rows = copy.threads / from.slices;
    if (from.block == to.block) return false;
    // A source in floats may hold what halves cannot. A result gains nothing from being wider than its
    // source.
    const bool would_narrow = plan_.blocks[from.block].element == Element::Float4 &&
                              plan_.blocks[to.block].element == Element::Half4;
    return (!would_narrow && move(from, to, rows)) || move(to, from, rows);
  }

 private:
  /// Puts the block of `whole` in the window `into`, if the rows are all of it and all its users can follow.
  bool move(const Use& whole, const Use& into, int64_t rows) {
    const Block& block = plan_.blocks[whole.block];
    const int64_t row = whole.slices;
    const auto can_follow = [&](const Use* use) {
      return use->slices > 0 && (rows == 1 || (use->stride == row && use->start % row + use->slices <= row));
    };
    if (block.fill || plan_.blocks[into.block].fill || pinned_.contains(whole.block) ||
        rows * row != block.count || !std::ranges::all_of(uses_[whole.block], can_follow)) {
      return false;
    }
    for (Use* use : uses_[whole.block]) {
      use->block = into.block;
      use->start = into.start + use->start / row * into.stride + use->start % row;
      if (rows > 1) use->stride = into.stride;
      uses_[into.block].push_back(use);
    }
    return true;
  }

  LoweredPlan& plan_;
  /// For each block.
  std::vector<std::vector<Use*>> uses_;
  /// The blocks that an import or an export needs to itself.
  std::set<BlockId> pinned_;
};

}  // namespace

void elide_copies(LoweredPlan& plan) {
  CopyElision elision(plan);
  for (Step& step : plan.steps) step.is_plain_copy = step.is_plain_copy && elision.elide(step);
  std::erase_if(plan.steps, [](const Step& step) { return step.is_plain_copy; });
}

}  // namespace sinew::gpu
