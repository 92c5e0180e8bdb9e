#pragma once

#include <string>

#include "tools/pose/analysis.h"

// Where frames with skeletons on them end up. Each bin has a `sink` pad for frames of any raw format.

namespace sinew::tools {

/// Throws unless files with this extension can be written.
void check_file_type(const std::string& extension);
/// What to write for an input with this extension, when the user has not said.
std::string default_file_type(const std::string& input_extension, bool is_photo);

/// Encodes with the best encoder that is installed. Live footage is written so that it plays wherever it is
/// cut off. Every frame is fitted to the size of the first.
Element make_file_sink(const std::string& extension, const std::string& path, Footage footage,
                       const Input& input);
/// False if the muxer has refused what the encoder gave, which no element reports at the end of a stream.
bool has_pictures(GstElement* file_sink);
/// A further pad of a file sink, for one stream of sound. Null if nothing installed can encode it.
GstPad* add_sound_track(GstElement* file_sink, const std::string& extension);

/// From now on, leaves out the sound that comes after the time that `end` gives.
void cut_sound(GstElement* file_sink, const std::function<Time()>& end);

Element make_window(Footage footage);
/// A photo's stream to its window has no end until this is called.
void stop_showing_photo(GstElement* window);

}  // namespace sinew::tools
