#pragma once

#include <glib.h>

#include <functional>
#include <optional>
#include <string>

#include "tests/support/data.h"

namespace sinew::test {

/// Throws if the condition does not come true in two minutes.
void wait_until(const std::function<bool()>& condition, const std::function<std::string()>& complaint);

/// A shell command, running in the background in a process group of its own, which is killed at the end.
class Process {
 public:
  explicit Process(const std::string& command);
  ~Process();

  /// Standard output and error, so far.
  std::string output() const;
  /// Waits until the output has that many matches of a regular expression, and gives the last one's first
  /// group.
  std::string await(const std::string& pattern, size_t count = 1);
  /// Waits, and gives the exit status, or -1 after a signal.
  int status();
  void signal(int number) const;

 private:
  bool has_ended();

  ScratchFolder folder_;
  GPid pid_ = 0;
  std::optional<int> status_;
};

/// Runs a shell command to its end. Throws its output if it fails.
std::string output_of(const std::string& command);

/// The first group of each match of a regular expression, in which ^ and $ stand for the ends of a line.
std::vector<std::string> matches_of(const std::string& pattern, const std::string& text);

}  // namespace sinew::test
