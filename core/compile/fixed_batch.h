#pragma once

#include <set>

#include "core/compile/plan.h"
#include "core/compile/rewriter.h"

namespace sinew {

/// Plans one item of a model that was exported for a fixed batch above one, so that a session can run any
/// number of items.
///
/// The model is given copies of the item, and the first item of each output is kept. A node that keeps items
/// apart would compute the same for every copy, so it runs on one. Only from a node that mixes items onwards
/// does the plan do the work of the whole batch.
class FixedBatch {
 public:
  FixedBatch(const Graph& model, std::vector<InputBinding> bindings);

  /// The caller's bindings, with the whole batch where it gives one item of it.
  const std::vector<InputBinding>& bindings() const { return bindings_; }

  /// Takes a plan for `bindings()` with all its types, and makes it one for the caller's bindings.
  void reduce_to_one_item(Plan& plan, Rewriter& rewriter) const;

 private:
  std::vector<InputBinding> bindings_;
  /// 1 unless the caller gives one item of a larger batch.
  int64_t size_ = 1;
  std::set<std::string> single_inputs_;
};

}  // namespace sinew
