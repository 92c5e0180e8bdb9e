#include "tests/support/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

namespace sinew::test {

void wait_until(const std::function<bool()>& condition, const std::function<std::string()>& complaint) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) fail("waited in vain: ", complaint());
    g_usleep(G_USEC_PER_SEC / 50);
  }
}

Process::Process(const std::string& command) {
  std::string script = concat("exec >", folder_ / "output", " 2>&1; set -e; ", command);
  std::string shell = "/bin/sh";
  std::string option = "-c";
  std::array<char*, 4> words{shell.data(), option.data(), script.data(), nullptr};
  g_autoptr(GError) error = nullptr;
  if (!g_spawn_async(
          nullptr, words.data(), nullptr, G_SPAWN_DO_NOT_REAP_CHILD, [](gpointer) { setpgid(0, 0); }, nullptr,
          &pid_, &error)) {
    fail(error->message);
  }
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Process::output() const {
  g_autofree char* text = nullptr;
  return g_file_get_contents((folder_ / "output").c_str(), &text, nullptr, nullptr) ? text : "";
}

std::string Process::await(const std::string& pattern, size_t count) {
  const auto complaint = [&] { return concat("no match ", count, " of '", pattern, "' in:\n", output()); };
  wait_until([&] { return has_ended() || matches_of(pattern, output()).size() >= count; }, complaint);
  const std::vector<std::string> matches = matches_of(pattern, output());
  if (matches.size() < count) fail("it ended with ", complaint());
  return matches[count - 1];
}

int Process::status() {
  wait_until([&] { return has_ended(); }, [&] { return "it has not ended:\n" + output(); });
  return status_.value_or(-1);
}

void Process::signal(int number) const {
  if (!status_) kill(-pid_, number);
}

bool Process::has_ended() {
  int raw = 0;
  if (!status_ && waitpid(pid_, &raw, WNOHANG) == pid_) status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : -1;
  return status_.has_value();
}

std::string output_of(const std::string& command) {
  Process process(command);
  if (process.status() != 0) fail(command, " failed:\n", process.output());
  return process.output();
}

std::vector<std::string> matches_of(const std::string& pattern, const std::string& text) {
  g_autoptr(GRegex) regex = g_regex_new(pattern.c_str(), G_REGEX_MULTILINE, {}, nullptr);
  if (!regex) fail("bad regular expression ", pattern);
  g_autoptr(GMatchInfo) match = nullptr;
  std::vector<std::string> groups;
  for (g_regex_match(regex, text.c_str(), {}, &match); g_match_info_matches(match);
       g_match_info_next(match, nullptr)) {
    g_autofree char* group = g_match_info_fetch(match, 1);
    groups.emplace_back(group ? group : "");
  }
  return groups;
}

}  // namespace sinew::test
