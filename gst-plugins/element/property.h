#pragma once

#include <gst/gst.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace sinew::gst {

/// When a new value of a property takes effect.
enum class Changes { WhilePlaying, WhenStopped };

/// One declaration serves every element that has the property.
struct PropertySpec {
  const char* name;
  std::function<GParamSpec*()> make;
};

using Properties = std::vector<const PropertySpec*>;

Properties joined(std::initializer_list<Properties> lists);

template <typename T>
struct Property : PropertySpec {
  static T from(const GValue& value) {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(g_value_get_enum(&value));
    } else if constexpr (std::is_same_v<T, bool>) {
      return g_value_get_boolean(&value);
    } else if constexpr (std::is_same_v<T, int>) {
      return g_value_get_int(&value);
    } else if constexpr (std::is_same_v<T, double>) {
      return g_value_get_double(&value);
    } else {
      const char* text = g_value_get_string(&value);
      return text ? text : "";
    }
  }

  static void store(const T& content, GValue& value) {
    if constexpr (std::is_enum_v<T>) {
      g_value_set_enum(&value, static_cast<int>(content));
    } else if constexpr (std::is_same_v<T, int>) {
      g_value_set_int(&value, content);
    } else {
      g_value_set_string(&value, content.c_str());
    }
  }
};

template <typename T>
struct Range {
  T min;
  T max;
  T initial;
};

Property<bool> flag_property(const char* name, const char* blurb, bool initial);
Property<int> int_property(const char* name, const char* blurb, Range<int> range,
                           Changes changes = Changes::WhilePlaying);
Property<double> real_property(const char* name, const char* blurb, Range<double> range);
Property<std::string> text_property(const char* name, const char* blurb, const char* initial = nullptr);
/// Read-only. The element fills it in `Element::report`.
PropertySpec structure_property(const char* name, const char* blurb);

/// Each choice is {value, meaning, name}, and the first is the default.
PropertySpec choice_spec(const char* name, const char* blurb, const char* type_name,
                         std::vector<GEnumValue> choices, Changes changes);

template <typename Enum>
struct Choice {
  Enum value;
  const char* name;
  const char* meaning;
};

template <typename Enum>
Property<Enum> choice_property(const char* name, const char* blurb, const char* type_name,
                               std::initializer_list<Choice<Enum>> choices,
                               Changes changes = Changes::WhilePlaying) {
  std::vector<GEnumValue> values;
  for (const auto& choice : choices)
    values.push_back({static_cast<int>(choice.value), choice.meaning, choice.name});
  return {choice_spec(name, blurb, type_name, std::move(values), changes)};
}

/// The items of a comma-separated property, without the spaces round them.
std::vector<std::string> split_list(const std::string& text);
/// One number for all three colours, or one for each. Empty text gives nothing.
std::optional<std::array<float, 3>> parse_channel_values(const char* property, const std::string& text);

}  // namespace sinew::gst
