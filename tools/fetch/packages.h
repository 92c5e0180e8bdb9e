#pragma once

#include <string>

#include "core/describe/catalog.h"

namespace sinew::tools {

/// The package's archive, from the registry that this machine's pip or npm would use. Not yet verified.
std::string download_package(const Package& package);

/// One file out of a zip or a gzipped tar archive.
std::string unpack_member(const std::string& archive, const std::string& member);

}  // namespace sinew::tools
