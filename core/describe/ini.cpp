#include "core/describe/ini.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/text.h"

namespace sinew {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
/// Many times as many as any section takes.
constexpr size_t kMaxKeys = 256;

constexpr std::pair<std::string_view, std::string_view> kQuotes[] = {
    {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u201e", "\u201c"}, {"\u2018", "\u2019"}};

bool starts_with_any(std::string_view text, std::string_view letters) {
  return !text.empty() && letters.find(text.front()) != kNowhere;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter == '_' ? '-' : g_ascii_tolower(letter);
  return lower;
}

struct Quoted {
  std::string_view inside;
  /// From the first thing after the closing quote.
  std::string_view rest;
};

/// Empty unless the text starts with something in quotes, and then ends or goes on with one of `followers`.
std::optional<Quoted> quoted_start(std::string_view text, std::string_view followers) {
  for (const auto& [open, close] : kQuotes) {
    if (!text.starts_with(open)) continue;
    text.remove_prefix(open.size());
    // Looking no further than the next opening keeps a line of unclosed quotes from taking quadratic time.
    const size_t next = text.find(open);
    const size_t end = text.substr(0, next == kNowhere ? next : next + open.size()).find(close);
    if (end == kNowhere) break;
    const std::string_view rest = trim_start(text.substr(end + close.size()));
    if (rest.empty() || starts_with_any(rest, followers)) return Quoted{text.substr(0, end), rest};
    break;
  }
  return std::nullopt;
}

bool starts_as_number(std::string_view text) { return starts_with_any(trim_start(text), "+-.0123456789"); }

/// After a value, a comment needs a space before it. There is none inside quotes, and a semicolon between
/// numbers is a separator.
std::string_view without_comment(std::string_view line) {
  if (starts_with_any(line, "#;")) return {};
  size_t item = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const std::string_view after = line.substr(at + 1);
    const bool opens_comment =
        line[at] == '#' ||
        (line[at] == ';' && !(starts_as_number(line.substr(item)) && starts_as_number(after)));
    if (opens_comment && trim_end(line.substr(0, at)).size() < at) return trim_end(line.substr(0, at));
    if (!starts_with_any(line.substr(at), "=,;[")) continue;
    item = at + 1;
    if (const auto quoted = quoted_start(trim_start(after), ",;#]"))
      at = line.size() - quoted->rest.size() - 1;
  }
  return line;
}

IniEntry parse_entry(std::string_view line, const std::string& place) {
  const size_t equals = line.find('=');
  if (equals == kNowhere || equals == 0)
    fail(place, ": expected [section] or key=value, but found '", excerpt(line), "'");
  const std::string_view value = trim(line.substr(equals + 1));
  const auto quoted = quoted_start(value, "");
  return {place, lower_case(trim(line.substr(0, equals))), std::string(quoted ? quoted->inside : value)};
}

void add_entry(IniSection& section, IniEntry entry) {
  if (const IniEntry* earlier = section.find(entry.key)) entry.reject("already set at ", earlier->place);
  if (section.entries.size() == kMaxKeys) entry.reject("a section cannot have over ", kMaxKeys, " keys");
  section.entries.push_back(std::move(entry));
}

std::string_view without_brackets(std::string_view list) {
  const bool enclosed = list.starts_with('[') && list.find(']') == list.size() - 1;
  return enclosed ? list.substr(1, list.size() - 2) : list;
}

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 100;
  if (text.size() <= kLongest) return printable(text);
  return printable({text.data(), g_utf8_prev_char(text.data() + kLongest)}) + "...";
}

void for_each_line(std::string_view content, const std::function<void(size_t, std::string_view)>& visit) {
  for (size_t number = 1; !content.empty(); ++number) {
    const auto* end = std::ranges::find_if(content, [](char each) { return each == '\r' || each == '\n'; });
    const std::string_view line(content.data(), end);
    visit(number, trim(line));
    content.remove_prefix(line.size());
    if (content.starts_with('\r')) content.remove_prefix(1);
    if (content.starts_with('\n')) content.remove_prefix(1);
  }
}

void for_each_section(std::string_view content, const std::string& path,
                      const std::function<void(IniSection)>& take) {
  std::optional<IniSection> section;
  for_each_line(content, [&](size_t number, std::string_view whole_line) {
    const std::string_view line = without_comment(whole_line);
    if (line.empty()) return;
    const std::string place = concat(path, ":", number);
    if (!g_utf8_validate(line.data(), std::ssize(line), nullptr))
      fail(place, ": this is not UTF-8 text; save it as UTF-8");
    if (line.front() == '[' && line.back() == ']') {
      if (section) take(std::move(*section));
      section = IniSection{place, std::string(trim(line.substr(1, line.size() - 2)))};
      return;
    }
    IniEntry entry = parse_entry(line, place);
    if (!section) entry.reject("a [section] line must come first");
    add_entry(*section, std::move(entry));
  });
  if (section) take(std::move(*section));
}

std::vector<std::string> IniEntry::items(std::string_view separators) const {
  std::vector<std::string> pieces;
  for (std::string_view rest = trim(without_brackets(value)); !rest.empty();) {
    if (pieces.size() == kMaxListItems) reject("the list is over the limit of ", kMaxListItems, " items");
    if (const auto quoted = quoted_start(rest, separators)) {
      pieces.emplace_back(quoted->inside);
      rest = quoted->rest;
    } else {
      const size_t end = std::min(rest.find_first_of(separators), rest.size());
      pieces.emplace_back(trim_end(rest.substr(0, end)));
      rest.remove_prefix(end);
    }
    if (!rest.empty()) rest = trim_start(rest.substr(1));
  }
  while (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
  return pieces;
}

std::vector<std::string> IniEntry::names(std::string_view separators) const {
  std::vector<std::string> pieces = items(separators);
  std::erase(pieces, "");
  return pieces;
}

std::vector<float> IniEntry::numbers(std::string_view separators) const {
  if (value.starts_with(',') && g_ascii_isdigit(value[1])) reject("write numbers with a decimal point");
  std::vector<float> values;
  for (const std::string& piece : names(separators)) {
    char* end = nullptr;
    const double number = g_ascii_strtod(piece.c_str(), &end);
    if (*end != '\0' || !(std::abs(number) < 1e9)) reject("'", excerpt(piece), "' is not a number");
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
  const auto found = std::ranges::find(entries, key, &IniEntry::key);
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace sinew
