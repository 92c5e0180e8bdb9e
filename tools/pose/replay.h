#pragma once

#include "tools/pose/job.h"

namespace sinew::tools {

/// What a Job does for a video, for an input whose poses were saved. It throws as Job::run does.
void replay(Batch& batch, Task& task);

}  // namespace sinew::tools
