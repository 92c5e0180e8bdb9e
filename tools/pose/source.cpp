#include "tools/pose/source.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "tools/pose/camera.h"
#include "tools/pose/paths.h"

namespace sinew::tools {
namespace {

std::string uri_of(const std::string& input) {
  struct stat status {};
  const bool is_readable = stat(input.c_str(), &status) == 0 && access(input.c_str(), R_OK) == 0;
  const int reason = errno;
  if (!is_readable && gst_uri_is_valid(input.c_str()) && input.find("://") != std::string::npos) return input;
  if (!is_readable) fail(g_strerror(reason));
  if (S_ISDIR(status.st_mode)) fail("it is a folder; name the files in it");
  if (S_ISREG(status.st_mode) && status.st_size == 0) fail("the file is empty");
  g_autofree char* uri = gst_filename_to_uri(input.c_str(), nullptr);
  return uri;
}

/// A phone's JPEG file goes on after the photo, with a gain map, a preview or a short video.
void stop_after_first_picture(GstElement* parser) {
  const auto source = pad_of(parser, "src");
  GstPad* pad = source.get();
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad](GstPadProbeInfo* info) {
    const GstFlowReturn flow =
        gst_pad_chain(Pad(gst_pad_get_peer(pad)).get(), GST_PAD_PROBE_INFO_BUFFER(info));
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = flow == GST_FLOW_OK ? GST_FLOW_EOS : flow;
    return GST_PAD_PROBE_HANDLED;
  });
}

void adapt_to_photo(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  const std::string_view kind = factory ? GST_OBJECT_NAME(factory) : "";
  if (kind == "jpegparse") stop_after_first_picture(element);
  // Or it would keep the reason to itself, and wait for a better frame.
  if (kind == "jpegdec") set_properties(element, {{"max-errors", "0"}});
}

std::string_view media_type_of(const GstCaps* caps) {
  return gst_caps_get_size(caps) > 0 ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

}  // namespace

Source::Source(const std::string& input) {
  if (!is_camera(input)) {
    open_uri(uri_of(input));
    return;
  }
  element_ = open_camera(input);
  streams_.video = pad_of(element(), "src").get();
  complete_ = true;
}

void Source::open_uri(const std::string& uri) {
  GstElement* decoder = gst_element_factory_make("uridecodebin", nullptr);
  if (!decoder) fail("GStreamer's base plugins are missing; install gstreamer1.0-plugins-base");
  element_.reset(GST_ELEMENT(gst_object_ref_sink(decoder)));
  set_properties(decoder, {{"uri", uri}});

  // Such a file starts just as a photo does.
  if (extension_of(uri) == "mjpeg" || extension_of(uri) == "mjpg") is_photo_ = false;

  const auto made_element =
      +[](GstBin*, GstBin*, GstElement* element, Source* self) { self->note_element(element); };
  const auto found_type = +[](GstElement*, GstPad*, GstCaps* caps, Source* self) -> gboolean {
    self->note_type(caps);
    return true;
  };
  const auto found_stream = +[](GstElement*, GstPad* pad, Source* self) { self->hold(pad); };
  const auto found_all = +[](GstElement*, Source* self) {
    const std::lock_guard lock(self->mutex_);
    self->complete_ = true;
  };
  g_signal_connect(decoder, "deep-element-added", G_CALLBACK(made_element), this);
  g_signal_connect(decoder, "autoplug-continue", G_CALLBACK(found_type), this);
  g_signal_connect(decoder, "pad-added", G_CALLBACK(found_stream), this);
  g_signal_connect(decoder, "no-more-pads", G_CALLBACK(found_all), this);
}

/// The first type is the whole file's. Those after it may be pictures inside a video.
void Source::note_type(const GstCaps* caps) {
  const std::string_view type = media_type_of(caps);
  const std::lock_guard lock(mutex_);
  if (!is_photo_) is_photo_ = type.starts_with("image/");
}

void Source::note_element(GstElement* element) {
  if (is_photo()) adapt_to_photo(element);
  GstElementFactory* factory = gst_element_get_factory(element);
  if (!factory || !gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER)) return;
  const std::lock_guard lock(mutex_);
  if (pad_of(element, "sink")) demuxer_.reset(GST_ELEMENT(gst_object_ref(element)));
}

void Source::hold(GstPad* pad) {
  const gst::Caps caps(gst_pad_query_caps(pad, nullptr));
  const std::string_view type = media_type_of(caps.get());
  const std::lock_guard lock(mutex_);
  if (released_) return;
  const gulong probe =
      add_probe(pad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, [](auto*) { return GST_PAD_PROBE_OK; });
  held_.push_back({Pad(GST_PAD(gst_object_ref(pad))), probe});
  if (type == "video/x-raw" && !streams_.video) {
    streams_.video = pad;
  } else {
    (type == "audio/x-raw" ? streams_.sound : streams_.unused).push_back(pad);
  }
}

Source::Streams Source::streams() const {
  const std::lock_guard lock(mutex_);
  return streams_;
}

bool Source::has_all_streams() const {
  const std::lock_guard lock(mutex_);
  return complete_;
}

bool Source::is_photo() const {
  const std::lock_guard lock(mutex_);
  return is_photo_.value_or(false);
}

bool Source::has_given_up() const {
  const std::lock_guard lock(mutex_);
  if (!demuxer_ || gst_pad_get_task_state(pad_of(demuxer_.get(), "sink").get()) != GST_TASK_PAUSED)
    return false;
  bool has_pads = false;
  gst_element_foreach_src_pad(
      demuxer_.get(),
      [](GstElement*, GstPad*, gpointer found) -> gboolean { return *static_cast<bool*>(found) = true; },
      &has_pads);
  return !has_pads;
}

void Source::release() {
  const std::lock_guard lock(mutex_);
  released_ = true;
  for (const Held& held : held_) gst_pad_remove_probe(held.pad.get(), held.probe);
}

}  // namespace sinew::tools
