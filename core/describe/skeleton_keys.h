#pragma once

#include <memory>

#include "core/describe/ini.h"
#include "core/describe/skeleton.h"

namespace sinew {

/// What the `skeleton`, `joints` and `bones` keys of a `.modelinfo` file make of the family's own skeleton.
std::shared_ptr<const Skeleton> read_skeleton(const IniSection& section, Skeleton skeleton);

}  // namespace sinew
