#pragma once

#include <optional>
#include <string>

#include "gst-plugins/base/handles.h"
#include "tools/pose/options.h"

// Small conveniences for putting GStreamer pipelines together.

namespace sinew::tools {

using Element = gst::Object<GstElement>;
using Pad = gst::Object<GstPad>;

/// Also loads the plugin that belongs to this program, from the build tree or as installed.
void start_gstreamer();
/// Keeps the passwords and tokens of these inputs out of what GST_DEBUG prints.
void clean_debug_log(const std::vector<Input>& inputs);

/// Whether the element that a gst-launch description starts with is installed.
bool is_installed(const std::string& description);
/// A bin from a gst-launch description, whose unlinked pads are its `sink` and `src`.
Element make_bin(const std::string& description);
Element make_pipeline();
Element child(GstElement* bin, const char* name);
Pad pad_of(GstElement* element, const char* name);

/// Throws for a value that the property does not take, naming the option of the same name.
void set_properties(GstElement* element, const Properties& properties);
/// Opens the element's device or display, by taking it to READY. Returns the reason if that fails.
std::optional<std::string> try_to_open(GstElement* element);
/// What an error or a warning says.
std::string text_of(GstMessage* message);

/// The name under which GStreamer makes such an element. Empty for a plain bin.
std::string_view factory_name(GstElement* element);
/// Waits a moment for the pipeline's next message. Null if none comes.
gst::Message next_message(GstElement* pipeline);

}  // namespace sinew::tools
