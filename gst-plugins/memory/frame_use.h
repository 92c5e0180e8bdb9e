#pragma once

#include <gst/video/video.h>

namespace sinew::gst {

/// Tells upstream, in its allocation query, that this many more of its frames will be held. False if the
/// query has no pool and its caps give no frame size.
bool reserve_frames(GstQuery* allocation, guint count);

/// False for a decoder's reference frames and behind a tee, where others still look at the pixels.
bool can_draw_in_place(GstBuffer* frame);

/// Copies the timestamps, the flags, and the metas that do not depend on where the pixels lie.
void copy_frame_details(GstBuffer* from, GstBuffer* to);

}  // namespace sinew::gst
