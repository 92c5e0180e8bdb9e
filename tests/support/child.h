#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <iostream>
#include <utility>

#include "core/base/error.h"

namespace sinew::test {

/// Runs a function in a copy of this process, which must have no other thread. It is killed at the end.
class Child {
 public:
  explicit Child(const std::function<void()>& work) : pid_(fork()) {
    if (pid_ < 0) fail("cannot fork");
    if (pid_ > 0) return;
    try {
      work();
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      _exit(1);
    }
    _exit(0);
  }
  Child(const Child&) = delete;
  ~Child() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) succeeds();
  }

  /// Waits. False if the function threw, or a signal ended it.
  bool succeeds() {
    int status = -1;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status == 0;
  }

  /// Returns once it has stopped.
  void freeze() const {
    kill(pid_, SIGSTOP);
    siginfo_t info{};
    waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
  }
  void thaw() const { kill(pid_, SIGCONT); }

 private:
  pid_t pid_;
};

/// While it lives, this process can write no more than that many bytes of any file.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace sinew::test
