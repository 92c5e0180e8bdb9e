#pragma once

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace sinew::cpu {

/// Runs the tasks of one step after another, on the calling thread and its helpers. Helpers sleep except
/// during an Inference, when they spin for a moment between steps. The caller takes over any task whose
/// helper has not started, so a busy machine slows an inference but never stalls it.
class ThreadPool {
 public:
  /// `threads` includes the caller. Unless `cores` is empty, all run on those.
  ThreadPool(int threads, const std::vector<int>& cores);
  ~ThreadPool();

  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  /// The use of the pool by one caller. Others wait for it.
  class Inference {
   public:
    explicit Inference(ThreadPool& pool);
    ~Inference();

    /// Calls `function(task)` for each of at most `threads()` tasks, and returns when all are done.
    /// It must not throw if there are several.
    template <typename Function>
    void run(int tasks, const Function& function) {
      if (tasks == 1) return function(0);
      pool_.run(tasks,
                {&function, [](const void* f, int task) { (*static_cast<const Function*>(f))(task); }});
    }

   private:
    ThreadPool& pool_;
    std::unique_lock<std::mutex> turn_;
    cpu_set_t callers_cores_;
    bool moved_caller_ = false;
    unsigned callers_float_mode_ = 0;
  };

 private:
  struct Work {
    const void* function;
    void (*call)(const void* function, int task);
  };

  struct alignas(64) Helper {
    /// Whoever swaps this for null runs the helper's task.
    std::atomic<const Work*> offer = nullptr;
    std::thread thread;
  };

  /// Where threads wait for a condition on atomics. Waking nobody costs one load.
  class Gate {
   public:
    template <typename Ready, typename MaySpin>
    void wait(Ready ready, MaySpin may_spin);
    void wake();

   private:
    std::atomic<int> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable changed_;
  };

  void run(int tasks, const Work& work);
  void take_offer(int task);
  void help(int task);
  void stop();

  std::vector<Helper> helpers_;
  cpu_set_t cores_;
  std::mutex turn_;
  Gate offered_;
  Gate finished_;
  std::atomic<bool> is_inferring_ = false;
  std::atomic<bool> is_stopping_ = false;
  alignas(64) std::atomic<int> unfinished_ = 0;
};

}  // namespace sinew::cpu
