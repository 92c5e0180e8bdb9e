#include "tests/tools/program.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace sinew::test {
namespace {

/// What the sanitizers and GStreamer need to behave as they do for the test itself.
bool is_inherited(std::string_view name) {
  return name == "PATH" || name.starts_with("LD_") || name.starts_with("G_") ||
         name.ends_with("SAN_OPTIONS") || (name.starts_with("GST_") && name != "GST_PLUGIN_PATH");
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Program::Program(const ScratchFolder& home, const std::vector<std::string>& arguments,
                 const std::map<std::string, std::string>& environment) {
  std::map<std::string, std::string> settings = environment;
  settings.insert({{"HOME", home.path()},
                   {"PIP_CONFIG_FILE", "/dev/null"},
                   {"G_DEBUG", "fatal-criticals"},
                   {"GST_REGISTRY", SINEW_TOOL_REGISTRY}});
  g_auto(GStrv) names = g_listenv();
  for (char** name = names; *name; ++name) {
    if (is_inherited(*name)) settings.emplace(*name, g_getenv(*name));
  }
  std::vector<std::string> variables;
  for (const auto& [name, value] : settings) variables.push_back(concat(name, "=", value));
  std::vector<std::string> words{SINEW_TOOL};
  words.insert(words.end(), arguments.begin(), arguments.end());

  const int out = creat((streams_ / "out").c_str(), 0600);
  const int err = creat((streams_ / "err").c_str(), 0600);
  const bool started = g_spawn_async_with_pipes_and_fds(
      home.path().c_str(), pointers_to(words).data(), pointers_to(variables).data(),
      G_SPAWN_DO_NOT_REAP_CHILD, nullptr, nullptr, -1, out, err, nullptr, nullptr, 0, &pid_, nullptr, nullptr,
      nullptr, nullptr);
  close(out);
  close(err);
  if (!started) fail("cannot start ", SINEW_TOOL);
}

Program::~Program() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  wait();
}

void Program::interrupt() const { kill(pid_, SIGINT); }

Outcome Program::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, text_in(streams_ / "out"), text_in(streams_ / "err")};
}

std::string text_in(const std::string& path) {
  g_autofree char* content = nullptr;
  gsize size = 0;
  return g_file_get_contents(path.c_str(), &content, &size, nullptr) ? std::string(content, size) : "";
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> names;
  g_autoptr(GDir) entries = g_dir_open(folder.c_str(), 0, nullptr);
  while (const char* name = entries ? g_dir_read_name(entries) : nullptr) names.emplace_back(name);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace sinew::test
