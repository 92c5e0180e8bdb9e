#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace sinew {

/// A `key=value` line. Its readers throw errors that name the file and the line, which GKeyFile's cannot.
struct IniEntry {
  /// As `FILE:LINE`.
  std::string place;
  /// In lower case, with `-` for `_`.
  std::string key;
  std::string value;

  template <typename... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    fail(place, ": ", key, "=", value, ": ", parts...);
  }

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

/// UTF-8 or UTF-16, with any line ends and stray spaces. Comments start with `#` or `;`.
std::vector<IniSection> parse_ini(std::string_view content, const std::string& path);

/// The trimmed lines of a text file, as UTF-8.
std::vector<std::string> text_lines(std::string_view content, const std::string& path);

/// The trimmed pieces between any of the separators, without empty ones.
std::vector<std::string> split_list(std::string_view text, std::string_view separators = ",");

}  // namespace sinew
