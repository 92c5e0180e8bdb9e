#include "gst-plugins/video/mapped_frame.h"

#include <cstring>

namespace sinew::gst {
namespace {

Size extent_of_plane(const GstVideoFormatInfo* format, int plane, Size size) {
  Size extent;
  for (guint i = 0; i < format->n_components; ++i) {
    if (static_cast<int>(format->plane[i]) != plane) continue;
    const int samples = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, i, size.width);
    extent.width = std::max(extent.width, samples * format->pixel_stride[i]);
    extent.height = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, i, size.height);
  }
  return extent;
}

}  // namespace

FrameLayout layout_of(GstBuffer* buffer, const VideoFormat& format) {
  const GstVideoInfo& info = format.info;
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  FrameLayout layout{.size = format.stored_size(buffer), .planes = static_cast<int>(info.finfo->n_planes)};
  const auto frame = [&] {
    return concat("a ", layout.size.width, "x", layout.size.height, " ", info.finfo->name, " frame");
  };

  for (int plane = 0; plane < layout.planes; ++plane) {
    layout.offsets[plane] = meta ? meta->offset[plane] : info.offset[plane];
    layout.strides[plane] = meta ? meta->stride[plane] : info.stride[plane];
    layout.extents[plane] = extent_of_plane(info.finfo, plane, layout.size);
    if (layout.strides[plane] < layout.extents[plane].width) {
      fail(ErrorKind::Frame, "rows of ", layout.strides[plane], " bytes are too short for ", frame());
    }
    const size_t size = gst_buffer_get_size(buffer);
    const size_t needed = layout.offsets[plane] + layout.bytes_of(plane);
    if (layout.offsets[plane] > size || needed > size) {
      fail(ErrorKind::Frame, "a buffer of ", size, " bytes is too short for ", frame(),
           ", which needs at least ", needed, "; check the caps against what the source sends");
    }
  }
  return layout;
}

MappedFrame::MappedFrame(GstBuffer* buffer, const VideoFormat& format, GstMapFlags access)
    : layout_(layout_of(buffer, format)), image_{format.pixels, format.colorimetry, layout_.size} {
  // Mapping a whole buffer that has a memory for each plane would merge them by copying.
  for (int plane = 0; plane < layout_.planes; ++plane) {
    guint first = 0;
    guint count = 0;
    gsize skip = 0;
    Mapping& mapping = mappings_[plane];
    if (!gst_buffer_find_memory(buffer, layout_.offsets[plane], layout_.bytes_of(plane), &first, &count,
                                &skip) ||
        !gst_buffer_map_range(buffer, first, static_cast<gint>(count), &mapping.info, access)) {
      fail(ErrorKind::Frame, "cannot map a frame's memory");
    }
    mapping.buffer = buffer;
    image_.planes[plane] = {mapping.info.data + skip, layout_.strides[plane]};
  }
}

MappedFrame::Mapping::~Mapping() {
  if (buffer) gst_buffer_unmap(buffer, &info);
}

void MappedFrame::copy_to(const MappedFrame& other) const {
  for (int plane = 0; plane < layout_.planes; ++plane) {
    const Plane& from = image_.planes[plane];
    const Plane& to = other.image_.planes[plane];
    for (ptrdiff_t row = 0; row < layout_.extents[plane].height; ++row) {
      std::memcpy(to.data + row * to.stride, from.data + row * from.stride, layout_.extents[plane].width);
    }
  }
}

}  // namespace sinew::gst
