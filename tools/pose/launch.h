#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/pose/pose.h"
#include "gst-plugins/base/handles.h"
#include "tools/pose/options.h"

// Small conveniences for putting GStreamer pipelines together.

namespace sinew::tools {

using Element = gst::Object<GstElement>;
using Pad = gst::Object<GstPad>;

/// Also loads the plugin that belongs to this program, from the build tree or as installed.
void start_gstreamer();

/// Whether the element that a gst-launch description starts with is installed.
bool is_installed(const std::string& description);
/// A bin from a gst-launch description, whose unlinked pads are its `sink` and `src`.
Element make_bin(const std::string& description);
Element child(GstElement* bin, const char* name);
Pad pad_of(GstElement* element, const char* name);

/// Throws for a value that the property does not take, naming the option of the same name.
void set_properties(GstElement* element, const Properties& properties);
/// Opens the element's device or display, by taking it to READY. Returns the reason if that fails.
std::optional<std::string> try_to_open(GstElement* element);
/// What an error or a warning says.
std::string text_of(GstMessage* message);

/// What a player would show as the time of a buffer on this pad. Timestamps can start anywhere.
std::optional<Time> stream_time(GstPad* pad, GstBuffer* buffer);

/// For as long as the pad lives.
gulong add_probe(GstPad* pad, GstPadProbeType type, std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe);
/// Calls `notify` with the caps of each caps event, before the event goes on.
void on_caps(GstPad* pad, std::function<void(const GstStructure*)> notify);

}  // namespace sinew::tools
