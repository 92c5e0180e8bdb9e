#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace sinew::tools {

/// One line of standard error that is redrawn in place. It stays silent unless that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string title);
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `done` runs from 0 to 1, and is empty when the end is not known. Call it as often as you like.
  void show(std::optional<double> done, const std::string& detail);
  /// Makes way for other output.
  void clear();

 private:
  std::string title_;
  bool on_terminal_;
  std::optional<std::chrono::steady_clock::time_point> drawn_;
};

}  // namespace sinew::tools
