#include "tools/pose/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <string_view>
#include <tuple>

namespace sinew::tools {
namespace {

constexpr unsigned kSecondsToFinish = 60;
/// Pressing Ctrl-C twice does no harm, and `timeout` sends each signal twice.
constexpr int kSecondsOfOneRequest = 3;

/// Seconds since boot at the first signal, or else -1.
std::atomic<int> interrupted_at = -1;

void give_up(int) {
  constexpr std::string_view kMessage =
      "sinew: stopped before the files were finished; drafts end in .part\n";
  // Standard error may be the very pipe that is stuck. The next alarm then ends the program.
  std::signal(SIGALRM, SIG_DFL);
  alarm(1);
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

void note_interruption(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int now = static_cast<int>(time.tv_sec);
  if (int first = -1; interrupted_at.compare_exchange_strong(first, now)) {
    alarm(kSecondsToFinish);
  } else if (now - first > kSecondsOfOneRequest) {
    give_up(signal);
  }
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interruptions() {
  handle(SIGALRM, give_up);
  for (const int signal : {SIGINT, SIGTERM}) handle(signal, note_interruption);
  // nohup has asked for it to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP, note_interruption);
}

bool is_interrupted() { return interrupted_at >= 0; }

}  // namespace sinew::tools
