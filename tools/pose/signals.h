#pragma once

namespace sinew::tools {

/// From now on Ctrl-C, SIGTERM and a hang-up ask the jobs to finish their files. Should those be stuck, the
/// program ends after a minute, or at another such signal that comes some seconds after the first.
void catch_interruptions();

/// Any thread may ask.
bool is_interrupted();

}  // namespace sinew::tools
