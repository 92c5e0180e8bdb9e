#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/describe/description.h"

namespace sinew {

/// The family that decodes poses from these of a model's tensors: its own, or one that does without those
/// that are missing. Null if there is none.
const Family* family_of_cut(const ModelDescription& model, const std::vector<std::string>& outputs);

/// A `.modelinfo` file that says all that is known of `model`, for a cut of it whose inputs and outputs have
/// kept their names. It names `labels_file` if the model has labels.
std::string write_model_info(const ModelDescription& model, const Graph& cut, const std::string& labels_file);

}  // namespace sinew
