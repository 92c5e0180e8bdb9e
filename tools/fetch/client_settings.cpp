#include "tools/fetch/client_settings.h"

#include <glib.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

constexpr const char* kPublicPyPi = "https://pypi.org/simple/";
constexpr const char* kPublicNpm = "https://registry.npmjs.org/";

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = g_getenv(name);
  return value && *value ? value : otherwise;
}

std::string trimmed(std::string text) { return g_strstrip(text.data()); }

std::string with_slash(const std::string& url) { return url.ends_with('/') ? url : url + "/"; }

/// Keys and values from INI files and the environment. What is read later wins.
class Settings {
 public:
  /// `separators` may stand between a key and its value. A file that does not exist says nothing.
  void read_file(const std::string& path, const char* separators) {
    std::ifstream file(path);
    std::string* continued = nullptr;
    bool applies = true;
    for (std::string raw; std::getline(file, raw);) {
      const std::string line = trimmed(raw);
      if (line.empty() || line.front() == '#' || line.front() == ';') continue;
      if (continued && g_ascii_isspace(raw.front())) {
        *continued = trimmed(concat(*continued, " ", line));
        continue;
      }
      continued = nullptr;
      if (line.front() == '[') applies = line == "[global]" || line == "[install]" || line == "[download]";
      const size_t separator = line.find_first_of(separators);
      if (applies && separator != std::string::npos)
        continued = &set(line.substr(0, separator), line.substr(separator + 1));
    }
  }

  void read_environment(std::string_view prefix) {
    g_auto(GStrv) names = g_listenv();
    for (char** name = names; *name; ++name) {
      if (g_ascii_strncasecmp(*name, prefix.data(), prefix.size()) == 0 && !variable(*name).empty())
        set(*name + prefix.size(), variable(*name));
    }
  }

  std::string get(const std::string& key, const std::string& otherwise = "") const {
    const auto found = values_.find(key);
    return found == values_.end() || found->second.empty() ? otherwise : found->second;
  }

 private:
  std::string& set(std::string key, const std::string& text) {
    for (char& letter : key) letter = letter == '_' ? '-' : g_ascii_tolower(letter);
    const std::string value = trimmed(text);
    const bool quoted = value.size() > 1 && value.front() == '"' && value.back() == '"';
    return values_[trimmed(key)] = quoted ? value.substr(1, value.size() - 2) : value;
  }

  std::map<std::string, std::string> values_;
};

std::vector<std::string> pip_files() {
  const std::string named = variable("PIP_CONFIG_FILE");
  if (named == "/dev/null") return {};
  const std::string home = variable("HOME", g_get_home_dir());
  std::vector<std::string> files{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", home + "/.pip/pip.conf",
                                 variable("XDG_CONFIG_HOME", home + "/.config") + "/pip/pip.conf"};
  if (const std::string venv = variable("VIRTUAL_ENV"); !venv.empty()) files.push_back(venv + "/pip.conf");
  files.push_back(named);
  return files;
}

}  // namespace

RegistrySettings pip_settings() {
  Settings pip;
  for (const std::string& path : pip_files()) pip.read_file(path, "=:");
  pip.read_environment("PIP_");

  RegistrySettings settings{.route = {pip.get("proxy"), pip.get("cert")}};
  std::istringstream urls(concat(pip.get("index-url", kPublicPyPi), " ", pip.get("extra-index-url")));
  for (std::string url; urls >> url;) settings.urls.push_back(with_slash(url));
  return settings;
}

RegistrySettings npm_settings(const std::string& package) {
  Settings environment;
  environment.read_environment("npm_config_");
  Settings npm;
  npm.read_file(environment.get("globalconfig", "/etc/npmrc"), "=");
  npm.read_file(environment.get("userconfig", variable("HOME", g_get_home_dir()) + "/.npmrc"), "=");
  npm.read_environment("npm_config_");

  const std::string scope = package.substr(0, package.find('/'));
  return {{with_slash(npm.get(scope + ":registry", npm.get("registry", kPublicNpm)))},
          {npm.get("https-proxy", npm.get("proxy")), npm.get("cafile")}};
}

}  // namespace sinew::tools
