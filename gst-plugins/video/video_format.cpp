#include "gst-plugins/video/video_format.h"

#include <algorithm>

#include "core/base/limits.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {
namespace {

void check_sides(int64_t width, int64_t height) {
  if (std::max(width, height) > kMaxFrameSide)
    fail(ErrorKind::Frame, "frames of ", width, "x", height, " are over the limit of ", kMaxFrameSide,
         " pixels a side");
}

PixelFormat pixel_format_of(const GstVideoFormatInfo& format) {
  PixelFormat pixels;
  if (GST_VIDEO_FORMAT_INFO_IS_YUV(&format)) pixels.model = ColorModel::Yuv;
  if (GST_VIDEO_FORMAT_INFO_IS_GRAY(&format)) pixels.model = ColorModel::Gray;
  for (guint i = 0; i < std::min(format.n_components, 3u); ++i) {
    pixels.components[i] = {.plane = static_cast<int>(format.plane[i]),
                            .offset = static_cast<int>(format.poffset[i]),
                            .step = format.pixel_stride[i],
                            .shift_x = static_cast<int>(format.w_sub[i]),
                            .shift_y = static_cast<int>(format.h_sub[i])};
  }
  // GStreamer 1.22 gives this offset in samples, and all others in bytes.
  if (format.format == GST_VIDEO_FORMAT_P010_10LE) pixels.components[2].offset = 2;
  pixels.bits = static_cast<int>(format.depth[0]);
  pixels.bit_shift = static_cast<int>(format.shift[0]);
  if (GST_VIDEO_FORMAT_INFO_HAS_ALPHA(&format))
    pixels.alpha_offset = static_cast<int>(format.poffset[GST_VIDEO_COMP_A]);
  return pixels;
}

ColorMatrix matrix_of(GstVideoColorMatrix matrix) {
  switch (matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT709:
      return ColorMatrix::Bt709;
    case GST_VIDEO_COLOR_MATRIX_BT2020:
      return ColorMatrix::Bt2020;
    case GST_VIDEO_COLOR_MATRIX_SMPTE240M:
      return ColorMatrix::Smpte240m;
    case GST_VIDEO_COLOR_MATRIX_FCC:
      return ColorMatrix::Fcc;
    default:
      return ColorMatrix::Bt601;
  }
}

Colorimetry colorimetry_of(const GstVideoInfo& info) {
  const GstVideoColorimetry& given = info.colorimetry;
  Colorimetry colorimetry{.matrix = matrix_of(given.matrix)};
  colorimetry.full_range = given.range == GST_VIDEO_COLOR_RANGE_UNKNOWN
                               ? !GST_VIDEO_INFO_IS_YUV(&info)
                               : given.range == GST_VIDEO_COLOR_RANGE_0_255;
  if (given.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67) colorimetry.transfer = Transfer::Hlg;
  if (given.transfer == GST_VIDEO_TRANSFER_SMPTE2084) colorimetry.transfer = Transfer::Pq;
  colorimetry.chroma_cosited_x = info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED;
  colorimetry.chroma_cosited_y = info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED;
  return colorimetry;
}

BayerPattern bayer_pattern_of(const char* name) {
  constexpr std::array kNames{"bggr", "gbrg", "grbg", "rggb"};
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (g_strcmp0(name, kNames[i]) == 0) return static_cast<BayerPattern>(i);
  }
  fail(ErrorKind::Frame, "Bayer frames must be 8-bit ", join(kNames));
}

/// DRM's names beside GStreamer's. A name with no modifier after it is linear.
constexpr std::array<std::array<const char*, 2>, 15> kDrmFormats{{{"NV12", "NV12"},
                                                                  {"NV21", "NV21"},
                                                                  {"NV16", "NV16"},
                                                                  {"YU12", "I420"},
                                                                  {"YV12", "YV12"},
                                                                  {"YUYV", "YUY2"},
                                                                  {"UYVY", "UYVY"},
                                                                  {"YVYU", "YVYU"},
                                                                  {"P010", "P010_10LE"},
                                                                  {"AB24", "RGBA"},
                                                                  {"AR24", "BGRA"},
                                                                  {"XB24", "RGBx"},
                                                                  {"XR24", "BGRx"},
                                                                  {"BG24", "RGB"},
                                                                  {"RG24", "BGR"}}};

void name_drm_format(GstStructure* caps) {
  if (g_strcmp0(gst_structure_get_string(caps, "format"), "DMA_DRM") != 0) return;
  for (const auto& [drm, name] : kDrmFormats) {
    if (g_strcmp0(gst_structure_get_string(caps, "drm-format"), drm) == 0)
      gst_structure_set(caps, "format", G_TYPE_STRING, name, nullptr);
  }
}

}  // namespace

std::string linear_drm_formats() {
  std::vector<const char*> names;
  for (const auto& [drm, name] : kDrmFormats) names.push_back(drm);
  return concat("{ ", join(names), " }");
}

VideoFormat VideoFormat::from_caps(const GstCaps* caps) {
  const GstStructure* given = gst_caps_get_structure(caps, 0);
  const bool is_bayer = gst_structure_has_name(given, "video/x-bayer");
  const Caps raw(gst_caps_copy(caps));
  name_drm_format(gst_caps_get_structure(raw.get(), 0));
  if (is_bayer) {
    GstStructure* grey = gst_caps_get_structure(raw.get(), 0);
    gst_structure_set_name(grey, "video/x-raw");
    gst_structure_set(grey, "format", G_TYPE_STRING, "GRAY8", nullptr);
    gst_structure_remove_field(grey, "colorimetry");
  }

  Size size;
  gst_structure_get(given, "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT, &size.height, nullptr);
  check_sides(size.width, size.height);
  VideoFormat format{};
  if (!gst_video_info_from_caps(&format.info, raw.get())) {
    g_autofree char* text = gst_caps_to_string(caps);
    fail(ErrorKind::Frame, "these caps do not describe video frames: ", text);
  }
  format.pixels = pixel_format_of(*format.info.finfo);
  format.colorimetry = colorimetry_of(format.info);
  if (is_bayer) {
    format.pixels.model = ColorModel::Bayer;
    format.pixels.bayer = bayer_pattern_of(gst_structure_get_string(given, "format"));
    format.colorimetry.full_range = true;
  }
  return format;
}

Size VideoFormat::stored_size(GstBuffer* buffer) const {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (!meta || !gst_buffer_get_video_crop_meta(buffer)) return {info.width, info.height};
  check_sides(meta->width, meta->height);
  if (meta->width == 0 || meta->height == 0)
    fail(ErrorKind::Frame, "a frame's video meta says that it has no pixels");
  return {static_cast<int>(meta->width), static_cast<int>(meta->height)};
}

FrameGeometry VideoFormat::geometry_of(GstBuffer* buffer) const {
  const Size size = stored_size(buffer);
  FrameGeometry geometry = FrameGeometry::whole(size);
  if (info.par_n > 0 && info.par_d > 0)
    geometry.pixel_aspect = static_cast<float>(info.par_n) / static_cast<float>(info.par_d);

  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (!crop || crop->width == 0 || crop->height == 0) return geometry;
  if (int64_t{crop->x} + crop->width > size.width || int64_t{crop->y} + crop->height > size.height) {
    fail(ErrorKind::Frame, "a frame's crop of ", crop->width, "x", crop->height, " at (", crop->x, ", ",
         crop->y, ") reaches outside its ", size.width, "x", size.height, " pixels");
  }
  geometry.visible = {static_cast<float>(crop->x), static_cast<float>(crop->y),
                      static_cast<float>(crop->width), static_cast<float>(crop->height)};
  return geometry;
}

std::optional<Time> VideoFormat::frame_duration() const {
  if (info.fps_n <= 0 || info.fps_d <= 0) return std::nullopt;
  return Time(gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n));
}

GstCaps* caps_in(GstEvent* event) {
  GstCaps* caps = nullptr;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) gst_event_parse_caps(event, &caps);
  return caps;
}

}  // namespace sinew::gst
