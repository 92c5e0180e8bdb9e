#pragma once

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <string>
#include <string_view>

#include "tools/pose/probes.h"

namespace sinew::tools {

/// How much of a file `photo_type` needs.
inline constexpr size_t kPhotoTypeBytes = 32;

/// The media type of a file that starts with these bytes, if it is one for PhotoFile. Else empty.
std::string photo_type(std::string_view start);
bool is_photo_type(std::string_view media_type);
/// Teaches GStreamer these types too, as it takes HEIC and AVIF files for videos.
void register_photo_types();

/// A photo or a GIF, decoded by gdk-pixbuf and turned upright. GStreamer's own decoders fail on CMYK, HEIC,
/// AVIF and GIF, and pass over EXIF.
class PhotoFile {
 public:
  /// Throws if the file is damaged or cut short, and names the package if its decoder is missing.
  explicit PhotoFile(std::string_view bytes);

  bool is_animated() const { return frames_ != nullptr; }
  gst::Caps caps() const;
  /// With its time and duration. Null after the last.
  gst::Buffer next_frame();
  void rewind();

 private:
  struct Unref {
    void operator()(void* object) const { g_object_unref(object); }
  };

  std::unique_ptr<GdkPixbuf, Unref> picture_;
  std::unique_ptr<GdkPixbufAnimation, Unref> animation_;
  std::unique_ptr<GdkPixbufAnimationIter, Unref> frames_;
  std::chrono::milliseconds time_{0};
  bool has_ended_ = false;
};

}  // namespace sinew::tools
