#include "tools/pose/sinks.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "tools/pose/avi_timing.h"
#include "tools/pose/sound.h"

namespace sinew::tools {
namespace {

/// gst-launch descriptions, the best first.
using Candidates = std::vector<std::string>;

struct FileType {
  std::vector<std::string> extensions;
  Candidates encoders;
  /// Empty for a photo.
  std::string muxer;
  Candidates sound_encoders;
  /// Of the muxer, where a file would not play without its end.
  std::string live_options;
};

const std::vector<FileType>& file_types() {
  static const std::string vp9 = "vp9enc deadline=1 cpu-used=8 target-bitrate=6000000";
  // In x264's mode the bit rate is only a ceiling. It must not reorder frames: AVI and MP4 fragments cannot
  // say when those are shown, and at a variable rate an MP4 file would end before the last of them.
  static const Candidates mpeg{"x264enc speed-preset=veryfast pass=qual quantizer=21 bitrate=50000 bframes=0",
                               "openh264enc rate-control=bitrate bitrate=8000000 ! h264parse",
                               vp9 + " ! vp9parse"};
  // By default times are rounded to a hundredth of the mean interval, and the length to 1/1800 s.
  static const std::string clock = " trak-timescale=90000 movie-timescale=90000";
  static const std::string fragments = "fragment-duration=1000";
  static const Candidates aac{"avenc_aac", "fdkaacenc", "voaacenc", "lamemp3enc ! mpegaudioparse"};
  static const Candidates vpx{"vp8enc deadline=1 cpu-used=4 target-bitrate=8000000", vp9};
  static const std::vector<FileType> types{{{"mp4", "m4v"}, mpeg, "mp4mux" + clock, aac, fragments},
                                           {{"mov"}, mpeg, "qtmux" + clock, aac, fragments},
                                           {{"mkv"}, mpeg, "matroskamux", aac},
                                           {{"avi"}, mpeg, "avimux", {"lamemp3enc"}},
                                           {{"webm"}, vpx, "webmmux", {"opusenc", "vorbisenc"}},
                                           {{"jpg", "jpeg"}, {"jpegenc quality=92"}},
                                           {{"png"}, {"pngenc"}},
                                           {{"bmp"}, {"avenc_bmp"}},
                                           {{"webp"}, {"webpenc"}}};
  return types;
}

const FileType* find_type(const std::string& extension) {
  for (const FileType& type : file_types()) {
    if (std::count(type.extensions.begin(), type.extensions.end(), extension) > 0) return &type;
  }
  return nullptr;
}

/// GStreamer's way to rule out an element is GST_PLUGIN_FEATURE_RANK=NAME:NONE. The rank itself cannot tell,
/// as some good encoders have none to begin with.
bool is_usable(const std::string& description) {
  const char* ranks = g_getenv("GST_PLUGIN_FEATURE_RANK");
  const std::string ruled_out = concat(",", description.substr(0, description.find(' ')), ":NONE");
  return is_installed(description) && concat(",", ranks ? ranks : "").find(ruled_out) == std::string::npos;
}

std::optional<std::string> first_installed(const Candidates& candidates) {
  const auto found = std::find_if(candidates.begin(), candidates.end(), is_usable);
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

/// A camera may change its mode in mid-stream, and most containers cannot follow. So the filter keeps to the
/// first caps, but for the frame rate, of which the encoder hears no more.
void keep_first_format(GstElement* filter) {
  add_probe(
      pad_of(filter, "src").get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
      [filter, has_begun = false](GstPadProbeInfo* info) mutable {
        if (GST_IS_EVENT(info->data))
          return has_begun && GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS ? GST_PAD_PROBE_DROP
                                                                           : GST_PAD_PROBE_OK;
        if (std::exchange(has_begun, true)) return GST_PAD_PROBE_OK;
        const gst::Caps first(gst_caps_make_writable(gst_pad_get_current_caps(pad_of(filter, "src").get())));
        gst_structure_remove_field(gst_caps_get_structure(first.get(), 0), "framerate");
        g_object_set(filter, "caps", first.get(), nullptr);
        return GST_PAD_PROBE_OK;
      });
}

/// 4:2:0 encoders refuse odd sizes. Losing the last row or column keeps every other pixel as it is.
void crop_to_even_size(GstElement* crop) {
  on_caps(pad_of(crop, "sink").get(), [crop](const GstStructure* caps) {
    int width = 0;
    int height = 0;
    gst_structure_get(caps, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, nullptr);
    g_object_set(crop, "right", width % 2, "bottom", height % 2, nullptr);
  });
}

/// `kind` is `video` or `audio`. A photo has neither.
std::vector<GstPad*> muxer_pads(GstElement* file_sink, const char* kind) {
  std::vector<GstPad*> pads;
  const Element muxer = child(file_sink, "muxer");
  for (const GList* pad = muxer ? muxer->sinkpads : nullptr; pad; pad = pad->next) {
    if (g_str_has_prefix(GST_PAD_NAME(pad->data), kind)) pads.push_back(GST_PAD(pad->data));
  }
  return pads;
}

/// A window keeps the first size that it hears of, and the caps of a phone's video change before its first
/// frame, when it is turned upright.
void open_at_first_frame(GstElement* valve) {
  add_probe(pad_of(valve, "sink").get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, [valve](GstPadProbeInfo* info) {
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) != GST_EVENT_EOS) return GST_PAD_PROBE_OK;
    g_object_set(valve, "drop", false, nullptr);
    return GST_PAD_PROBE_REMOVE;
  });
}

std::string find_screen() {
  for (const auto& [sink, display] :
       {std::pair{"xvimagesink", "DISPLAY"}, {"waylandsink", "WAYLAND_DISPLAY"}, {"ximagesink", "DISPLAY"}}) {
    if (!g_getenv(display) || !is_installed(sink)) continue;
    const Element trial = make_bin(sink);
    const bool opens = !try_to_open(trial.get());
    gst_element_set_state(trial.get(), GST_STATE_NULL);
    if (opens) return sink;
  }
  fail("cannot open a window, which needs a display and gstreamer1.0-x. Write a file with -o or --poses");
}

}  // namespace

void check_file_type(const std::string& extension) {
  const FileType* type = find_type(extension);
  if (!type) {
    std::vector<std::string> known;
    for (const FileType& other : file_types()) known.push_back(join(other.extensions));
    fail("the output must be a folder, or a file that ends in one of: ", join(known));
  }
  if (first_installed(type->encoders)) return;
  fail("no encoder for .", extension, " files is installed; install GStreamer's good, bad and ugly plugins");
}

std::string default_file_type(const std::string& input_extension, bool is_photo) {
  const FileType* same = find_type(input_extension);
  if (!is_photo) return "mp4";
  if (same && same->muxer.empty() && first_installed(same->encoders)) return input_extension;
  const bool is_from_a_phone =
      input_extension == "heic" || input_extension == "heif" || input_extension == "avif";
  return is_from_a_phone ? "jpg" : "png";
}

Element make_file_sink(const std::string& extension, const std::string& path, Footage footage,
                       const Input& input) {
  const bool is_photo = footage == Footage::Photo;
  check_file_type(extension);
  const FileType& type = *find_type(extension);
  const bool is_live = footage == Footage::Live;
  const std::string encoder = *first_installed(type.encoders);
  const std::string file = concat("filesink name=file async=false", is_live ? " buffer-mode=unbuffered" : "");
  Element bin;
  if (type.muxer.empty()) {
    if (!is_photo) fail("a video cannot be written as a .", extension, " photo; name an .mp4 file");
    bin = make_bin(concat("videoconvert ! ", encoder, " ! ", file));
  } else {
    bin = make_bin(concat(is_photo ? "imagefreeze num-buffers=30 ! video/x-raw,framerate=30/1 ! " : "",
                          "videoconvert ! videoscale ! capsfilter name=first caps=video/x-raw,format=I420 ! "
                          "videocrop name=even ! ",
                          encoder, " ! ", type.muxer, " name=muxer ", is_live ? type.live_options : "", " ! ",
                          file));
    keep_first_format(child(bin.get(), "first").get());
    crop_to_even_size(child(bin.get(), "even").get());
    if (extension == "avi") keep_times_in_avi(muxer_pads(bin.get(), "video").front(), footage, input);
  }
  set_properties(child(bin.get(), "file").get(), {{"location", path}});
  return bin;
}

bool has_pictures(GstElement* file_sink) {
  const std::vector<GstPad*> pads = muxer_pads(file_sink, "video");
  return pads.empty() || gst_pad_has_current_caps(pads.front());
}

GstPad* add_sound_track(GstElement* file_sink, const std::string& extension) {
  const auto encoder = first_installed(find_type(extension)->sound_encoders);
  if (!encoder) return nullptr;
  const Element track = make_sound_encoder(*encoder);
  gst_bin_add(GST_BIN(file_sink), track.get());
  if (!gst_element_link_pads(track.get(), "src", child(file_sink, "muxer").get(), "audio_%u"))
    fail(*encoder, " gives sound that does not fit a .", extension, " file");
  GstPad* pad = gst_ghost_pad_new(nullptr, pad_of(track.get(), "sink").get());
  gst_element_add_pad(file_sink, pad);
  return pad;
}

void cut_sound(GstElement* file_sink, const std::function<Time()>& end) {
  for (GstPad* pad : muxer_pads(file_sink, "audio")) {
    add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad, end](GstPadProbeInfo* info) {
      return stream_time(pad, GST_PAD_PROBE_INFO_BUFFER(info)) > end() ? GST_PAD_PROBE_DROP
                                                                       : GST_PAD_PROBE_OK;
    });
  }
}

Element make_window(Footage footage) {
  // A window takes the size of its frames, and a phone's are taller than a screen. Late frames are shown
  // rather than dropped, as on a slow machine all of them are late.
  Element bin = make_bin(
      concat("valve name=valve drop=true ! videoscale ! "
             "video/x-raw,width=[1,1600],height=[1,900],pixel-aspect-ratio=1/1 ! "
             "videoconvert ! ",
             footage == Footage::Photo ? "imagefreeze name=freeze ! video/x-raw,framerate=5/1 ! " : "",
             find_screen(), " qos=false max-lateness=-1 sync=", footage != Footage::Live));
  open_at_first_frame(child(bin.get(), "valve").get());
  return bin;
}

void stop_showing_photo(GstElement* window) {
  const Pad repeats = pad_of(child(window, "freeze").get(), "src");
  add_probe(repeats.get(), GST_PAD_PROBE_TYPE_BUFFER, [](GstPadProbeInfo* info) {
    gst_buffer_unref(GST_PAD_PROBE_INFO_BUFFER(info));
    // imagefreeze answers this with the end of its stream.
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
    return GST_PAD_PROBE_HANDLED;
  });
}

}  // namespace sinew::tools
