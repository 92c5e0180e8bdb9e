#pragma once

#include <optional>

#include "core/describe/description.h"

// An SSD's anchors are in the operator that an export cuts off, so the export has them in its metadata.

namespace sinew {

/// Does nothing if there are none.
void store_anchors(const Anchors& anchors, Graph& model);
/// Empty if the model has none. Throws if they are damaged.
std::optional<Anchors> stored_anchors(const Graph& model);

}  // namespace sinew
