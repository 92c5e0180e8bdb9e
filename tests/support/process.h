#pragma once

#include <glib.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/data.h"

namespace sinew::test {

/// Throws if the condition does not come true in five minutes.
void wait_until(const std::function<bool()>& condition, const std::function<std::string()>& complaint);

using Variables = std::map<std::string, std::string>;

/// How to start a program without a shell.
struct Launch {
  std::vector<std::string> words;
  Variables variables;
  /// Which of the test's own variables it gets too. By default, all.
  std::function<bool(std::string_view name)> inherits;
  /// By default, the test's own.
  std::string folder;
  /// The disk is as good as full once a file has this many bytes.
  std::optional<size_t> file_size_limit;
};

/// A program, running in the background in a process group of its own, which is killed at the end.
class Process {
 public:
  struct Outcome {
    /// -1 after a signal.
    int status = 0;
    std::string out;
    std::string err;
  };

  explicit Process(const Launch& launch);
  /// A shell command, whose standard error joins its standard output.
  explicit Process(const std::string& command);
  ~Process();

  /// Standard output and error, so far.
  std::string output() const;
  /// Waits until the output has that many matches of a regular expression, and gives the last one's first
  /// group.
  std::string await(const std::string& pattern, size_t count = 1);
  /// Waits, and gives the exit status, or -1 after a signal.
  int status();
  /// Waits.
  Outcome outcome();
  void signal(int number) const;

 private:
  bool has_ended();

  ScratchFolder folder_;
  GPid pid_ = 0;
  std::optional<int> status_;
};

/// Empty if the file does not exist.
std::string text_in(const std::string& path);

/// Runs a shell command to its end. Throws its output if it fails.
std::string output_of(const std::string& command);

/// The first group of each match of a regular expression, in which ^ and $ stand for the ends of a line.
std::vector<std::string> matches_of(const std::string& pattern, const std::string& text);

}  // namespace sinew::test
