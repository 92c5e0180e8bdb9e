#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace sinew {

/// A failure that the user can act on. Its message names the cause and, where there is one, the cure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Joins anything printable, with a decimal point whatever the host program's locale.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view lead;
  for (const auto& item : items) {
    text += concat(lead, item);
    lead = separator;
  }
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace sinew
