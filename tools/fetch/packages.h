#pragma once

#include <string>

#include "core/describe/catalog.h"
#include "tools/fetch/download.h"

namespace sinew::tools {

/// The package's archive, from the registry that this machine's pip or npm would use. Not yet verified.
std::string download_package(const Package& package, const Downloader& download);

}  // namespace sinew::tools
