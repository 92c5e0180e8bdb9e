#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace sinew {

/// Of one list, or one file of labels. The largest classifiers have some 20,000 classes.
inline constexpr size_t kMaxListItems = 1'000'000;

/// As much of some UTF-8 text as a message should show.
std::string excerpt(std::string_view text);

/// A `key=value` line. Its readers throw errors that name the file and the line, which GKeyFile's cannot.
struct IniEntry {
  /// As `FILE:LINE`.
  std::string place;
  /// In lower case, with `-` for `_`.
  std::string key;
  /// Without any quotes round the whole of it.
  std::string value;

  template <typename... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    fail(place, ": ", excerpt(key), "=", excerpt(value), ": ", parts...);
  }

  /// Of a list of words: a comma or, where it has none, GLib's semicolon.
  std::string_view separator() const { return value.find(',') == std::string::npos ? ";" : ","; }
  /// The trimmed pieces between any of the separators, with the empty ones that are not at the end. As in
  /// Python, the list may be in brackets and its items in quotes.
  std::vector<std::string> items(std::string_view separators) const;
  /// The same, without any empty ones.
  std::vector<std::string> names(std::string_view separators) const;
  std::vector<float> numbers(std::string_view separators = ",") const;
  /// The value's position among the choices, whatever its case.
  int choice(std::initializer_list<std::string_view> choices) const;
};

struct IniSection {
  std::string place;
  std::string name;
  std::vector<IniEntry> entries;

  /// Null if the key is absent.
  const IniEntry* find(std::string_view key) const;
};

/// Visits the trimmed lines of a text, numbered from 1. They may end in any way.
void for_each_line(std::string_view content, const std::function<void(size_t, std::string_view)>& visit);

/// Hands over each section as it ends, so that a faulty file is never held whole. Comments start with `#`
/// or `;`.
void for_each_section(std::string_view content, const std::string& path,
                      const std::function<void(IniSection)>& take);

}  // namespace sinew
