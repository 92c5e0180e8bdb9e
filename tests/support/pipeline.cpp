#include "tests/support/pipeline.h"

#include "tests/support/optional.h"

namespace sinew::test {
namespace {

using Visitor = std::function<void(GstBuffer*)>;

template <typename Read>
auto read_stat(GstElement* element, const char* field, GType type, Read read) {
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  const GValue* found = gst_structure_get_value(stats, field);
  g_auto(GValue) value = G_VALUE_INIT;
  if (!found || !g_value_transform(found, g_value_init(&value, type))) fail("stats has no field ", field);
  return read(&value);
}

}  // namespace

void init_gstreamer() {
  if (gst_is_initialized()) return;
  g_setenv("GST_PLUGIN_PATH", SINEW_PLUGIN_FOLDER, true);
  g_setenv("GST_REGISTRY", SINEW_TEST_REGISTRY, false);
  g_log_set_always_fatal(static_cast<GLogLevelFlags>(G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL));
  gst_init(nullptr, nullptr);
  // The leak tracer reports only then.
  if (g_getenv("GST_TRACERS")) std::atexit(gst_deinit);
}

Pipeline::Pipeline(const std::string& description) {
  init_gstreamer();
  g_autoptr(GError) error = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  // Ubuntu 22.04 has none.
  if (g_error_matches(error, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT) &&
      g_strrstr(error->message, "vulkan"))
    skip_for_lack_of("Vulkan plugin in GStreamer");
  if (!parsed) fail("cannot parse '", description, "': ", error->message);
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(parsed)));
  bus_.reset(gst_element_get_bus(get()));
}

Pipeline::~Pipeline() { set_state(GST_STATE_NULL); }

GstElement* Pipeline::element(const std::string& name) const {
  GstElement* found = gst_bin_get_by_name(GST_BIN(get()), name.c_str());
  if (!found) fail("the pipeline has no element named ", name);
  gst_object_unref(found);  // the pipeline still holds it
  return found;
}

void Pipeline::set(const std::string& name, const char* property, const std::string& value) const {
  gst_util_set_object_arg(G_OBJECT(element(name)), property, value.c_str());
}

void Pipeline::watch(const std::string& name, Visitor visit) {
  const gst::Object<GstPad> pad(gst_element_get_static_pad(element(name), "sink"));
  const auto probe = [](GstPad*, GstPadProbeInfo* info, gpointer visitor) {
    (*static_cast<Visitor*>(visitor))(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, probe, new Visitor(std::move(visit)),
                    [](gpointer visitor) { delete static_cast<Visitor*>(visitor); });
}

const std::vector<PoseSet>& Pipeline::collect_poses(const std::string& name) {
  auto& sets = *collections_.emplace_back(std::make_unique<std::vector<PoseSet>>());
  watch(name, [&sets](GstBuffer* buffer) {
    if (const auto* meta = gst::find<gst::PoseMeta>(buffer)) sets.push_back(*meta->poses);
  });
  return sets;
}

void Pipeline::set_state(GstState state) const { gst_element_set_state(get(), state); }

void Pipeline::wait(std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (true) {
    const Time left = std::max<Time>(deadline - std::chrono::steady_clock::now(), Time(0));
    const gst::Message message(gst_bus_timed_pop(bus_.get(), left.count()));
    if (!message) fail("the pipeline has hung");
    if (note(message.get())) return;
  }
}

void Pipeline::run() {
  set_state(GST_STATE_PLAYING);
  wait();
  set_state(GST_STATE_READY);
  while (const gst::Message message{gst_bus_pop(bus_.get())}) note(message.get());
}

void Pipeline::run_or_throw() {
  run();
  if (!errors_.empty()) fail(errors_.front());
}

bool Pipeline::note(GstMessage* message) {
  g_autoptr(GError) error = nullptr;
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR:
      gst_message_parse_error(message, &error, nullptr);
      errors_.emplace_back(error->message);
      return true;
    case GST_MESSAGE_WARNING:
      gst_message_parse_warning(message, &error, nullptr);
      warnings_.emplace_back(error->message);
      return false;
    case GST_MESSAGE_INFO:
      gst_message_parse_info(message, &error, nullptr);
      infos_.emplace_back(error->message);
      return false;
    case GST_MESSAGE_ELEMENT:
      element_messages_.emplace_back(gst_structure_get_name(gst_message_get_structure(message)));
      return false;
    default:
      return GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS;
  }
}

double Pipeline::stat(const std::string& name, const char* field) const {
  return read_stat(element(name), field, G_TYPE_DOUBLE, g_value_get_double);
}

std::string Pipeline::stat_text(const std::string& name, const char* field) const {
  return read_stat(element(name), field, G_TYPE_STRING,
                   [](const GValue* value) { return std::string(g_value_get_string(value)); });
}

}  // namespace sinew::test
