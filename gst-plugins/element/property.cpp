#include "gst-plugins/element/property.h"

#include <cmath>

#include "core/base/error.h"

namespace sinew::gst {
namespace {

GParamFlags flags_for(Changes changes) {
  const int when = changes == Changes::WhilePlaying ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY;
  return static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | when);
}

}  // namespace

Properties joined(std::initializer_list<Properties> lists) {
  Properties all;
  for (const Properties& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Property<bool> flag_property(const char* name, const char* blurb, bool initial) {
  return {{name, [=] {
             return g_param_spec_boolean(name, name, blurb, initial, flags_for(Changes::WhilePlaying));
           }}};
}

Property<int> int_property(const char* name, const char* blurb, Range<int> range, Changes changes) {
  return {{name, [=] {
             return g_param_spec_int(name, name, blurb, range.min, range.max, range.initial,
                                     flags_for(changes));
           }}};
}

Property<double> real_property(const char* name, const char* blurb, Range<double> range) {
  return {{name, [=] {
             return g_param_spec_double(name, name, blurb, range.min, range.max, range.initial,
                                        flags_for(Changes::WhilePlaying));
           }}};
}

Property<std::string> text_property(const char* name, const char* blurb, const char* initial) {
  return {{name, [=] {
             return g_param_spec_string(name, name, blurb, initial, flags_for(Changes::WhilePlaying));
           }}};
}

PropertySpec structure_property(const char* name, const char* blurb) {
  return {name, [=] { return g_param_spec_boxed(name, name, blurb, GST_TYPE_STRUCTURE, G_PARAM_READABLE); }};
}

PropertySpec choice_spec(const char* name, const char* blurb, const char* type_name,
                         std::vector<GEnumValue> choices, Changes changes) {
  choices.push_back({});
  return {name, [=] {
            GType type = g_type_from_name(type_name);
            if (!type) {
              // The type system keeps the table for as long as the process lives.
              const void* table = g_memdup2(choices.data(), choices.size() * sizeof(GEnumValue));
              type = g_enum_register_static(type_name, static_cast<const GEnumValue*>(table));
              gst_type_mark_as_plugin_api(type, GstPluginAPIFlags{});
            }
            return g_param_spec_enum(name, name, blurb, type, choices.front().value, flags_for(changes));
          }};
}

std::vector<std::string> split_list(const std::string& text) {
  std::vector<std::string> items;
  g_auto(GStrv) parts = g_strsplit(text.c_str(), ",", -1);
  for (char** part = parts; *part; ++part) {
    if (*g_strstrip(*part)) items.emplace_back(*part);
  }
  return items;
}

std::optional<std::array<float, 3>> parse_channel_values(const char* property, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::vector<std::string> items = split_list(text);
  std::array<float, 3> values{};
  bool valid = items.size() == 1 || items.size() == values.size();
  for (size_t i = 0; valid && i < values.size(); ++i) {
    char* end = nullptr;
    values[i] = static_cast<float>(g_ascii_strtod(items[i % items.size()].c_str(), &end));
    valid = *end == '\0' && std::isfinite(values[i]);
  }
  if (!valid)
    fail(ErrorKind::Settings, property, " is '", text, "'; give one number or three, such as ", property,
         "=127.5");
  return values;
}

}  // namespace sinew::gst
