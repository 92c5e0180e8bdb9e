#include "tools/pose/launch.h"

#include "core/base/error.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {
namespace {

constexpr GstClockTime kListenTime = 20 * GST_MSECOND;

void load_own_plugin() {
  g_autofree char* program = g_file_read_link("/proc/self/exe", nullptr);
  g_autofree char* folder = g_path_get_dirname(program ? program : ".");
  for (const std::string& place :
       {concat(folder, "/../gst-plugins"), concat(folder, "/" SINEW_PLUGIN_INSTALL_FOLDER)}) {
    g_autofree char* path = g_canonicalize_filename("libgstsinew.so", place.c_str());
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) continue;
    g_autoptr(GError) error = nullptr;
    if (const gst::Object<GstPlugin> plugin{gst_plugin_load_file(path, &error)}) return;
    fail("cannot load ", path, ": ", error->message);
  }
  if (!is_installed("posedetect")) fail("cannot find libgstsinew.so; put its folder in GST_PLUGIN_PATH");
}

void set_rank(const char* factory, guint rank) {
  const gst::Object<GstElementFactory> found(gst_element_factory_find(factory));
  if (found) gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(found.get()), rank);
}

std::string values_of(GParamSpec* property) {
  if (G_IS_PARAM_SPEC_ENUM(property)) {
    std::vector<const char*> names;
    for (const GEnumValue* value = G_PARAM_SPEC_ENUM(property)->enum_class->values; value->value_nick;
         ++value)
      names.push_back(value->value_nick);
    return "one of " + join(names);
  }
  if (!G_IS_PARAM_SPEC_INT(property)) return "a number from 0 to 1";
  return concat("a whole number from ", G_PARAM_SPEC_INT(property)->minimum, " to ",
                G_PARAM_SPEC_INT(property)->maximum);
}

}  // namespace

void start_gstreamer() {
  gst_init(nullptr, nullptr);
  load_own_plugin();
  // libav cannot take a photo's file in pieces.
  set_rank("gdkpixbufdec", GST_RANK_SECONDARY - 1);
  // It never ends its stream.
  set_rank("avdemux_gif", GST_RANK_NONE);
}

void clean_debug_log(const std::vector<Input>& inputs) {
  static std::vector<std::string> secret_names;
  for (const Input& input : inputs) {
    if (public_name(input.location) != input.location) secret_names.push_back(input.location);
  }
  if (secret_names.empty() || !g_getenv("GST_DEBUG")) return;
  const char* path = g_getenv("GST_DEBUG_FILE");
  FILE* log = path && *path && path != std::string_view("-") ? std::fopen(path, "ae") : nullptr;
  const GstLogFunction print = [](GstDebugCategory* category, GstDebugLevel level, const char* file,
                                  const char* function, int line, GObject* object, GstDebugMessage* message,
                                  gpointer stream) {
    g_autofree char* whole = gst_debug_log_get_line(category, level, file, function, line, object, message);
    std::string text = whole;
    for (const std::string& name : secret_names) text = without_secrets(text, name);
    std::fputs(text.c_str(), static_cast<FILE*>(stream));
    std::fflush(static_cast<FILE*>(stream));
  };
  gst_debug_remove_log_function(nullptr);
  gst_debug_add_log_function(print, log ? log : stderr, nullptr);
}

bool is_installed(const std::string& description) {
  const std::string name = description.substr(0, description.find(' '));
  return gst::Object<GstElementFactory>(gst_element_factory_find(name.c_str())) != nullptr;
}

Element make_bin(const std::string& description) {
  g_autoptr(GError) error = nullptr;
  GstElement* bin = gst_parse_bin_from_description_full(description.c_str(), true, nullptr,
                                                        GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (bin) return Element(GST_ELEMENT(gst_object_ref_sink(bin)));
  const bool is_missing = g_error_matches(error, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT);
  fail(error ? error->message : "the pipeline is empty",
       is_missing ? "; install the GStreamer plugin that has it" : "");
}

Element make_pipeline() { return Element(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))); }

Element child(GstElement* bin, const char* name) { return Element(gst_bin_get_by_name(GST_BIN(bin), name)); }

Pad pad_of(GstElement* element, const char* name) { return Pad(gst_element_get_static_pad(element, name)); }

void set_properties(GstElement* element, const Properties& properties) {
  for (const auto& [name, text] : properties) {
    GParamSpec* property = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
    g_auto(GValue) value = G_VALUE_INIT;
    g_value_init(&value, property->value_type);
    if (G_VALUE_HOLDS_STRING(&value)) {
      g_value_set_string(&value, text.c_str());
    } else if (!gst_value_deserialize(&value, text.c_str()) || g_param_value_validate(property, &value)) {
      fail("--", name, " is '", text, "'; give ", values_of(property));
    }
    g_object_set_property(G_OBJECT(element), name.c_str(), &value);
  }
}

std::optional<std::string> try_to_open(GstElement* element) {
  const gst::Object<GstBus> bus(gst_bus_new());
  gst_element_set_bus(element, bus.get());
  std::optional<std::string> failure;
  if (gst_element_set_state(element, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE) {
    const gst::Message error(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR));
    failure = error ? text_of(error.get()) : "it does not open";
    gst_element_set_state(element, GST_STATE_NULL);
  }
  gst_element_set_bus(element, nullptr);
  return failure;
}

std::string text_of(GstMessage* message) {
  g_autoptr(GError) error = nullptr;
  g_autofree char* debug = nullptr;
  const bool is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, &debug);
  // The debug text starts with a line about the source code. What follows is often the real reason.
  const std::string_view details = debug ? debug : "";
  const size_t line_end = details.find('\n');
  if (line_end == std::string::npos) return error->message;
  const std::string_view reason = details.substr(line_end + 1);
  return concat(error->message, " (", reason.substr(0, reason.find('\n')), ")");
}

std::string_view factory_name(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory ? GST_OBJECT_NAME(factory) : "";
}

gst::Message next_message(GstElement* pipeline) {
  const gst::Object<GstBus> bus(gst_element_get_bus(pipeline));
  return gst::Message(gst_bus_timed_pop(bus.get(), kListenTime));
}

}  // namespace sinew::tools
