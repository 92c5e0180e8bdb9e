#pragma once

#include <functional>

#include "gst-plugins/base/handles.h"

namespace sinew::gst {

/// A tag event without the tags whose names are `unwanted`. Any other event comes back as it is.
inline Event without_tags(Event event, const std::function<bool(const char*)>& unwanted) {
  if (event->type != GST_EVENT_TAG) return event;
  GstTagList* given = nullptr;
  gst_event_parse_tag(event.get(), &given);
  GstTagList* kept = gst_tag_list_copy(given);
  for (int index = 0; index < gst_tag_list_n_tags(given); ++index) {
    const char* name = gst_tag_list_nth_tag_name(given, index);
    if (unwanted(name)) gst_tag_list_remove_tag(kept, name);
  }
  return Event(gst_event_new_tag(kept));
}

/// Covers, previews, attachments and a container's unknown boxes, all of which a muxer would write out again.
inline bool may_hold_picture(const char* tag) { return gst_tag_get_type(tag) == GST_TYPE_SAMPLE; }

}  // namespace sinew::gst
