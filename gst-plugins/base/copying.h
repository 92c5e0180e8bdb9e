#pragma once

#include <gst/gst.h>

namespace sinew::gst {

/// Copies the timestamps, the flags, and the metas whose GstMetaInfo `is_wanted`. GStreamer's own copy would
/// leave out every meta about memory, unless it copied the memory too.
template <typename Predicate>
void copy_all_but_memory(GstBuffer* from, GstBuffer* to, Predicate is_wanted) {
  gst_buffer_copy_into(
      to, from, static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0, -1);
  GstMetaTransformCopy whole{.region = false, .offset = 0, .size = static_cast<gsize>(-1)};
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(from, &cursor)) {
    if (meta->info->transform_func && is_wanted(*meta->info))
      meta->info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
  }
}

}  // namespace sinew::gst
