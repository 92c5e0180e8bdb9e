#pragma once

#include "tools/pose/job.h"

namespace sinew::tools {

/// Opens the input again whenever it is lost, until an interruption. Throws for any failure but the input's.
void run_reconnecting(Batch& batch, const std::string& input);

}  // namespace sinew::tools
