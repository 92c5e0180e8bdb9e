#include "tools/pose/launch.h"

#include "core/base/error.h"

namespace sinew::tools {
namespace {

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
  // Only jpegparse reads the rotation in a photo's EXIF, and libav cannot take a BMP file in pieces.
  set_rank("jpegparse", GST_RANK_PRIMARY + 1);
  set_rank("gdkpixbufdec", GST_RANK_SECONDARY - 1);
  // It never ends its stream.
  set_rank("avdemux_gif", GST_RANK_NONE);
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

gulong add_probe(GstPad* pad, GstPadProbeType type,
                 std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe) {
  using Probe = decltype(probe);
  return gst_pad_add_probe(
      pad, type,
      [](GstPad*, GstPadProbeInfo* info, gpointer data) { return (*static_cast<Probe*>(data))(info); },
      new Probe(std::move(probe)), [](gpointer data) { delete static_cast<Probe*>(data); });
}

std::optional<Time> stream_time(GstPad* pad, GstBuffer* buffer) {
  const gst::Event event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (!segment || segment->format != GST_FORMAT_TIME) return std::nullopt;
  const GstClockTime time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(Time(time)) : std::nullopt;
}

void on_caps(GstPad* pad, std::function<void(const GstStructure*)> notify) {
  add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [notify = std::move(notify)](GstPadProbeInfo* info) {
    if (GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info); event->type == GST_EVENT_CAPS) {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      notify(gst_caps_get_structure(caps, 0));
    }
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace sinew::tools
