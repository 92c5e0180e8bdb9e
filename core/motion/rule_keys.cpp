#include "core/motion/rule_keys.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/text.h"

namespace sinew {
namespace {

constexpr size_t kMaxRules = 256;
constexpr size_t kMaxPoints = 1024;
constexpr size_t kMaxNameBytes = 200;
constexpr float kLongestDuration = 3600;

std::span<char*> items_of(GStrv list) { return {list, g_strv_length(list)}; }

/// The trimmed pieces between any of the separators, without the empty ones.
std::vector<std::string> split(const std::string& text, const char* separators) {
  g_auto(GStrv) pieces = g_strsplit_set(text.c_str(), separators, -1);
  std::vector<std::string> items;
  for (const char* piece : items_of(pieces)) {
    if (!trim(piece).empty()) items.emplace_back(trim(piece));
  }
  return items;
}

std::string shortened(std::string_view text) {
  constexpr size_t kLongest = 200;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

/// The group that a faulty line is in, given all that was read before it.
std::string last_group(GKeyFile* file) {
  g_auto(GStrv) groups = g_key_file_get_groups(file, nullptr);
  return *groups ? concat("rule [", shortened(items_of(groups).back()), "]: ") : "";
}

}  // namespace

std::vector<RuleKeys> RuleKeys::parse(std::string text, const std::string& origin) {
  text = decode_text(std::move(text), origin);
  const std::string_view content = trim(text);
  if (content.empty()) return {};
  if (!g_utf8_validate(content.data(), std::ssize(content), nullptr))
    fail(ErrorKind::Settings, origin, ": this is not UTF-8 text; save it as UTF-8");
  g_autoptr(GKeyFile) file = g_key_file_new();
  g_autoptr(GError) error = nullptr;
  if (!g_key_file_load_from_data(file, content.data(), content.size(), G_KEY_FILE_KEEP_TRANSLATIONS, &error))
    fail(ErrorKind::Settings, origin, ": ", last_group(file), shortened(error->message));

  std::vector<RuleKeys> rules;
  g_auto(GStrv) groups = g_key_file_get_groups(file, nullptr);
  if (items_of(groups).size() > kMaxRules)
    fail(ErrorKind::Settings, origin, ": the file is over the limit of ", kMaxRules, " rules");
  for (const char* group : items_of(groups)) {
    RuleKeys& rule = rules.emplace_back();
    rule.origin_ = origin;
    rule.name_ = group;
    if (rule.name_.size() > kMaxNameBytes) {
      fail(ErrorKind::Settings, origin, ": rule [", shortened(group), "]: the name is over the limit of ",
           kMaxNameBytes, " bytes");
    }
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, nullptr, nullptr);
    for (const char* key : items_of(keys)) {
      g_autofree char* raw = g_key_file_get_value(file, group, key, nullptr);
      // No value holds a `#`, so one can only start a comment.
      const std::string_view value = std::string_view(raw).substr(0, std::string_view(raw).find('#'));
      // GLib joins groups of the same name, and lists each key as often as it was written.
      if (!rule.values_.emplace(key, trim(value)).second)
        rule.reject(key, "it is set twice, or two rules have this name");
    }
  }
  return rules;
}

void RuleKeys::allow(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : values_) {
    if (key != "type" && std::find(keys.begin(), keys.end(), key) == keys.end())
      reject(key, "a rule of type ", text("type"), " has no such key. It takes ", join(keys));
  }
}

const std::string& RuleKeys::text(const std::string& key) const {
  if (!has(key)) reject(key, "it is missing");
  if (values_.at(key).empty()) reject(key, "it has no value");
  return values_.at(key);
}

float RuleKeys::number(const std::string& key, float least, float most) const {
  const float value = number_in(key, text(key));
  if (value < least || value > most) reject(key, value, " is not from ", least, " to ", most);
  return value;
}

Time RuleKeys::duration(const std::string& key, Time absent) const {
  if (!has(key)) return absent;
  return std::chrono::milliseconds(std::lround(number(key, 0, kLongestDuration) * 1000));
}

int RuleKeys::choice(const std::string& key, std::initializer_list<std::string_view> choices) const {
  if (!has(key)) return 0;
  g_autofree char* value = g_ascii_strdown(text(key).c_str(), -1);
  const auto* found = std::find(choices.begin(), choices.end(), value);
  if (found == choices.end()) reject(key, "'", shortened(text(key)), "' is not one of ", join(choices));
  return static_cast<int>(found - choices.begin());
}

std::vector<std::string> RuleKeys::words(const std::string& key) const {
  std::vector<std::string> items = split(text(key), ",;");
  if (items.empty()) reject(key, "it has no value");
  return items;
}

std::vector<Point> RuleKeys::points(const std::string& key) const {
  std::vector<Point> points;
  for (const std::string& item : split(text(key), ";")) {
    if (points.size() == kMaxPoints) reject(key, "it is over the limit of ", kMaxPoints, " points");
    const std::vector<std::string> pair = split(item, ",");
    if (pair.size() != 2)
      reject(key, "'", shortened(item),
             "' is not a point. Write x,y;x,y with decimal points, as in 0.5,0;1,1");
    const Point point{number_in(key, pair[0]), number_in(key, pair[1])};
    if (std::min(point.x, point.y) < 0 || std::max(point.x, point.y) > 1)
      reject(key, "'", shortened(item), "' is outside the picture. Write fractions from 0 to 1, not pixels");
    points.push_back(point);
  }
  return points;
}

std::string RuleKeys::place_of(const std::string& key) const {
  return concat(origin_, ": rule [", name_, "], key ", shortened(key), ": ");
}

float RuleKeys::number_in(const std::string& key, const std::string& text) const {
  char* end = nullptr;
  const double value = g_ascii_strtod(text.c_str(), &end);
  if (*end != '\0' || !(std::abs(value) < 1e9))
    reject(key, "'", shortened(text), "' is not a number", *end == ',' ? "; write a decimal point" : "");
  return static_cast<float>(value);
}

}  // namespace sinew
