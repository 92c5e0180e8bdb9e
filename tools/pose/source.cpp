#include "tools/pose/source.h"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "core/base/error.h"
#include "tools/pose/camera.h"
#include "tools/pose/mp4_demuxer.h"
#include "tools/pose/paths.h"
#include "tools/pose/photo_file.h"

namespace sinew::tools {
namespace {

constexpr size_t kMaxPhotoBytes = size_t{1} << 30;

std::string_view media_type_of(const GstCaps* caps) {
  return caps && gst_caps_get_size(caps) > 0 ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

/// Such a file starts just as a photo does.
bool is_bare_mjpeg(const Input& input) {
  const std::string extension = extension_of(input.file_name());
  return extension == "mjpeg" || extension == "mjpg";
}

std::string photo_too_large() {
  return concat("it is over the limit of ", kMaxPhotoBytes >> 30, " GiB for a photo's file");
}

}  // namespace

MediaSource::MediaSource(const Input& input, GstElement* pipeline)
    : input_(input), pipeline_(pipeline), damage_watch_(input) {
  if (const std::optional<std::string> path = input.path()) {
    open_file(*path);
  } else if (is_camera(input.location)) {
    add(open_camera(input.location));
    streams_.video = pad_of(element(), "src").get();
    complete_ = true;
  } else {
    open_uri(input.location);
  }
}

void MediaSource::add(Element element) {
  element_ = std::move(element);
  gst_bin_add(GST_BIN(pipeline_), element_.get());
}

void MediaSource::open_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) fail(g_strerror(errno));
  if (S_ISDIR(status.st_mode)) fail("it is a folder with no photos or videos");
  if (S_ISREG(status.st_mode) && status.st_size == 0) fail("the file is empty");
  if (S_ISREG(status.st_mode) && !is_bare_mjpeg(input_) &&
      !photo_type(read_part(path, 0, kPhotoTypeBytes)).empty()) {
    if (static_cast<size_t>(status.st_size) > kMaxPhotoBytes) fail(photo_too_large());
    photo_file_ = read_part(path, 0, status.st_size);
    complete_ = true;
    return;
  }
  g_autofree char* uri = gst_filename_to_uri(path.c_str(), nullptr);
  open_uri(uri);
}

void MediaSource::open_uri(const std::string& uri) {
  GstElement* decoder = gst_element_factory_make("uridecodebin", nullptr);
  if (!decoder) fail("GStreamer's base plugins are missing; install gstreamer1.0-plugins-base");
  add(Element(GST_ELEMENT(gst_object_ref_sink(decoder))));
  set_properties(decoder, {{"uri", uri}});

  const auto made_element =
      +[](GstBin*, GstBin*, GstElement* element, MediaSource* self) { self->note_element(element); };
  const auto found_type = +[](GstElement*, GstPad*, GstCaps* caps, MediaSource* self) -> gboolean {
    return self->note_type(caps);
  };
  const auto found_stream = +[](GstElement*, GstPad* pad, MediaSource* self) { self->hold(pad); };
  const auto found_all = +[](GstElement*, MediaSource* self) {
    const std::lock_guard lock(self->mutex_);
    self->complete_ |= !self->is_for_photo_file();
  };
  g_signal_connect(decoder, "deep-element-added", G_CALLBACK(made_element), this);
  g_signal_connect(decoder, "autoplug-continue", G_CALLBACK(found_type), this);
  g_signal_connect(decoder, "pad-added", G_CALLBACK(found_stream), this);
  g_signal_connect(decoder, "no-more-pads", G_CALLBACK(found_all), this);
}

/// The first type is the whole file's. Those after it may be pictures inside a video.
bool MediaSource::note_type(const GstCaps* caps) {
  const std::lock_guard lock(mutex_);
  if (!type_) type_.reset(gst_caps_copy(caps));
  return !is_for_photo_file();
}

void MediaSource::note_element(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  if (!factory || !gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER)) return;
  // Or it would wait for a second stream until its queue is full.
  if (factory_name(element) == "multipartdemux") set_properties(element, {{"single-stream", "true"}});
  const std::lock_guard lock(mutex_);
  if (!pad_of(element, "sink")) return;
  // Only then does the demuxer get one whole file.
  if (type_ && !demuxer_ && !is_playlist() && !input_.is_known_to_be_live()) {
    damage_watch_.watch_demuxer(element, gst_caps_get_structure(type_.get(), 0));
    if (factory_name(element) == "qtdemux") {
      make_qtdemux_read_everything(element, [this](Time length) {
        const std::lock_guard lock(mutex_);
        length_ = length;
      });
    }
  }
  demuxer_.reset(GST_ELEMENT(gst_object_ref(element)));
}

void MediaSource::hold(GstPad* pad) {
  const gst::Caps caps(gst_pad_query_caps(pad, nullptr));
  const std::string_view type = media_type_of(caps.get());
  const std::lock_guard lock(mutex_);
  if (released_) return;
  if (is_for_photo_file()) return collect_photo_file(pad);
  const gulong probe =
      add_probe(pad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, [](auto*) { return GST_PAD_PROBE_OK; });
  held_.push_back({Pad(GST_PAD(gst_object_ref(pad))), probe});
  if (type == "video/x-raw" && (!streams_.video || is_preview(streams_.video))) {
    if (GstPad* preview = std::exchange(streams_.video, pad)) streams_.unused.push_back(preview);
  } else {
    (type == "audio/x-raw" ? streams_.sound : streams_.unused).push_back(pad);
  }
}

/// An MP4 file may start with a video track that is only a title picture.
bool MediaSource::is_preview(GstPad* video) const {
  constexpr int kTimesShorter = 5;
  for (const GList* item = length_ ? demuxer_->srcpads : nullptr; item; item = item->next) {
    const std::optional<GstSegment> track = segment_of(GST_PAD(item->data));
    if (track && stream_id(GST_PAD(item->data)) == stream_id(video) && GST_CLOCK_TIME_IS_VALID(track->stop))
      return Time(track->stop - track->start) < *length_ / kTimesShorter;
  }
  return false;
}

void MediaSource::collect_photo_file(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, [this, decoder = element()](GstPadProbeInfo* info) {
    const std::lock_guard lock(mutex_);
    if (GST_IS_EVENT(info->data)) {
      complete_ |= GST_EVENT_TYPE(info->data) == GST_EVENT_EOS;
      return GST_PAD_PROBE_OK;
    }
    if (photo_file_.size() > kMaxPhotoBytes) {
      GST_ELEMENT_ERROR(decoder, STREAM, FORMAT, ("%s", photo_too_large().c_str()), (nullptr));
    } else if (GST_IS_BUFFER(info->data)) {
      photo_file_ += MappedBuffer(GST_PAD_PROBE_INFO_BUFFER(info)).bytes();
    }
    return GST_PAD_PROBE_DROP;
  });
}

std::string MediaSource::take_photo_file() {
  const std::lock_guard lock(mutex_);
  return complete_ ? std::exchange(photo_file_, {}) : "";
}

void MediaSource::replace_with(Element frames) {
  gst_element_set_state(pipeline_, GST_STATE_NULL);
  if (element_) gst_bin_remove(GST_BIN(pipeline_), element());
  add(std::move(frames));
  const std::lock_guard lock(mutex_);
  streams_.video = pad_of(element(), "src").get();
}

MediaSource::Streams MediaSource::streams() const {
  const std::lock_guard lock(mutex_);
  return streams_;
}

bool MediaSource::has_all_streams() const {
  const std::lock_guard lock(mutex_);
  return complete_;
}

std::string_view MediaSource::media_type() const {
  const std::lock_guard lock(mutex_);
  return media_type_of(type_.get());
}

bool MediaSource::is_photo() const { return media_type().starts_with("image/") && !is_bare_mjpeg(input_); }

bool MediaSource::is_for_photo_file() const { return is_photo() && is_photo_type(media_type()); }

bool MediaSource::is_multipart() const { return media_type().starts_with("multipart/"); }

bool MediaSource::is_playlist() const {
  return media_type() == "application/x-hls" || media_type() == "application/dash+xml";
}

bool MediaSource::is_endless() const {
  if (input_.path() || is_camera(input_.location) || is_photo() || length()) return false;
  GstElement* source = nullptr;
  g_object_get(element(), "source", &source, nullptr);
  gint64 size = 0;
  return is_playlist() || !gst_element_query_duration(Element(source).get(), GST_FORMAT_BYTES, &size) ||
         size <= 0;
}

std::optional<Time> MediaSource::length() const {
  gint64 length = 0;
  if (gst_pad_query_duration(streams().video, GST_FORMAT_TIME, &length) && length > 0) return Time(length);
  const std::lock_guard lock(mutex_);
  return length_;
}

bool MediaSource::has_given_up() const {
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

void MediaSource::release(bool checks_for_damage) {
  checks_for_damage ? damage_watch_.watch_frames(streams().video) : damage_watch_.stop();
  const std::lock_guard lock(mutex_);
  released_ = true;
  for (const Held& held : held_) gst_pad_remove_probe(held.pad.get(), held.probe);
}

}  // namespace sinew::tools
