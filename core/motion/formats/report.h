#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/motion/formats/history.h"

namespace sinew {

/// One page of HTML with each person's angles over time, the repetitions and the events. It has no script,
/// and loads nothing. Unless `is_whole`, it says that an input was not read to its end.
std::string report_html(std::span<const History> inputs, bool is_whole, bool is_from_camera);

/// Whether Sinew wrote a file that starts like this, and not from a camera.
bool is_repeatable_report(std::string_view start);

}  // namespace sinew
