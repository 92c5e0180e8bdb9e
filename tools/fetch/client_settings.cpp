#include "tools/fetch/client_settings.h"

#include <glib.h>

#include <map>
#include <span>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

constexpr const char* kPublicPyPi = "https://pypi.org/simple/";
constexpr const char* kPublicNpm = "https://registry.npmjs.org/";

/// Turns something that a client allows in its file into what GKeyFile reads.
struct Rewrite {
  const char* pattern;
  const char* replacement;
};
constexpr Rewrite kNoComments{R"(^(\xef\xbb\xbf)?(\h*[;#].*)?)", ""};
constexpr Rewrite kPipDialect[] = {kNoComments,
                                   {R"(^\h*([\w-]+)\h*:(?!//))", R"(\1=)"},
                                   // An indented line that sets no key continues the value above.
                                   {R"(\s*\n\h++(?![\w-]+\h*=|\[))", " "}};
constexpr Rewrite kNpmDialect[] = {kNoComments, {R"(^[^=\n]+$)", ""}};

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = g_getenv(name);
  return value && *value ? value : otherwise;
}

std::string with_slash(const std::string& url) { return url.ends_with('/') ? url : url + "/"; }

/// Keys and values from files and the environment. What is read later wins.
class Settings {
 public:
  /// A file that does not exist says nothing.
  void read_file(const std::string& path, std::span<const Rewrite> dialect) {
    g_autofree char* text = nullptr;
    if (!g_file_get_contents(path.c_str(), &text, nullptr, nullptr)) return;
    for (const auto& [pattern, replacement] : dialect) {
      g_autoptr(GRegex) regex =
          g_regex_new(pattern, GRegexCompileFlags(G_REGEX_RAW | G_REGEX_MULTILINE), {}, nullptr);
      g_autofree char* before = text;
      text = g_regex_replace(regex, before, -1, 0, replacement, {}, nullptr);
    }
    g_autoptr(GKeyFile) file = g_key_file_new();
    // GLib's own message would quote the line, which may hold a password.
    if (!text || !g_key_file_load_from_data(file, concat("[global]\n", text).c_str(), -1, {}, nullptr))
      fail(path, " has a line that is neither a section nor a setting");
    for (const char* section : {"global", "install", "download"}) {
      g_auto(GStrv) keys = g_key_file_get_keys(file, section, nullptr, nullptr);
      for (char** key = keys; keys && *key; ++key) {
        g_autofree char* value = g_key_file_get_value(file, section, *key, nullptr);
        set(*key, g_strchomp(value));
      }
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
  void set(std::string key, const std::string& value) {
    for (char& letter : key) letter = letter == '_' ? '-' : g_ascii_tolower(letter);
    g_autofree char* unquoted = value.starts_with('"') ? g_shell_unquote(value.c_str(), nullptr) : nullptr;
    values_[key] = unquoted ? unquoted : value;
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
  for (const std::string& path : pip_files()) pip.read_file(path, kPipDialect);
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
  npm.read_file(environment.get("globalconfig", "/etc/npmrc"), kNpmDialect);
  npm.read_file(environment.get("userconfig", variable("HOME", g_get_home_dir()) + "/.npmrc"), kNpmDialect);
  npm.read_environment("npm_config_");

  const std::string scope = package.substr(0, package.find('/'));
  return {{with_slash(npm.get(scope + ":registry", npm.get("registry", kPublicNpm)))},
          {npm.get("https-proxy", npm.get("proxy")), npm.get("cafile")}};
}

}  // namespace sinew::tools
