#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace sinew::gst {

/// Runs tasks one at a time, in the order in which their callers get a turn. A task that is given from
/// within another, as by a handler of a message, runs at once.
class Turns {
 public:
  void run(const std::function<void()>& task);
  /// Waits only for the turn, and leaves the task to a thread of its own. This task must not throw.
  void run_in_background(const std::function<void()>& task);
  bool is_busy_in_background() const;

 private:
  /// False if this thread has it already.
  bool take(std::unique_lock<std::mutex>& lock);
  void run_and_give_back(const std::function<void()>& task);

  mutable std::mutex mutex_;
  std::condition_variable given_back_;
  std::thread::id holder_;
  std::jthread background_;
};

}  // namespace sinew::gst
