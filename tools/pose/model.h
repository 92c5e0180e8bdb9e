#pragma once

#include <memory>

#include "core/describe/skeleton.h"
#include "tools/pose/options.h"

namespace sinew::tools {

/// Settles `options.detector["model"]`, and says which model it took if the user named none. Gives the
/// joints of its poses. Throws if the model is missing, or cannot give what the options ask for.
std::shared_ptr<const Skeleton> choose_model(PoseOptions& options);

}  // namespace sinew::tools
