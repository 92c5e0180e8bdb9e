#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "tools/pose/damage_watch.h"
#include "tools/pose/probes.h"

namespace sinew::tools {

/// A camera, a file or a URL, decoded. Its streams are held back until the rest of the pipeline, which
/// depends on what they are, has been built.
class MediaSource {
 public:
  struct Streams {
    GstPad* video = nullptr;
    std::vector<GstPad*> sound;
    std::vector<GstPad*> unused;
  };

  /// Adds its elements to the pipeline.
  MediaSource(const Input& input, GstElement* pipeline);

  /// Null while there is only a photo's file.
  GstElement* element() const { return element_.get(); }
  /// The streams so far.
  Streams streams() const;
  bool has_all_streams() const;
  /// The demuxer has stopped without finding a stream. decodebin swallows its error if that comes quickly.
  bool has_given_up() const;

  /// The bytes of a file for PhotoFile, which comes in place of streams. Empty for any other input.
  std::string take_photo_file();
  /// Makes this element's `src` pad the video stream.
  void replace_with(Element frames);

  /// The whole file is one picture, or a GIF.
  bool is_photo() const;
  /// MJPEG over HTTP, which comes as the camera sees it although GStreamer does not call it live.
  bool is_multipart() const;
  /// A URL that states neither a size nor a length.
  bool is_endless() const;
  std::optional<Time> length() const;

  /// Lets the data flow. Only a video that is read once, to its end, can be checked for damage.
  void release(bool checks_for_damage);
  /// What was missing from the video, once its stream has ended.
  std::optional<std::string> damage() { return damage_watch_.damage(); }

 private:
  struct Held {
    Pad pad;
    gulong probe;
  };

  void add(Element element);
  void open_file(const std::string& path);
  void open_uri(const std::string& uri);
  /// False if the data is not to be decoded.
  bool note_type(const GstCaps* caps);
  void note_element(GstElement* element);
  void hold(GstPad* pad);
  bool is_preview(GstPad* video) const;
  void collect_photo_file(GstPad* pad);
  /// Of the whole file. Empty until it is known.
  std::string_view media_type() const;
  bool is_playlist() const;
  bool is_for_photo_file() const;

  const Input& input_;
  GstElement* pipeline_;
  mutable std::recursive_mutex mutex_;
  std::vector<Held> held_;
  Streams streams_;
  bool complete_ = false;
  bool released_ = false;
  gst::Caps type_;
  std::optional<Time> length_;
  std::string photo_file_;
  DamageWatch damage_watch_;
  Element demuxer_;
  Element element_;
};

}  // namespace sinew::tools
