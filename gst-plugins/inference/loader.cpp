#include "gst-plugins/inference/loader.h"

namespace sinew::gst {

void Loader::start(Reporter reporter) {
  stop();
  const std::lock_guard lock(mutex_);
  reporter_ = std::move(reporter);
  started_ = true;
  thread_ = std::thread(&Loader::work, this);
}

void Loader::stop() {
  {
    const std::lock_guard lock(mutex_);
    started_ = false;
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
  model_.reset();
  rejected_.reset();
  const std::lock_guard lock(mutex_);
  wish_.reset();
  wishes_handled_ = wishes_made_;
  setup_.reset();
}

void Loader::want(const Wish& wish) {
  const std::lock_guard lock(mutex_);
  if (!started_ || wish_ == wish) return;
  wish_ = wish;
  ++wishes_made_;
  changed_.notify_all();
}

std::shared_ptr<const Setup> Loader::newest() const {
  const std::lock_guard lock(mutex_);
  return setup_;
}

std::shared_ptr<const Setup> Loader::settled() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !started_ || wishes_handled_ == wishes_made_; });
  return setup_;
}

void Loader::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !started_ || wishes_handled_ != wishes_made_; });
    if (!started_) return;
    const Wish wish = *wish_;
    const uint64_t number = wishes_made_;
    std::shared_ptr<const Setup> previous = setup_;
    lock.unlock();

    std::shared_ptr<const Setup> next;
    try {
      next = grant(wish, previous.get());
      if (next && !next->gpu_failure.empty()) reporter_.warning(next->gpu_failure + kOnWithTheCpu);
    } catch (const std::exception& error) {
      reporter_.error(error.what());
    }

    lock.lock();
    setup_ = std::move(next);
    wishes_handled_ = number;
    changed_.notify_all();
    // Freeing a model takes long enough to delay a frame that waits for the lock.
    lock.unlock();
    previous.reset();
    lock.lock();
  }
}

std::shared_ptr<const Setup> Loader::grant(const Wish& wish, const Setup* running) {
  if (running && wish.model == rejected_) return Setup::make(running->model, wish);
  try {
    if (!model_ || model_->choice != wish.model) model_ = LoadedModel::load(wish.model);
    return wish.picture ? Setup::make(*model_, wish) : nullptr;
  } catch (const Error& error) {
    if (!running || running->model.choice == wish.model) throw;
    reporter_.warning(concat(error.what(), "\nCarrying on with ", running->model.choice.path));
    rejected_ = wish.model;
    model_ = running->model;
    return Setup::make(running->model, wish);
  }
}

}  // namespace sinew::gst
