#include "core/runtime/runner.h"

#include <utility>

#include "core/runtime/joiner.h"

namespace sinew {

Runner::Runner(std::shared_ptr<Session> session, std::shared_ptr<Program> program)
    : session_(std::move(session)),
      job_{.program = std::move(program), .done = [this](Job&) { finish(); }, .stream = this} {}

void Runner::run_on_zeros(int times) {
  const Graph& graph = job_.program->plan().graph;
  std::vector<Tensor> zeros;
  for (const ValueId input : graph.inputs) zeros.emplace_back(graph.values[input].type);
  for (int run = 0; run < times; ++run) {
    start(zeros);
    wait();
    // Zeros may be no input for this model. Any other failure returns with the first real inference.
    done_.get();
  }
}

bool Runner::has_result() const {
  return is_busy() && done_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void Runner::start(std::vector<Tensor> inputs, int items, std::vector<Tensor> targets) {
  job_.inputs = std::move(inputs);
  job_.items = items;
  targets_ = std::move(targets);
  job_.keep_on_device.assign(targets_.size(), true);
  finishing_ = {};
  done_ = finishing_.get_future();
  session_->submit(job_);
}

void Runner::finish() noexcept {
  try {
    for (size_t index = 0; !job_.error && index < targets_.size(); ++index)
      dynamic_cast<Joiner&>(*session_->backend()).join({&job_.outputs[index], 1}, targets_[index]);
  } catch (...) {
    job_.error = std::current_exception();
  }
  if (!targets_.empty()) job_.outputs.clear();
  // The runner may be gone as soon as the value is set.
  std::promise(std::move(finishing_)).set_value();
}

void Runner::wait() const {
  if (is_busy()) wait_pumping(*session_->backend(), done_);
}

std::vector<Tensor> Runner::take() {
  done_.get();
  if (job_.error) std::rethrow_exception(job_.error);
  return std::exchange(job_.outputs, {});
}

}  // namespace sinew
