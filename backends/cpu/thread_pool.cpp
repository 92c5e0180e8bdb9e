#include "backends/cpu/thread_pool.h"

#include <pthread.h>

#include <chrono>
#include <system_error>

#include "core/base/error.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace sinew::cpu {
namespace {

// About what it costs to sleep and be woken, and longer than most gaps between steps.
constexpr std::chrono::microseconds kLongestSpin{200};

#if defined(__x86_64__)

void relax() { _mm_pause(); }
void restore_float_mode(unsigned mode) { _mm_setcsr(mode); }

/// Subnormal numbers cost a hundred cycles each on some x86 processors. Returns the mode as it was.
unsigned flush_subnormals() {
  constexpr unsigned kDefaultMode = 0x1f80, kFlushResults = 0x8000, kFlushOperands = 0x40;
  const unsigned before = _mm_getcsr();
  _mm_setcsr(kDefaultMode | kFlushResults | kFlushOperands);
  return before;
}

#else

void relax() { std::this_thread::yield(); }
void restore_float_mode(unsigned) {}
unsigned flush_subnormals() { return 0; }

#endif

bool move_to(const cpu_set_t& cores) { return sched_setaffinity(0, sizeof cores, &cores) == 0; }

}  // namespace

template <typename Ready, typename MaySpin>
void ThreadPool::Gate::wait(Ready ready, MaySpin may_spin) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestSpin;
  while (may_spin() && std::chrono::steady_clock::now() < deadline) {
    if (ready()) return;
    relax();
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  changed_.wait(lock, ready);
  --sleepers_;
}

void ThreadPool::Gate::wake() {
  if (sleepers_ == 0) return;
  // A sleeper holds the lock from its last look at the condition until it waits.
  { const std::lock_guard lock(mutex_); }
  changed_.notify_all();
}

ThreadPool::ThreadPool(int threads, const std::vector<int>& cores) : helpers_(threads - 1) {
  CPU_ZERO(&cores_);
  for (const int core : cores) CPU_SET(core, &cores_);
  try {
    for (int task = 1; task < threads; ++task)
      helpers_[task - 1].thread = std::thread([=, this] { help(task); });
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorKind::Device, "cannot start ", threads, " threads: ", error.what(), ". Ask for fewer");
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  is_stopping_ = true;
  offered_.wake();
  for (Helper& helper : helpers_) {
    if (helper.thread.joinable()) helper.thread.join();
  }
}

void ThreadPool::run(int tasks, const Work& work) {
  unfinished_ = tasks - 1;
  for (int task = 1; task < tasks; ++task) helpers_[task - 1].offer = &work;
  offered_.wake();
  work.call(work.function, 0);
  for (int task = 1; task < tasks; ++task) take_offer(task);
  finished_.wait([&] { return unfinished_ == 0; }, [] { return true; });
}

void ThreadPool::take_offer(int task) {
  const Work* work = helpers_[task - 1].offer.exchange(nullptr);
  if (!work) return;
  work->call(work->function, task);
  if (--unfinished_ == 0) finished_.wake();
}

void ThreadPool::help(int task) {
  pthread_setname_np(pthread_self(), "sinew-cpu");
  if (CPU_COUNT(&cores_) > 0) move_to(cores_);
  flush_subnormals();
  const Helper& self = helpers_[task - 1];
  while (!is_stopping_) {
    offered_.wait([&] { return self.offer != nullptr || is_stopping_; },
                  [&] { return is_inferring_.load(); });
    take_offer(task);
  }
}

ThreadPool::Inference::Inference(ThreadPool& pool) : pool_(pool), turn_(pool.turn_, std::defer_lock) {
  if (pool.threads() > 1) turn_.lock();
  pool.is_inferring_ = true;
  moved_caller_ = CPU_COUNT(&pool.cores_) > 0 &&
                  sched_getaffinity(0, sizeof callers_cores_, &callers_cores_) == 0 && move_to(pool.cores_);
  callers_float_mode_ = flush_subnormals();
}

ThreadPool::Inference::~Inference() {
  restore_float_mode(callers_float_mode_);
  if (moved_caller_) move_to(callers_cores_);
  pool_.is_inferring_ = false;
}

}  // namespace sinew::cpu
