#pragma once

#include <string_view>

// What gdk-pixbuf does not tell about a photo's file.

namespace sinew::tools {

struct PhotoChunks {
  /// The file ends before the picture does. A decoder would fill in the rest.
  bool is_cut_short = false;
  bool is_animated_webp = false;
  /// From the TIFF header on. Empty for JPEG and TIFF, and where the decoder turns the picture itself.
  std::string_view exif;
};

PhotoChunks read_photo_chunks(std::string_view media_type, std::string_view bytes);

}  // namespace sinew::tools
