#pragma once

#include "tools/pose/options.h"

namespace sinew::tools {

/// Reads files one after another, and cameras side by side. True if all of it succeeded.
bool run_batch(const PoseOptions& options);

}  // namespace sinew::tools
