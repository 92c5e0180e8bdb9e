#include "gst-plugins/memory/frame_use.h"

#include <algorithm>

#include "gst-plugins/base/copying.h"

namespace sinew::gst {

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
  copy_all_but_memory(from, to, [](const GstMetaInfo& info) {
    return info.api != GST_PARENT_BUFFER_META_API_TYPE &&
           !gst_meta_api_type_has_tag(info.api, g_quark_from_static_string("memory"));
  });
}

}  // namespace sinew::gst
