#pragma once

#include "backends/gpu/context.h"

namespace sinew::gpu {

/// Searches for the tactics of the plan's convolutions, the heaviest first, and adds them to the context's
/// table. A search on a budget leaves alone what any earlier search has covered.
void tune(Context& context, const Plan& plan, const TuneOptions& options);

}  // namespace sinew::gpu
