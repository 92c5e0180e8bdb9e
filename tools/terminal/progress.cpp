#include "tools/terminal/progress.h"

#include <glib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);
constexpr int kBarWidth = 20;
constexpr const char* kEraseLine = "\r\033[K";

long terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string bar(double done) {
  const int filled = static_cast<int>(done * kBarWidth);
  return concat("[", std::string(filled, '#'), std::string(kBarWidth - filled, '.'), "] ", std::setw(3),
                static_cast<int>(done * 100), "%  ");
}

}  // namespace

ProgressBar::ProgressBar(std::string title) : title_(std::move(title)), on_terminal_(isatty(STDERR_FILENO)) {}

void ProgressBar::show(std::optional<double> done, const std::string& detail) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || (drawn_ && now - *drawn_ < kRedrawInterval)) return;
  drawn_ = now;
  const std::string line = concat(done ? bar(std::clamp(*done, 0.0, 1.0)) : "", detail, "  ", title_);
  // A line that wraps cannot be redrawn.
  g_autofree char* valid = g_utf8_make_valid(line.c_str(), -1);
  g_autofree char* fitting =
      g_utf8_substring(valid, 0, std::min(g_utf8_strlen(valid, -1), terminal_width() - 1));
  std::cerr << concat(kEraseLine, fitting);
}

void ProgressBar::clear() {
  if (drawn_) std::cerr << kEraseLine;
  drawn_.reset();
}

}  // namespace sinew::tools
