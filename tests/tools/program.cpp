#include "tests/tools/program.h"

#include <algorithm>

namespace sinew::test {
namespace {

/// What the sanitizers and GStreamer need to behave as they do for the test itself.
bool is_inherited(std::string_view name) {
  return name == "PATH" || name.starts_with("LD_") || name.starts_with("G_") ||
         name.ends_with("SAN_OPTIONS") || (name.starts_with("GST_") && name != "GST_PLUGIN_PATH");
}

}  // namespace

Launch sinew_at(const std::string& home, Words arguments, Variables variables) {
  arguments.insert(arguments.begin(), SINEW_TOOL);
  variables.insert({{"HOME", home},
                    {"PIP_CONFIG_FILE", "/dev/null"},
                    {"G_DEBUG", "fatal-criticals"},
                    {"GST_REGISTRY", SINEW_TOOL_REGISTRY}});
  return {std::move(arguments), std::move(variables), is_inherited, home};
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
