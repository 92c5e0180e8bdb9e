// docs/elements.md against the registry, which is what gst-inspect-1.0 prints, and docs/faults.md
// against the tests.

#include <map>

#include "tests/support/pipeline.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsSubsetOf;
using ::testing::UnorderedElementsAreArray;

using Properties = std::map<std::string, GParamSpec*>;

constexpr const char* kCode = "`([^`]+)`";

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

std::map<std::string, GType> element_types() {
  init_gstreamer();
  std::map<std::string, GType> types;
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "sinew");
  for (const GList* item = features; item; item = item->next) {
    const gst::Object<GstPluginFeature> loaded(gst_plugin_feature_load(GST_PLUGIN_FEATURE(item->data)));
    types[GST_OBJECT_NAME(loaded.get())] =
        gst_element_factory_get_element_type(GST_ELEMENT_FACTORY(loaded.get()));
  }
  gst_plugin_feature_list_free(features);
  return types;
}

/// Without those that every element or bin has.
Properties properties_of(GType type) {
  guint count = 0;
  g_autofree GParamSpec** all =
      g_object_class_list_properties(G_OBJECT_CLASS(g_type_class_ref(type)), &count);
  Properties own;
  for (GParamSpec* property : std::span(all, count)) {
    if (g_str_has_prefix(g_type_name(property->owner_type), "Sinew")) own[property->name] = property;
  }
  return own;
}

std::string section_on(const std::string& element) {
  static const std::string page = output_of("cat " SINEW_SOURCE_FOLDER "/docs/elements.md");
  const auto found = matches_of(concat("^## ", element, R"(\n((?:(?!## ).*\n)*))"), page);
  return found.empty() ? "" : found[0];
}

/// The cells of each property's row, in the table whose first column has that heading.
std::map<std::string, std::vector<std::string>> rows_in(const std::string& section, const char* heading) {
  std::map<std::string, std::vector<std::string>> rows;
  for (const std::string& table :
       matches_of(concat(R"(^\| )", heading, R"( \|.*\n.*\n((?:\|.*\n)+))"), section)) {
    for (const std::string& line : matches_of("^(.+)$", table)) {
      const std::vector<std::string> cells = matches_of(R"(\| *([^|]*?) *(?=\|))", line);
      for (const std::string& name : matches_of(kCode, cells.at(0))) rows[name] = cells;
    }
  }
  return rows;
}

/// A default that the page gives in words, such as "the model's", is not compared.
void expect_default(GParamSpec* property, const std::string& cell) {
  const auto literal = matches_of(R"(^`?((?<=`)[^`]+|-?[\d.]+|true|false)`?$)", cell);
  if (literal.empty()) return;
  g_auto(GValue) documented = G_VALUE_INIT;
  ASSERT_TRUE(gst_value_deserialize(g_value_init(&documented, property->value_type), literal[0].c_str()))
      << cell;
  EXPECT_TRUE(g_param_value_defaults(property, &documented)) << "the default is not " << cell;
}

void expect_choices(GParamSpec* property, const std::string& row) {
  if (!G_IS_PARAM_SPEC_ENUM(property) || !g_str_has_prefix(g_type_name(property->value_type), "Sinew"))
    return;
  const GEnumClass* choices = G_PARAM_SPEC_ENUM(property)->enum_class;
  for (const GEnumValue& choice : std::span(choices->values, choices->n_values)) {
    EXPECT_THAT(row, HasSubstr(concat("`", choice.value_nick, "`")));
  }
}

TEST(ElementDocs, TablesHaveEveryPropertyWithItsDefaultAndChoices) {
  auto types = element_types();
  ASSERT_EQ(types.erase("posedetect"), 1u);
  for (const auto& [element, type] : types) {
    const Properties properties = properties_of(type);
    const auto rows = rows_in(section_on(element), "Property");
    EXPECT_THAT(keys_of(rows), UnorderedElementsAreArray(keys_of(properties))) << element;
    for (const auto& [name, cells] : rows) {
      SCOPED_TRACE(concat(element, " ", name));
      if (!properties.contains(name)) continue;
      expect_default(properties.at(name), cells.at(1));
      expect_choices(properties.at(name), join(cells));
    }
  }
}

TEST(ElementDocs, PoseDetectHasThePropertiesOfItsThreeElements) {
  const auto types = element_types();
  Properties parts;
  for (const char* part : {"tensorconvert", "infer", "poseparse"}) parts.merge(properties_of(types.at(part)));
  const Properties own = properties_of(types.at("posedetect"));
  // Hands and faces need more stages than a chain of the three has.
  parts.emplace("parts", own.at("parts"));
  EXPECT_EQ(keys_of(own), keys_of(parts));
  EXPECT_THAT(keys_of(rows_in(section_on("posedetect"), "Properties")), IsSubsetOf(keys_of(own)));
  EXPECT_THAT(section_on("posedetect"),
              HasSubstr(concat("by default `", G_PARAM_SPEC_STRING(own.at("model"))->default_value, "`")));
}

TEST(FaultDocs, EveryTestThatIsNamedExists) {
  const std::string sources = output_of("grep -rhE '^TEST(_F|_P)?\\(' " SINEW_SOURCE_FOLDER "/tests");
  const auto names = matches_of(R"(`([A-Z]\w+\.[A-Z]\w+)`)", text_in(SINEW_SOURCE_FOLDER "/docs/faults.md"));
  EXPECT_GT(names.size(), 20u);
  for (std::string name : names)
    EXPECT_NE(sources.find(concat("(", name.replace(name.find('.'), 1, ", "), ")")), std::string::npos)
        << name;
}

}  // namespace
}  // namespace sinew::test
