#include "core/base/text.h"

#include <glib.h>

#include <array>

#include "core/base/error.h"

namespace sinew {
namespace {

/// Invalid bytes give a number that is no character.
gunichar first_character(std::string_view text) {
  return g_utf8_get_char_validated(text.data(), std::ssize(text));
}

size_t length_of(gunichar character) { return g_unichar_to_utf8(character, nullptr); }

bool is_invisible(gunichar character) {
  return g_unichar_isspace(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
}

}  // namespace

std::string decode_text(std::string content, const std::string& path) {
  if (!content.starts_with("\xff\xfe") && !content.starts_with("\xfe\xff")) return content;
  gsize length = 0;
  g_autofree char* text =
      g_convert(content.data(), std::ssize(content), "UTF-8", "UTF-16", nullptr, &length, nullptr);
  if (!text) fail(path, ": the text is damaged; save it again as UTF-8");
  return {text, length};
}

std::string_view trim_start(std::string_view text) {
  while (!text.empty() && is_invisible(first_character(text)))
    text.remove_prefix(length_of(first_character(text)));
  return text;
}

std::string_view trim_end(std::string_view text) {
  constexpr size_t kLongestCharacter = 4;
  while (!text.empty()) {
    const std::string_view end = text.substr(text.size() - std::min(text.size(), kLongestCharacter));
    const char* last = g_utf8_find_prev_char(end.begin(), end.end());
    if (!last || !is_invisible(first_character({last, end.end()}))) break;
    text.remove_suffix(end.end() - last);
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const gunichar character = first_character(text);
    const bool is_plain = g_unichar_validate(character) && !g_unichar_iscntrl(character);
    const size_t length = is_plain ? length_of(character) : 1;
    if (is_plain) {
      result += text.substr(0, length);
    } else {
      std::array<char, sizeof "\\xff"> escape{};
      g_snprintf(escape.data(), escape.size(), "\\x%02x", static_cast<unsigned char>(text.front()));
      result += escape.data();
    }
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace sinew
