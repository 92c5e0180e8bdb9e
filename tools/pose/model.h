#pragma once

#include "tools/pose/options.h"

namespace sinew::tools {

/// Settles `options.detector["model"]`, and says which model it took if the user named none. Gives each input
/// its layout. Throws if a model is missing, or cannot give what the options ask for.
void choose_model(PoseOptions& options);

/// Throws if an input's skeleton lacks what a rule or an output needs.
void check_inputs_suit_outputs(const PoseOptions& options);

}  // namespace sinew::tools
