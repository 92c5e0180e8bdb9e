#pragma once

#include <optional>
#include <string>

#include "core/image/geometry.h"
#include "gst-plugins/base/handles.h"

// What GStreamer does not say with a frame, but other elements in the pipeline show by their properties.

namespace sinew::gst {

/// Whether the element after `src_pad` that scales frames between these sizes adds bars, or stretches them.
/// Empty if there is none, or several that differ.
std::optional<bool> scaler_adds_borders(GstPad* src_pad, Size from, Size to);

/// Whether an element before `sink_pad` has already done what the stream's orientation tag asks for. Before
/// GStreamer 1.24, videoflip passes the tag on all the same.
bool is_turned_upstream(GstPad* sink_pad, Orientation tagged);

/// The `model-file` of the nearest element before `sink_pad` that has one, as GStreamer's inference elements
/// do.
std::string model_file_upstream(GstPad* sink_pad);

/// Empty if the tags say nothing of it.
std::optional<Orientation> orientation_in(GstEvent* tag_event);

}  // namespace sinew::gst
