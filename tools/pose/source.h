#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "tools/pose/launch.h"

namespace sinew::tools {

/// A camera, a file or a URL, decoded. Its streams are held back until the rest of the pipeline, which
/// depends on what they are, has been built.
class Source {
 public:
  struct Streams {
    GstPad* video = nullptr;
    std::vector<GstPad*> sound;
    std::vector<GstPad*> unused;
  };

  explicit Source(const std::string& input);

  GstElement* element() const { return element_.get(); }
  /// The streams so far.
  Streams streams() const;
  bool has_all_streams() const;
  bool is_photo() const;
  /// The demuxer has stopped without finding a stream. decodebin swallows its error if that comes quickly.
  bool has_given_up() const;
  /// Lets the data flow.
  void release();

 private:
  struct Held {
    Pad pad;
    gulong probe;
  };

  void open_uri(const std::string& uri);
  void hold(GstPad* pad);
  void note_type(const GstCaps* caps);
  void note_element(GstElement* element);

  mutable std::mutex mutex_;
  std::vector<Held> held_;
  Streams streams_;
  bool complete_ = false;
  bool released_ = false;
  std::optional<bool> is_photo_;
  Element demuxer_;
  Element element_;
};

}  // namespace sinew::tools
