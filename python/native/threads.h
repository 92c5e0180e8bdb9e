#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <utility>

// How the engine's threads get along with Python's: the GIL, Ctrl-C, fork and exit.

namespace sinew::python {

/// Other Python threads run meanwhile. For short work, since Ctrl-C takes effect only afterwards.
void without_gil(const std::function<void()>& work);

/// For work that may take seconds. Ctrl-C raises at once and leaves it to end on a thread of its own, so it
/// must own all that it uses, and nothing of Python's.
void interruptibly(std::function<void()> work);

/// Otherwise a child could inherit a lock that is held, and an exit could free tables that are in use.
void finish_work_before_fork_and_exit();

/// For an object with threads. A forked child has the object but not the threads, so there it is never
/// destroyed: that would wait for them forever.
template <typename T, typename... Arguments>
std::shared_ptr<T> make_for_this_process(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [owner = getpid()](T* object) {
            if (getpid() == owner) delete object;
          }};
}

}  // namespace sinew::python
