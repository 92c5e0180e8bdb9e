#include "core/pose/ini.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace sinew {
namespace {

std::string_view trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    // The last is a no-break space, as pasted from web pages.
    for (const std::string_view space : {" ", "\t", "\xc2\xa0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter == '_' ? '-' : g_ascii_tolower(letter);
  return lower;
}

std::string to_utf8(std::string_view content, const std::string& path) {
  if (content.starts_with("\xef\xbb\xbf")) return std::string(content.substr(3));
  if (!content.starts_with("\xff\xfe") && !content.starts_with("\xfe\xff")) return std::string(content);
  gsize length = 0;
  const std::unique_ptr<char, decltype(&g_free)> text(
      g_convert(content.data(), std::ssize(content), "UTF-8", "UTF-16", nullptr, &length, nullptr), g_free);
  if (!text) fail(path, ": the text is damaged; save it again as UTF-8");
  return {text.get(), length};
}

/// After a value, a comment needs a space before it. A semicolon before a number is a separator.
std::string_view without_comment(std::string_view line) {
  for (size_t i = 0; i < line.size(); ++i) {
    if (i > 0 && !g_ascii_isspace(line[i - 1])) continue;
    const bool semicolon_comment =
        line[i] == ';' && (i == 0 || trim(line.substr(i + 1)).find_first_of("+-.0123456789") != 0);
    if (line[i] == '#' || semicolon_comment) return trim(line.substr(0, i));
  }
  return line;
}

IniEntry parse_entry(std::string_view line, const std::string& place) {
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos || equals == 0)
    fail(place, ": expected [section] or key=value, but found '", line, "'");
  std::string_view value = trim(line.substr(equals + 1));
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"')
    value = value.substr(1, value.size() - 2);
  return {place, lower_case(trim(line.substr(0, equals))), std::string(value)};
}

}  // namespace

std::vector<std::string> split_list(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (const auto piece = trim(text.substr(start, end - start)); !piece.empty()) pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string> text_lines(std::string_view content, const std::string& path) {
  const std::string utf8 = to_utf8(content, path);
  const std::string_view text = utf8;
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    lines.emplace_back(trim(text.substr(start, end - start)));
    start = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

std::vector<IniSection> parse_ini(std::string_view content, const std::string& path) {
  std::vector<IniSection> sections;
  int number = 0;
  for (const std::string& whole_line : text_lines(content, path)) {
    ++number;
    const std::string_view line = without_comment(whole_line);
    if (line.empty()) continue;
    const std::string place = concat(path, ":", number);
    if (!g_utf8_validate(line.data(), std::ssize(line), nullptr))
      fail(place, ": this is not UTF-8 text; save it as UTF-8");
    if (line.front() == '[' && line.back() == ']') {
      sections.push_back({place, std::string(trim(line.substr(1, line.size() - 2)))});
      continue;
    }
    IniEntry entry = parse_entry(line, place);
    if (sections.empty()) entry.reject("a [section] line must come first");
    if (const IniEntry* earlier = sections.back().find(entry.key))
      entry.reject("already set at ", earlier->place);
    sections.back().entries.push_back(std::move(entry));
  }
  return sections;
}

std::vector<float> IniEntry::numbers(std::string_view separators) const {
  std::vector<float> values;
  for (const std::string& piece : split_list(value, separators)) {
    char* end = nullptr;
    const double number = g_ascii_strtod(piece.c_str(), &end);
    if (*end != '\0' || !(std::abs(number) < 1e9)) reject("'", piece, "' is not a number");
    values.push_back(static_cast<float>(number));
  }
  return values;
}

int IniEntry::choice(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::find(choices.begin(), choices.end(), lower_case(value));
  if (found == choices.end()) reject("expected one of ", join(choices));
  return static_cast<int>(found - choices.begin());
}

const IniEntry* IniSection::find(std::string_view key) const {
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const IniEntry& entry) { return entry.key == key; });
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace sinew
