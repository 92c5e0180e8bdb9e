#pragma once

#include "backends/gpu/tactic.h"

// The kernels that each vendor's GPUs start on. `bench/run kernels` shows what their compilers make of them.

namespace sinew::gpu {

/// Whether a convolution's shape is compiled in. Then nearly every layer has a program of its own, and a
/// software driver would spend longer compiling than it could save.
inline bool fixes_shapes(const Traits& traits) { return traits.vendor != Vendor::Software; }

Tactic default_tactic(const Target& target, const Problem& problem);
/// A convolution in so few registers, and so small a work-group, that any device has room for it.
Tactic plainest_tactic(const Tiling& tiling);

}  // namespace sinew::gpu
