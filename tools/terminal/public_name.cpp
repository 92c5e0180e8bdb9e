#include "tools/terminal/public_name.h"

#include <glib.h>

#include <functional>
#include <vector>

namespace sinew::tools {
namespace {

constexpr const char* kHidden = "***";
/// A shorter secret is not looked for on its own, as it would match parts of ordinary words and numbers.
constexpr size_t kShortestSecret = 4;

/// A URL in a text ends with its closing quote, or else at a space, less the punctuation of the sentence.
constexpr const char* kUrlInText = R"re((?<=")\w[\w+.-]*://[^"\n]*|\w[\w+.-]*://\S*[^\s"'),.:;])re";
/// Some cameras take `password=...` in the path, and GStreamer's sources have properties such as `user-pw`.
constexpr const char* kNamedSecret =
    R"re((?:pass(?:word|wd|phrase)?|pwd?|token|secret|key|auth|sig(?:nature)?|sessionid|hmac|cookies|headers))re"
    R"re(\s*=\s*\K(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s&;/"]+))re";
/// A password that was typed without escapes may hold `/`, `?` or `#`. What stands before the first of those
/// then is no host and port, and the password goes on to the last `@`.
constexpr const char* kUserInfo =
    R"re(://\K(?:[^/?#]*@(?=[\w.:\[\]%-]*(?:[/?#]|$))|(?![^/?#:]*(?::\d*)?(?:[/?#]|$)|\[).*@))re";
constexpr const char* kPassword = R"re(^(?:[^:]*:)?\K.*(?=@))re";
constexpr const char* kQuery = R"re([?#].*)re";
constexpr const char* kSmallNumber = R"re((?<=[?&])\w+=\d{1,2}(?=[&#]|$))re";

using Edit = std::function<std::string(const std::string&)>;

/// Replaces each match with what `edit` makes of it. The text need not be UTF-8.
std::string replace(const std::string& text, const char* pattern, const Edit& edit) {
  const auto flags = static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DOTALL);
  g_autoptr(GRegex) regex = g_regex_new(pattern, flags, {}, nullptr);
  const auto append = [](const GMatchInfo* match, GString* result, gpointer data) -> gboolean {
    g_autofree char* found = g_match_info_fetch(match, 0);
    g_string_append(result, (*static_cast<const Edit*>(data))(found).c_str());
    return false;
  };
  g_autofree char* result =
      g_regex_replace_eval(regex, text.c_str(), -1, 0, {}, append, const_cast<Edit*>(&edit), nullptr);
  return result ? result : kHidden;
}

std::vector<std::string> matches(const std::string& text, const char* pattern) {
  std::vector<std::string> found;
  replace(text, pattern, [&](const std::string& match) { return found.emplace_back(match); });
  return found;
}

std::string replace_literal(const std::string& text, const std::string& old, const std::string& with) {
  g_autoptr(GString) result = g_string_new(text.c_str());
  if (!old.empty()) g_string_replace(result, old.c_str(), with.c_str(), 0);
  return result->str;
}

/// Cleans names, and remembers the secrets that it took out of them.
class Cleaner {
 public:
  std::string clean_name(const std::string& name) {
    if (name.starts_with("gst:")) return clean_text(name);
    return name.find("://") == std::string::npos ? name : hide_named_secrets(clean_url(name));
  }

  std::string clean_text(const std::string& text) {
    return hide_named_secrets(
        replace(text, kUrlInText, [this](const std::string& url) { return clean_url(url); }));
  }

  std::string hide_known_secrets(std::string text) const {
    for (const std::string& secret : secrets_) {
      if (secret.size() >= kShortestSecret) text = replace_literal(text, secret, kHidden);
    }
    return text;
  }

 private:
  std::string clean_url(const std::string& url) {
    const std::string anonymous = replace(url, kUserInfo, [this](const std::string& user_info) {
      for (const std::string& password : matches(user_info, kPassword)) remember(password);
      return "";
    });
    return replace(anonymous, kQuery, [this](const std::string& query) {
      std::string kept;
      for (const std::string& pair : matches(hide_named_secrets(query), kSmallNumber))
        kept += (kept.empty() ? "?" : "&") + pair;
      return kept;
    });
  }

  std::string hide_named_secrets(const std::string& text) {
    return replace(text, kNamedSecret, [this](const std::string& value) {
      remember(value.front() == '"' || value.front() == '\'' ? value.substr(1, value.size() - 2) : value);
      return kHidden;
    });
  }

  void remember(const std::string& secret) {
    secrets_.push_back(secret);
    g_autofree char* unescaped = g_uri_unescape_string(secret.c_str(), nullptr);
    if (unescaped) secrets_.emplace_back(unescaped);
  }

  std::vector<std::string> secrets_;
};

}  // namespace

std::string public_name(const std::string& name) { return Cleaner().clean_name(name); }

std::string without_secrets(const std::string& message, const std::string& name) {
  Cleaner cleaner;
  const std::string shown = cleaner.clean_name(name);
  return cleaner.hide_known_secrets(cleaner.clean_text(replace_literal(message, name, shown)));
}

}  // namespace sinew::tools
