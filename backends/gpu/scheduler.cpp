#include "backends/gpu/scheduler.h"

#include <utility>

namespace sinew::gpu {

Scheduler::Times Scheduler::run(const Submission& submission) {
  std::unique_lock lock(mutex_);
  const uint64_t ticket = next_ticket_++;
  changed_.wait(lock, [&] { return serving_ == ticket; });
  if (device_.traits().needs_pumping) {
    waiting_for_pump_ = &submission;
    changed_.wait(lock, [&] { return !waiting_for_pump_; });
  } else {
    submit(submission);
  }
  std::exception_ptr error = std::exchange(error_, nullptr);
  Times times = times_;

  lock.unlock();
  try {
    if (!error) submission.signal->wait();
  } catch (...) {
    error = std::current_exception();
  }
  times.done = Clock::now();
  lock.lock();
  ++serving_;
  changed_.notify_all();
  if (error) std::rethrow_exception(error);
  return times;
}

void Scheduler::pump() {
  if (!device_.traits().needs_pumping) return;
  const std::lock_guard lock(mutex_);
  if (!waiting_for_pump_) return;
  submit(*std::exchange(waiting_for_pump_, nullptr));
  changed_.notify_all();
}

// A failure belongs to the thread that waits in `run`.
void Scheduler::submit(const Submission& submission) {
  times_.called = Clock::now();
  try {
    device_.submit(submission);
  } catch (...) {
    error_ = std::current_exception();
  }
  times_.submitted = Clock::now();
}

}  // namespace sinew::gpu
