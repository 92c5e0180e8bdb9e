#pragma once

#include <functional>

#include "tools/pose/probes.h"

namespace sinew::tools {

/// Makes a `qtdemux` give every frame and every track of its file. It then no longer knows the movie's
/// length, which goes to `found_length` on the streaming thread. Call it before any data flows.
void make_qtdemux_read_everything(GstElement* demuxer, std::function<void(Time)> found_length);

}  // namespace sinew::tools
