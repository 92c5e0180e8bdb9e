#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>

namespace sinew::test {
namespace {

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Launch& launch) {
  Variables variables = launch.variables;
  g_auto(GStrv) names = g_listenv();
  for (char** name = names; *name; ++name) {
    if (!launch.inherits || launch.inherits(*name)) variables.emplace(*name, g_getenv(*name));
  }
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables) settings.push_back(concat(name, "=", value));
  return settings;
}

void prepare_child(gpointer launch) {
  setpgid(0, 0);
  // GIO ignores it in the test, and a program would inherit that.
  std::signal(SIGPIPE, SIG_DFL);
  if (const auto bytes = static_cast<const Launch*>(launch)->file_size_limit) {
    const rlimit limit{*bytes, *bytes};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
}

}  // namespace

void wait_until(const std::function<bool()>& condition, const std::function<std::string()>& complaint) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) fail("waited in vain: ", complaint());
    g_usleep(G_USEC_PER_SEC / 100);
  }
}

Process::Process(const Launch& launch) {
  const int out = creat((folder_ / "out").c_str(), 0600);
  const int err = creat((folder_ / "err").c_str(), 0600);
  g_autoptr(GError) error = nullptr;
  const bool started = g_spawn_async_with_pipes_and_fds(
      launch.folder.empty() ? nullptr : launch.folder.c_str(), pointers_to(launch.words).data(),
      pointers_to(environment_of(launch)).data(), G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
      const_cast<Launch*>(&launch), -1, out, err, nullptr, nullptr, 0, &pid_, nullptr, nullptr, nullptr,
      &error);
  close(out);
  close(err);
  if (!started) fail(error->message);
}

Process::Process(const std::string& command)
    : Process(Launch{.words = {"/bin/sh", "-c", "exec 2>&1; set -e; " + command}}) {}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Process::output() const { return text_in(folder_ / "out") + text_in(folder_ / "err"); }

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

Process::Outcome Process::outcome() { return {status(), text_in(folder_ / "out"), text_in(folder_ / "err")}; }

void Process::signal(int number) const {
  if (!status_) kill(-pid_, number);
}

bool Process::has_ended() {
  int raw = 0;
  if (!status_ && waitpid(pid_, &raw, WNOHANG) == pid_) status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : -1;
  return status_.has_value();
}

std::string text_in(const std::string& path) {
  g_autofree char* content = nullptr;
  gsize size = 0;
  return g_file_get_contents(path.c_str(), &content, &size, nullptr) ? std::string(content, size) : "";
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
