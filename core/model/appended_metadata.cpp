#include "core/model/appended_metadata.h"

#include <glib.h>

#include "core/model/archive.h"

namespace sinew {
namespace {

constexpr size_t kMaxMetadataBytes = size_t{1} << 20;

/// A zip archive with no comment ends in a record of this size.
bool ends_in_zip(std::string_view file) {
  constexpr size_t kEndRecordBytes = 22;
  return file.size() > kEndRecordBytes && file.substr(file.size() - kEndRecordBytes).starts_with("PK\5\6");
}

/// Newer versions write JSON, and older ones a Python dictionary.
std::map<std::string, std::string> parse(std::string_view text) {
  g_autoptr(GRegex) field = g_regex_new(R"(["'](task|kpt_shape|names)["']: *["']?(\w+|\[[^]]*]|{[^}]*}))",
                                        G_REGEX_RAW, GRegexMatchFlags{}, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  g_regex_match_full(field, text.data(), std::ssize(text), 0, GRegexMatchFlags{}, &match, nullptr);
  std::map<std::string, std::string> metadata;
  for (; g_match_info_matches(match); g_match_info_next(match, nullptr)) {
    g_autofree char* key = g_match_info_fetch(match, 1);
    g_autofree char* value = g_match_info_fetch(match, 2);
    metadata.emplace(key, value);
  }
  return metadata;
}

}  // namespace

std::map<std::string, std::string> appended_metadata(std::string_view file) {
  if (!ends_in_zip(file)) return {};
  for (ArchiveReader entry(file); entry.next();) {
    const bool is_metadata = entry.name() == "metadata.json" || entry.name() == "temp_meta.txt";
    if (is_metadata && entry.size() > 0 && entry.size() <= kMaxMetadataBytes)
      return parse(entry.unpack().text());
  }
  return {};
}

}  // namespace sinew
