// Feeds a pipeline the frames of a raw clip, round and round, and prints what this process holds as it goes.
// bench/commands/soak.py does the rest, so that no decoder and no record of the samples is in this process.
//
// The pipeline starts with `appsrc name=source`, has `posedetect name=detector`, and ends with
// `posejson ! fakesink name=sink`.

#include <gst/gst.h>
#include <malloc.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>

#include "gst-plugins/base/handles.h"

namespace {

using sinew::gst::Buffer;
using sinew::gst::Message;
using sinew::gst::Object;

struct Feed {
  Buffer clip;
  size_t frame_bytes;
  GstClockTime frame_time;
  uint64_t frames;
  uint64_t given = 0;
};

struct Watch {
  GstElement* detector;
  uint64_t frames_per_sample;
  uint64_t frames = 0;
  uint64_t frames_with_people = 0;
  uint64_t highest_id = 0;
  /// These three are of the frames since the last sample.
  uint64_t results = 0;
  double sum_of_ages_ms = 0;
  double worst_age_ms = 0;
};

void give_frame(GstElement* source, guint, Feed* feed) {
  GstFlowReturn flow{};
  if (feed->given == feed->frames) return g_signal_emit_by_name(source, "end-of-stream", &flow);
  const size_t length = gst_buffer_get_size(feed->clip.get()) / feed->frame_bytes;
  const Buffer frame(gst_buffer_copy_region(feed->clip.get(), GST_BUFFER_COPY_MEMORY,
                                            feed->given % length * feed->frame_bytes, feed->frame_bytes));
  frame->pts = feed->given++ * feed->frame_time;
  frame->duration = feed->frame_time;
  g_signal_emit_by_name(source, "push-buffer", frame.get(), &flow);
}

/// The sum of these fields of the page tables' totals. The counters in `statm` lag by some pages for each
/// thread.
size_t bytes_in(std::initializer_list<std::string_view> fields) {
  std::ifstream totals("/proc/self/smaps_rollup");
  size_t sum = 0;
  for (std::string word; totals >> word;) {
    size_t kilobytes = 0;
    if (std::ranges::count(fields, word) > 0 && totals >> kilobytes) sum += kilobytes * 1024;
  }
  return sum;
}

size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

int entries_in(const char* path) {
  g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
  int count = 0;
  while (folder && g_dir_read_name(folder)) ++count;
  return count;
}

void print_sample(Watch& watch) {
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(watch.detector, "stats", &stats, nullptr);
  const auto count = [&](const char* field) {
    guint64 value = 0;
    gst_structure_get_uint64(stats, field, &value);
    return value;
  };
  std::cout << "frames=" << watch.frames << " with_people=" << watch.frames_with_people
            << " ids=" << watch.highest_id << " inferred=" << count("frames-inferred")
            << " searched=" << count("detector-frames-inferred") << " downloads=" << count("downloads")
            << " resident=" << bytes_in({"Rss:"})
            << " own=" << bytes_in({"Anonymous:", "Pss_Shmem:", "Swap:"}) << " heap=" << heap_bytes()
            << " descriptors=" << entries_in("/proc/self/fd") << " threads=" << entries_in("/proc/self/task")
            << " results=" << watch.results << " sum_of_ages_ms=" << watch.sum_of_ages_ms
            << " worst_age_ms=" << watch.worst_age_ms << std::endl;
  watch.results = 0;
  watch.sum_of_ages_ms = watch.worst_age_ms = 0;
}

void take_line(GstElement*, GstBuffer* buffer, GstPad*, Watch* watch) {
  std::string line(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, line.data(), line.size());
  double pts = 0;
  double source_pts = 0;
  if (std::sscanf(line.c_str(), R"({"pts": %lf, "source_pts": %lf)", &pts, &source_pts) == 2) {
    const double age_ms = (pts - source_pts) / GST_MSECOND;
    ++watch->results;
    watch->sum_of_ages_ms += age_ms;
    watch->worst_age_ms = std::max(watch->worst_age_ms, age_ms);
  }
  const std::string_view key = R"({"id": )";
  if (const size_t last = line.rfind(key); last != std::string::npos) {
    ++watch->frames_with_people;
    watch->highest_id = std::max<uint64_t>(watch->highest_id, std::stoull(line.substr(last + key.size())));
  }
  if (++watch->frames % watch->frames_per_sample == 0) print_sample(*watch);
}

/// Takes every message off the bus, as an application does. False after an error.
bool play(GstElement* pipeline) {
  const Object<GstBus> bus(gst_element_get_bus(pipeline));
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (;;) {
    const Message message(gst_bus_timed_pop(bus.get(), GST_CLOCK_TIME_NONE));
    if (message->type == GST_MESSAGE_EOS) return true;
    const bool is_error = message->type == GST_MESSAGE_ERROR;
    if (!is_error && message->type != GST_MESSAGE_WARNING) continue;
    g_autoptr(GError) error = nullptr;
    g_autofree char* details = nullptr;
    (is_error ? gst_message_parse_error : gst_message_parse_warning)(message.get(), &error, &details);
    std::cerr << error->message << '\n' << (details ? details : "") << '\n';
    if (is_error) return false;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 7) {
    std::cerr << "Usage: soak-loop PIPELINE CLIP FRAME_BYTES FPS FRAMES FRAMES_PER_SAMPLE\n";
    return 1;
  }
  gst_init(nullptr, nullptr);
  g_autoptr(GError) error = nullptr;
  char* clip = nullptr;
  gsize clip_bytes = 0;
  const Object<GstElement> pipeline(
      gst_parse_launch_full(argv[1], nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error));
  if (!pipeline || !g_file_get_contents(argv[2], &clip, &clip_bytes, &error)) {
    std::cerr << error->message << '\n';
    return 1;
  }
  const auto element = [&](const char* name) {
    return Object<GstElement>(gst_bin_get_by_name(GST_BIN(pipeline.get()), name));
  };
  Feed feed{.clip = Buffer(gst_buffer_new_wrapped(clip, clip_bytes)),
            .frame_bytes = std::stoull(argv[3]),
            .frame_time = GST_SECOND / std::stoull(argv[4]),
            .frames = std::stoull(argv[5])};
  const Object<GstElement> detector = element("detector");
  Watch watch{.detector = detector.get(), .frames_per_sample = std::stoull(argv[6])};
  g_signal_connect(element("source").get(), "need-data", G_CALLBACK(give_frame), &feed);
  g_object_set(element("sink").get(), "signal-handoffs", true, "sync", false, nullptr);
  g_signal_connect(element("sink").get(), "handoff", G_CALLBACK(take_line), &watch);
  const bool played = play(pipeline.get());
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  return played ? 0 : 1;
}
