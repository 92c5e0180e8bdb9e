#include "gst-plugins/memory/frame_pool.h"

#include "gst-plugins/links/metas.h"

namespace sinew::gst {

Buffer FramePool::take(GstVideoFormat format, Size size) {
  if (!pool_ || format != format_ || size != size_) {
    close();
    GstVideoInfo info;
    if (!gst_video_info_set_format(&info, format, size.width, size.height)) {
      fail(ErrorKind::Frame, "frames of ", size.width, "x", size.height, " are too large");
    }
    const Caps caps(gst_video_info_to_caps(&info));
    pool_.reset(gst_video_buffer_pool_new());
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, caps.get(), info.size, 0, 0);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), true);
    format_ = format;
    size_ = size;
  }
  GstBuffer* frame = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &frame, nullptr) != GST_FLOW_OK) {
    fail(ErrorKind::Frame, "cannot allocate a frame of ", size.width, "x", size.height);
  }
  return Buffer(frame);
}

void FramePool::close() {
  if (pool_) gst_buffer_pool_set_active(pool_.get(), false);
  pool_.reset();
}

bool reserve_frames(GstQuery* allocation, guint count) {
  if (gst_query_get_n_allocation_pools(allocation) == 0) {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(allocation, &caps, nullptr);
    GstVideoInfo info;
    if (!caps || !gst_video_info_from_caps(&info, caps) || info.size == 0) return false;
    gst_query_add_allocation_pool(allocation, nullptr, info.size, 0, 0);
  }
  for (guint i = 0; i < gst_query_get_n_allocation_pools(allocation); ++i) {
    g_autoptr(GstBufferPool) pool = nullptr;
    guint size = 0;
    guint min = 0;
    guint max = 0;
    gst_query_parse_nth_allocation_pool(allocation, i, &pool, &size, &min, &max);
    gst_query_set_nth_allocation_pool(allocation, i, pool, size, min + count,
                                      max ? std::max(max, min + count) : 0);
  }
  return true;
}

bool can_draw_in_place(GstBuffer* frame) {
  if (!gst_buffer_is_writable(frame) || !gst_buffer_is_all_memory_writable(frame)) return false;
  for (guint i = 0; i < gst_buffer_n_memory(frame); ++i) {
    if (GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(frame, i))) return false;
  }
  return true;
}

void copy_frame_details(GstBuffer* from, GstBuffer* to) {
  gst_buffer_copy_into(
      to, from, static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0, -1);
  copy_content_metas(from, to);
}

}  // namespace sinew::gst
