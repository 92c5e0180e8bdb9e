#include "tools/fetch/packages.h"

#include <glib.h>

#include "core/base/error.h"
#include "tools/fetch/client_settings.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {
namespace {

/// The link to `file` on a project's page in a Python index.
std::string link_to(const std::string& file, const Download& page) {
  g_autofree char* name = g_regex_escape_string(file.c_str(), -1);
  const std::string pattern = concat(R"(href\s*=\s*["']((?:[^"'#]*/)?)", name, R"((?:\?[^"'#]*)?)["'#])");
  g_autoptr(GRegex) regex = g_regex_new(pattern.c_str(), G_REGEX_RAW, GRegexMatchFlags{}, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  if (!g_regex_match(regex, page.content.c_str(), GRegexMatchFlags{}, &match))
    fail("it does not list ", file);

  g_autofree char* attribute = g_match_info_fetch(match, 1);
  g_autoptr(GString) link = g_string_new(attribute);
  g_string_replace(link, "&amp;", "&", 0);
  g_autofree char* url = g_uri_resolve_relative(page.url.c_str(), link->str, G_URI_FLAGS_ENCODED, nullptr);
  if (!url) fail("its link to ", file, " is not a URL");
  return url;
}

std::string archive_url(const Package& package, const std::string& registry, const Route& route,
                        const Downloader& download) {
  if (package.registry == Registry::Npm) return concat(registry, package.name, "/-/", package.archive);
  const char* page = registry.starts_with("file:") ? "/index.html" : "/";
  return link_to(package.archive, download(concat(registry, package.name, page), route, package.name));
}

}  // namespace

std::string download_package(const Package& package, const Downloader& download) {
  const RegistrySettings settings =
      package.registry == Registry::Npm ? npm_settings(package.name) : pip_settings();
  std::vector<std::string> failures;
  for (const std::string& registry : settings.urls) {
    try {
      const std::string url = archive_url(package, registry, settings.route, download);
      return download(url, settings.route, package.archive).content;
    } catch (const Error& error) {
      failures.push_back(concat(public_name(registry), ": ", error.what()));
    }
  }
  fail(join(failures, "; "));
}

}  // namespace sinew::tools
