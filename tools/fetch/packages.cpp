#include "tools/fetch/packages.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

#include <array>
#include <memory>

#include "core/base/error.h"
#include "tools/fetch/client_settings.h"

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

std::string archive_url(const Package& package, const std::string& registry, const Route& route) {
  if (package.registry == Registry::Npm) return concat(registry, package.name, "/-/", package.archive);
  const char* page = registry.starts_with("file:") ? "/index.html" : "/";
  return link_to(package.archive, download(concat(registry, package.name, page), route, package.name));
}

}  // namespace

std::string download_package(const Package& package) {
  const RegistrySettings settings =
      package.registry == Registry::Npm ? npm_settings(package.name) : pip_settings();
  std::vector<std::string> failures;
  for (const std::string& registry : settings.urls) {
    try {
      return download(archive_url(package, registry, settings.route), settings.route, package.archive)
          .content;
    } catch (const Error& error) {
      failures.push_back(concat(printable_url(registry), ": ", error.what()));
    }
  }
  fail(join(failures, "; "));
}

std::string unpack_member(const std::string& archive, const std::string& member) {
  const std::unique_ptr<struct archive, int (*)(struct archive*)> handle(archive_read_new(),
                                                                         archive_read_free);
  struct archive* reader = handle.get();
  const auto check = [&](la_ssize_t status) {
    const char* reason = archive_error_string(reader);
    if (status < 0 && status != ARCHIVE_WARN)
      fail("the archive is damaged: ", reason ? reason : "unreadable");
    return status;
  };
  archive_read_support_format_zip(reader);
  archive_read_support_format_tar(reader);
  archive_read_support_filter_gzip(reader);
  check(archive_read_open_memory(reader, archive.data(), archive.size()));

  archive_entry* entry = nullptr;
  do {
    if (check(archive_read_next_header(reader, &entry)) == ARCHIVE_EOF) fail("the archive has no ", member);
  } while (g_strcmp0(archive_entry_pathname(entry), member.c_str()) != 0);

  std::string content;
  std::array<char, 1 << 16> block;
  for (la_ssize_t size; (size = check(archive_read_data(reader, block.data(), block.size()))) > 0;) {
    content.append(block.data(), size);
    if (content.size() > kMaxDownloadBytes) fail(member, " is larger than ", kMaxDownloadBytes >> 20, " MiB");
  }
  return content;
}

}  // namespace sinew::tools
