#pragma once

#include "core/runtime/recent.h"
#include "core/runtime/session.h"
#include "core/runtime/tensor_pool.h"

namespace sinew {

/// Where a session's results come from.
struct OutputPools {
  TensorPool host;
  TensorPool device;
};

/// A plan with its executable, and those made later for batches of it.
class PreparedProgram final : public Program {
 public:
  PreparedProgram(Plan plan, std::shared_ptr<Backend> backend, const OutputPools* owner);

  const Plan& plan() const override { return *plan_; }
  ExecutableInfo info() const override { return info_; }
  bool belongs_to(const OutputPools* pools) const { return pools == owner_; }

  /// Checks the job's inputs and fills its outputs. One thread calls it at a time.
  void run(Job& job, OutputPools& pools);

 private:
  static constexpr size_t kBatchSizesKept = 8;

  void check_inputs(const Job& job) const;
  /// Null if the items have to run one by one.
  Executable* executable_for(int items);
  void run_item_by_item(const Job& job);
  void finish_tail(Job& job) const;

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Backend> backend_;
  const OutputPools* owner_;
  std::unique_ptr<Executable> executable_;
  ExecutableInfo info_;
  Recent<int, std::unique_ptr<Executable>, kBatchSizesKept> batches_;
  std::vector<Tensor> item_inputs_;
  std::vector<Tensor> item_outputs_;
};

}  // namespace sinew
