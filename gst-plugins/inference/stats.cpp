#include "gst-plugins/inference/stats.h"

namespace sinew::gst {
namespace {

void add_figures(GstStructure* stats, const std::string& prefix, const Statistics& stage,
                 const Cascade& cascade) {
  const auto text = [&](const char* name, const std::string& value) {
    g_autofree char* valid = g_utf8_make_valid(value.c_str(), -1);
    gst_structure_set(stats, (prefix + name).c_str(), G_TYPE_STRING, valid, nullptr);
  };
  const auto count = [&](const char* name, guint64 value) {
    gst_structure_set(stats, (prefix + name).c_str(), G_TYPE_UINT64, value, nullptr);
  };
  const auto time = [&](const char* name, std::chrono::duration<double, std::milli> value) {
    gst_structure_set(stats, (prefix + name).c_str(), G_TYPE_DOUBLE, value.count(), nullptr);
  };
  const FrameCounters& frames = *stage.frames;
  text("model", stage.model);
  text("backend", stage.device.backend);
  text("device", stage.device.device);
  text("precision", name_of(stage.device.precision));
  text("mode", cascade.is_live() ? "live" : "every-frame");
  count("frames-seen", stage.frames_seen);
  count("frames-inferred", stage.frames_inferred);
  count("frames-skipped", stage.frames_seen - std::min(stage.frames_inferred, stage.frames_seen));
  time("inference-time-ms", stage.inference_time);
  time("result-age-ms", stage.result_age);
  time("max-result-age-ms", stage.max_result_age);
  count("multiply-adds", stage.multiply_adds);
  count("copies", frames.copies);
  count("downloads", frames.downloads);
  count("uploads", stage.backend.uploads + frames.uploads);
  count("readbacks", stage.backend.readbacks + frames.readbacks);
  count("allocations", stage.backend.allocations + frames.allocations);
  text("left-to-cpu", join(stage.left_to_cpu, ","));
}

bool has_unread_messages(GstElement* element) {
  Object<GstObject> top(GST_OBJECT(gst_object_ref(element)));
  while (GstObject* parent = gst_object_get_parent(top.get())) top.reset(parent);
  const Object<GstBus> bus(gst_element_get_bus(GST_ELEMENT(top.get())));
  return bus && gst_bus_have_pending(bus.get());
}

}  // namespace

GstStructure* stats_of(const Cascade& cascade, uint64_t missed) {
  GstStructure* stats = gst_structure_new_empty("sinew-stats");
  std::vector<Statistics> stages = cascade.statistics();
  stages.back().frames_seen += missed;
  add_figures(stats, "", stages.back(), cascade);
  if (stages.size() > 1) add_figures(stats, "detector-", stages.front(), cascade);
  for (const auto& [name, stage] : cascade.part_statistics()) add_figures(stats, name + "-", stage, cascade);
  return stats;
}

bool StatsPoster::is_due(std::chrono::milliseconds interval, GstElement* element) const {
  if (interval.count() == 0 || std::chrono::steady_clock::now() - posted_ < interval) return false;
  // An application may keep the last message after reading it, but then its bus is soon empty.
  return message_.expired() || !has_unread_messages(element);
}

void StatsPoster::post(GstElement* element, GstStructure* stats) {
  GstMessage* message = gst_message_new_element(GST_OBJECT(element), stats);
  auto* token = new std::shared_ptr<void>(std::make_shared<bool>());
  message_ = *token;
  posted_ = std::chrono::steady_clock::now();
  gst_mini_object_set_qdata(GST_MINI_OBJECT(message), g_quark_from_static_string("sinew-stats"), token,
                            [](gpointer held) { delete static_cast<std::shared_ptr<void>*>(held); });
  gst_element_post_message(element, message);
}

}  // namespace sinew::gst
