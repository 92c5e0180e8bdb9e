#include "tools/pose/avi_timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/pose/paths.h"
#include "tools/pose/signals.h"

namespace sinew::tools {
namespace {

/// Ticks a second. Each of the usual rates divides it.
constexpr int kFineRate = 600;
/// How far a frame of a steady video may lie from its tick, in ticks. Containers round their times.
constexpr double kJitter = 0.15;
/// A damaged timestamp must not fill the disk.
constexpr int64_t kLongestGap = int64_t{kFineRate} * 3600;

/// Reads through the file without decoding it, as the rate must be chosen before the first frame is written.
std::vector<Time> frame_times(const std::string& path) {
  struct Scan {
    Element pipeline = make_pipeline();
    bool has_video = false;
    std::vector<Time> times;
  } scan;
  const auto found_stream = +[](GstElement*, GstPad* pad, Scan* scan) {
    GstElement* sink = gst_element_factory_make("fakesink", nullptr);
    g_object_set(sink, "async", false, nullptr);
    gst_bin_add(GST_BIN(scan->pipeline.get()), sink);
    gst_element_sync_state_with_parent(sink);
    gst_pad_link(pad, pad_of(sink, "sink").get());
    const gst::Object<GstStream> stream(gst_pad_get_stream(pad));
    if (!stream || gst_stream_get_stream_type(stream.get()) != GST_STREAM_TYPE_VIDEO ||
        std::exchange(scan->has_video, true))
      return;
    add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [scan](GstPadProbeInfo* info) {
      const GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(info);
      if (GST_BUFFER_PTS_IS_VALID(frame)) scan->times.emplace_back(GST_BUFFER_PTS(frame));
      return GST_PAD_PROBE_OK;
    });
  };
  GstElement* file = gst_element_factory_make("filesrc", nullptr);
  GstElement* parser = gst_element_factory_make("parsebin", nullptr);
  set_properties(file, {{"location", path}});
  g_signal_connect(parser, "pad-added", G_CALLBACK(found_stream), &scan);
  gst_bin_add_many(GST_BIN(scan.pipeline.get()), file, parser, nullptr);
  gst_element_link(file, parser);
  gst_element_set_state(scan.pipeline.get(), GST_STATE_PLAYING);
  while (!is_interrupted()) {
    const gst::Message message = next_message(scan.pipeline.get());
    if (message && (message->type == GST_MESSAGE_EOS || message->type == GST_MESSAGE_ERROR)) break;
  }
  gst_element_set_state(scan.pipeline.get(), GST_STATE_NULL);
  return std::move(scan.times);
}

bool keeps_to(const std::vector<Time>& times, double rate) {
  return !times.empty() && std::ranges::all_of(times, [&](Time time) {
    const double ticks = std::chrono::duration<double>(time - times.front()).count() * rate;
    return std::abs(ticks - std::round(ticks)) <= kJitter;
  });
}

class Ticker {
 public:
  /// `is_steady` tells whether the frames keep to a rate.
  Ticker(GstPad* muxer_pad, std::function<bool(double rate)> is_steady)
      : muxer_pad_(muxer_pad), is_steady_(std::move(is_steady)) {}

  GstPadProbeReturn operator()(GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data)) fill_up_to(GST_PAD_PROBE_INFO_BUFFER(info));
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) choose_rate(info);
    return GST_PAD_PROBE_OK;
  }

 private:
  void choose_rate(GstPadProbeInfo* info) {
    GstCaps* given = nullptr;
    gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(info), &given);
    int ticks = 0;
    int seconds = 1;
    gst_structure_get_fraction(gst_caps_get_structure(given, 0), "framerate", &ticks, &seconds);
    if (ticks > 0 && is_steady_(rate_ = 1.0 * ticks / seconds)) return;
    rate_ = kFineRate;
    const gst::Caps fine(gst_caps_copy(given));
    gst_caps_set_simple(fine.get(), "framerate", GST_TYPE_FRACTION, kFineRate, 1, nullptr);
    gst_event_unref(GST_PAD_PROBE_INFO_EVENT(info));
    info->data = gst_event_new_caps(fine.get());
  }

  void fill_up_to(GstBuffer* frame) {
    const std::optional<Time> time = running_time(muxer_pad_, GST_BUFFER_PTS(frame));
    const int64_t due = time ? std::llround(std::chrono::duration<double>(*time).count() * rate_) : tick_;
    for (tick_ = std::max(tick_, due - kLongestGap); tick_ < due; ++tick_) {
      GstBuffer* empty = gst_buffer_new();
      gst_buffer_copy_into(empty, frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
      GST_BUFFER_FLAG_SET(empty, GST_BUFFER_FLAG_DELTA_UNIT);
      if (gst_pad_chain(muxer_pad_, empty) != GST_FLOW_OK) break;
    }
    ++tick_;
  }

  GstPad* muxer_pad_;
  std::function<bool(double rate)> is_steady_;
  double rate_ = kFineRate;
  /// The number of chunks so far.
  int64_t tick_ = 0;
};

}  // namespace

void keep_times_in_avi(GstPad* muxer_pad, Footage footage, const Input& input) {
  const std::optional<std::string> path = input.path();
  const bool can_look_ahead = footage == Footage::Recording && path && !is_stream(*path);
  const auto is_steady = [footage,
                          times = can_look_ahead ? frame_times(*path) : std::vector<Time>()](double rate) {
    // A camera's times only jitter round its rate.
    return footage != Footage::Recording || keeps_to(times, rate);
  };
  add_probe(Pad(gst_pad_get_peer(muxer_pad)).get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
            Ticker(muxer_pad, is_steady));
}

}  // namespace sinew::tools
