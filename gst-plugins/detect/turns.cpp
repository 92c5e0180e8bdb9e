#include "gst-plugins/detect/turns.h"

#include <system_error>

namespace sinew::gst {

void Turns::run(const std::function<void()>& task) {
  std::unique_lock lock(mutex_);
  const bool is_outermost = take(lock);
  lock.unlock();
  task();
  if (is_outermost) give_back();
}

void Turns::run_in_background(const std::function<void()>& task) {
  std::unique_lock lock(mutex_);
  const bool is_outermost = take(lock);
  try {
    if (is_outermost) {
      background_ = std::jthread([this, task] {
        task();
        give_back();
      });
      holder_ = background_.get_id();
      return;
    }
  } catch (const std::system_error&) {
    // With no thread to be had, the caller's will do.
  }
  lock.unlock();
  task();
  if (is_outermost) give_back();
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

void Turns::give_back() {
  const std::lock_guard lock(mutex_);
  holder_ = {};
  given_back_.notify_all();
}

}  // namespace sinew::gst
