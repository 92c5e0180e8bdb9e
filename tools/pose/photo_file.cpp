#include "tools/pose/photo_file.h"

#include <gio/gio.h>
#include <gst/tag/tag.h>
#include <gst/video/video.h>

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "tools/pose/photo_chunks.h"

// gdk-pixbuf steps through an animation by GTimeVal, which GLib has deprecated.
G_GNUC_BEGIN_IGNORE_DEPRECATIONS

namespace sinew::tools {
namespace {

/// The media types, and Debian's packages with their decoders.
constexpr const char* kBasicPackage = "libgdk-pixbuf-2.0-0";
const std::map<std::string_view, const char*> kDecoders{
    {"image/jpeg", kBasicPackage},        {"image/png", kBasicPackage},
    {"image/gif", kBasicPackage},         {"image/bmp", kBasicPackage},
    {"image/tiff", kBasicPackage},        {"image/x-tga", kBasicPackage},
    {"image/webp", "webp-pixbuf-loader"}, {"image/heif", "heif-gdk-pixbuf"},
    {"image/avif", "libavif-gdk-pixbuf"}};

/// EXIF's orientations from 1 to 8, as GStreamer names them.
constexpr std::string_view kOrientations[] = {"rotate-0",        "flip-rotate-0",   "rotate-180",
                                              "flip-rotate-180", "flip-rotate-270", "rotate-90",
                                              "flip-rotate-90",  "rotate-270"};

/// Notes it on the picture, as gdk-pixbuf itself does only for JPEG and TIFF.
void note_orientation(GdkPixbuf* picture, std::string_view exif) {
  if (exif.empty()) return;
  const gst::Buffer buffer(gst_buffer_new_memdup(exif.data(), exif.size()));
  g_autoptr(GstTagList) tags = gst_tag_list_from_exif_buffer_with_tiff_header(buffer.get());
  const char* name = nullptr;
  if (!tags || !gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &name)) return;
  const auto number = std::ranges::find(kOrientations, name) - kOrientations + 1;
  gdk_pixbuf_set_option(picture, "orientation", std::to_string(number).c_str());
}

/// A loader gives up when it is asked for a size of zero, before it takes the memory.
void refuse_huge_picture(GdkPixbufLoader* loader, int width, int height, bool* is_huge) {
  *is_huge = std::max(width, height) > kMaxFrameSide;
  if (*is_huge) gdk_pixbuf_loader_set_size(loader, 0, 0);
}

GdkPixbufAnimation* decode(const std::string& type, std::string_view bytes) {
  g_autoptr(GdkPixbufLoader) loader = gdk_pixbuf_loader_new_with_mime_type(type.c_str(), nullptr);
  if (!loader) fail("no decoder for ", type, " is installed; install the package ", kDecoders.at(type));
  bool is_huge = false;
  g_signal_connect(loader, "size-prepared", G_CALLBACK(refuse_huge_picture), &is_huge);
  g_autoptr(GError) error = nullptr;
  const bool is_read =
      gdk_pixbuf_loader_write(loader, reinterpret_cast<const guchar*>(bytes.data()), bytes.size(), &error) &&
      gdk_pixbuf_loader_close(loader, &error) && gdk_pixbuf_loader_get_pixbuf(loader);
  if (is_huge) fail(ErrorKind::Frame, "a side of it is over the limit of ", kMaxFrameSide, " pixels");
  if (!is_read)
    fail(ErrorKind::Unreadable, "it cannot be decoded: ", error ? error->message : "it is damaged");
  return GDK_PIXBUF_ANIMATION(g_object_ref(gdk_pixbuf_loader_get_animation(loader)));
}

GstVideoInfo video_info(GdkPixbuf* picture) {
  GstVideoInfo info;
  gst_video_info_set_format(&info,
                            gdk_pixbuf_get_has_alpha(picture) ? GST_VIDEO_FORMAT_RGBA : GST_VIDEO_FORMAT_RGB,
                            gdk_pixbuf_get_width(picture), gdk_pixbuf_get_height(picture));
  return info;
}

gst::Buffer to_frame(GdkPixbuf* picture) {
  const GstVideoInfo info = video_info(picture);
  gst::Buffer frame(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  const guint8* pixels = gdk_pixbuf_read_pixels(picture);
  const size_t row_size = size_t{1} * info.width * gdk_pixbuf_get_n_channels(picture);
  for (size_t row = 0; row < static_cast<size_t>(info.height); ++row)
    gst_buffer_fill(frame.get(), row * info.stride[0], pixels + row * gdk_pixbuf_get_rowstride(picture),
                    row_size);
  return frame;
}

GTimeVal to_time_value(std::chrono::milliseconds time) {
  return {static_cast<glong>(time.count() / 1000), static_cast<glong>(time.count() % 1000 * 1000)};
}

}  // namespace

std::string photo_type(std::string_view start) {
  g_autofree char* type = g_content_type_guess(nullptr, reinterpret_cast<const guchar*>(start.data()),
                                               std::min(start.size(), kPhotoTypeBytes), nullptr);
  if (g_content_type_is_a(type, "image/png")) return "image/png";
  return is_photo_type(type) ? type : "";
}

bool is_photo_type(std::string_view media_type) { return kDecoders.contains(media_type); }

void register_photo_types() {
  const auto find_type = [](GstTypeFind* find, gpointer) {
    const auto* start = reinterpret_cast<const char*>(gst_type_find_peek(find, 0, kPhotoTypeBytes));
    const std::string type = start ? photo_type({start, kPhotoTypeBytes}) : "";
    if (type.empty()) return;
    gst_type_find_suggest(find, GST_TYPE_FIND_MAXIMUM,
                          gst::Caps(gst_caps_new_empty_simple(type.c_str())).get());
  };
  gst_type_find_register(nullptr, "sinew-photo", 2 * GST_RANK_PRIMARY, find_type, nullptr, nullptr, nullptr,
                         nullptr);
}

PhotoFile::PhotoFile(std::string_view bytes) {
  const std::string type = photo_type(bytes);
  if (type.empty()) fail(ErrorKind::Unreadable, "it is no photo of a known type");
  const PhotoChunks chunks = read_photo_chunks(type, bytes);
  if (chunks.is_cut_short) fail(ErrorKind::Unreadable, "it is cut short after ", bytes.size(), " bytes");
  if (chunks.is_animated_webp)
    fail(ErrorKind::Unreadable, "an animated WebP cannot be read; make it a video or a GIF");
  animation_.reset(decode(type, bytes));
  GdkPixbuf* first = gdk_pixbuf_animation_get_static_image(animation_.get());
  note_orientation(first, chunks.exif);
  picture_.reset(gdk_pixbuf_apply_embedded_orientation(first));
  if (!picture_) fail("there is not enough memory to turn it upright");
  if (type != "image/gif" || gdk_pixbuf_animation_is_static_image(animation_.get())) animation_.reset();
  rewind();
}

void PhotoFile::rewind() {
  time_ = {};
  has_ended_ = false;
  const GTimeVal start = to_time_value(time_);
  if (animation_) frames_.reset(gdk_pixbuf_animation_get_iter(animation_.get(), &start));
}

gst::Caps PhotoFile::caps() const {
  GstVideoInfo info = video_info(picture_.get());
  return gst::Caps(gst_video_info_to_caps(&info));
}

gst::Buffer PhotoFile::next_frame() {
  if (has_ended_) return nullptr;
  gst::Buffer frame =
      to_frame(frames_ ? gdk_pixbuf_animation_iter_get_pixbuf(frames_.get()) : picture_.get());
  GST_BUFFER_PTS(frame.get()) = Time(time_).count();
  // The last frame counts as the one that is being loaded. After it, the animation would start again.
  has_ended_ = !frames_ || gdk_pixbuf_animation_iter_on_currently_loading_frame(frames_.get());
  const std::chrono::milliseconds delay(frames_ ? gdk_pixbuf_animation_iter_get_delay_time(frames_.get())
                                                : 0);
  if (delay.count() > 0) GST_BUFFER_DURATION(frame.get()) = Time(delay).count();
  has_ended_ |= delay.count() <= 0;
  if (has_ended_) return frame;
  const GTimeVal next = to_time_value(time_ += delay);
  gdk_pixbuf_animation_iter_advance(frames_.get(), &next);
  return frame;
}

}  // namespace sinew::tools

G_GNUC_END_IGNORE_DEPRECATIONS
