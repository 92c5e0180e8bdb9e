#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/pose/pose.h"

namespace sinew {

/// One group of a rules file. Every error names the file, the rule and the key.
class RuleKeys {
 public:
  /// In the file's order. `origin` stands for the file in messages.
  static std::vector<RuleKeys> parse(std::string text, const std::string& origin);

  const std::string& name() const { return name_; }
  bool has(const std::string& key) const { return values_.contains(key); }

  /// Refuses any other key than these and `type`.
  void allow(std::initializer_list<std::string_view> keys) const;

  /// These refuse a key that is absent, unless they are given a value for that case.
  const std::string& text(const std::string& key) const;
  float number(const std::string& key, float least, float most) const;
  Time duration(const std::string& key, Time absent) const;
  /// The position of the value among the choices, or 0 if the key is absent.
  int choice(const std::string& key, std::initializer_list<std::string_view> choices) const;
  std::vector<std::string> words(const std::string& key) const;
  /// As in `0.5,0;1,0`, in fractions of the picture.
  std::vector<Point> points(const std::string& key) const;

  template <typename... Parts>
  [[noreturn]] void reject(const std::string& key, const Parts&... parts) const {
    fail(ErrorKind::Settings, place_of(key), parts...);
  }

 private:
  std::string place_of(const std::string& key) const;
  float number_in(const std::string& key, const std::string& text) const;

  std::string origin_;
  std::string name_;
  std::map<std::string, std::string> values_;
};

}  // namespace sinew
