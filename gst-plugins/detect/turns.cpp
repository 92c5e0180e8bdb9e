#include "gst-plugins/detect/turns.h"

#include <memory>
#include <system_error>

namespace sinew::gst {

void Turns::run(const std::function<void()>& task) {
  std::unique_lock lock(mutex_);
  const bool is_outermost = take(lock);
  lock.unlock();
  is_outermost ? run_and_give_back(task) : task();
}

void Turns::run_in_background(const std::function<void()>& task) {
  std::unique_lock lock(mutex_);
  const bool is_outermost = take(lock);
  try {
    if (is_outermost) {
      background_ = std::jthread([this, task] { run_and_give_back(task); });
      holder_ = background_.get_id();
      return;
    }
  } catch (const std::system_error&) {
    // With no thread to be had, the caller's will do.
  }
  lock.unlock();
  is_outermost ? run_and_give_back(task) : task();
}

bool Turns::is_busy_in_background() const {
  const std::lock_guard lock(mutex_);
  return background_.joinable() && holder_ == background_.get_id();
}

bool Turns::take(std::unique_lock<std::mutex>& lock) {
  if (holder_ == std::this_thread::get_id()) return false;
  given_back_.wait(lock, [&] { return holder_ == std::thread::id(); });
  holder_ = std::this_thread::get_id();
  return true;
}

void Turns::run_and_give_back(const std::function<void()>& task) {
  const auto give_back = [](Turns* turns) {
    const std::lock_guard lock(turns->mutex_);
    turns->holder_ = {};
    turns->given_back_.notify_all();
  };
  const std::unique_ptr<Turns, decltype(give_back)> turn(this, give_back);
  task();
}

}  // namespace sinew::gst
