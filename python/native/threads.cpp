#include "python/native/threads.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <future>
#include <thread>
#include <utility>

#include "python/native/bindings.h"

namespace sinew::python {
namespace {

using namespace std::chrono_literals;

/// It only goes up under the GIL, so whoever holds that can wait for zero.
std::atomic<int> work_in_hand = 0;

void finish_work() {
  while (work_in_hand > 0) std::this_thread::sleep_for(1ms);
}

void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // Python is ending, and unwinds its daemon threads, which would abort in nanobind's frames. From 3.14 on
    // it parks them like this itself.
    while (true) pause();
  }
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  std::exception_ptr error;
  ++work_in_hand;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  --work_in_hand;
  take_gil(state);
  if (error) std::rethrow_exception(error);
}

void interruptibly(std::function<void()> work) {
  std::packaged_task<void()> task([work = std::move(work)]() mutable { std::exchange(work, nullptr)(); });
  std::future<void> result = task.get_future();
  std::thread([task = std::move(task)]() mutable {
    task();
    --work_in_hand;
  }).detach();
  ++work_in_hand;

  for (bool is_done = false; !is_done;) {
    without_gil([&] { is_done = result.wait_for(50ms) == std::future_status::ready; });
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  result.get();
}

void finish_work_before_fork_and_exit() {
  // Python's later hooks may let another thread start work, so the wait comes in the fork itself. A driver
  // may fork in the midst of work, and then must not wait for that.
  thread_local bool python_forks = false;
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") =
                                                          nb::cpp_function([] { python_forks = true; }));
  const auto before_fork = [] {
    if (std::exchange(python_forks, false)) finish_work();
  };
  pthread_atfork(before_fork, nullptr, nullptr);
  // Registered this late, it runs before any destructor. It does not run when Ctrl-C ends the process.
  Py_AtExit([] { std::atexit(finish_work); });
}

}  // namespace sinew::python
