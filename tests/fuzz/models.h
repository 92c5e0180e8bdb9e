#pragma once

#include <string_view>

#include "core/model/reading/file_bytes.h"
#include "core/ops/graph.h"

// What the targets that read files share.

namespace sinew::fuzz {

/// In memory with no slack around it, so that a sanitizer sees the first byte that is read past its end.
FileBytes exact_copy(std::string_view input);

/// Checks what a reader promises of its graph, loads its small weights, and plans it if its inputs are small.
void exercise(const Graph& model);

}  // namespace sinew::fuzz
