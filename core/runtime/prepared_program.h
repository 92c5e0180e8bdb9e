#pragma once

#include <future>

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
  /// The largest batch. A longer one gains little, and each size takes time to prepare, so a job with more
  /// items runs as several.
  static constexpr int kMaxBatchItems = 8;

  PreparedProgram(Plan plan, std::shared_ptr<Backend> backend, const OutputPools* owner);

  const Plan& plan() const override { return *plan_; }
  ExecutableInfo info() const override { return info_; }
  bool belongs_to(const OutputPools* pools) const { return pools == owner_; }

  /// Checks the job's inputs and fills its outputs. One thread calls it at a time.
  void run(Job& job, OutputPools& pools);

  /// Whether `next` may run in one batch with `jobs`, which are this program's.
  bool can_join(std::span<Job* const> jobs, const Job& next) const;
  /// As `run`, for jobs that can join. False, with nothing run, if the plan has no batch of their size.
  bool run_together(std::span<Job* const> jobs, OutputPools& pools);

 private:
  /// Memory for kMaxBatchItems of one input or output, made when first needed.
  struct BatchBuffer {
    std::shared_ptr<Storage> on_host;
    std::shared_ptr<Storage> on_device;
  };

  void check_inputs(const Job& job) const;
  /// Null if the items have to run one by one.
  Executable* executable_for(int items, bool is_urgent);
  std::unique_ptr<Executable> prepare_batch(int items) const;
  Tensor batch_tensor(ValueId value, int items, bool on_host);
  Tensor join_input(std::span<Job* const> jobs, size_t index, int items);
  void run_items(const Job& job, int first, int count);
  void run_on(Executable& executable, const Job& job, int first, int count);
  void run_allocating(Job& job);
  void finish_tail(Job& job) const;

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Backend> backend_;
  const OutputPools* owner_;
  std::unique_ptr<Executable> executable_;
  ExecutableInfo info_;
  bool has_free_outputs_;
  /// For one item.
  double result_bytes_ = 0;
  /// By size. None is forgotten, because each takes long to make.
  std::map<int, std::shared_future<std::unique_ptr<Executable>>> batches_;
  std::map<ValueId, BatchBuffer> batch_buffers_;
  std::vector<Tensor> parts_;
  std::vector<Tensor> item_inputs_;
  std::vector<Tensor> item_outputs_;
};

}  // namespace sinew
