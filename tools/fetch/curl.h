#pragma once

#include <string>

#include "tools/fetch/download.h"

namespace sinew::tools {

/// A Downloader.
Download download_with_curl(const std::string& url, const Route& route, const std::string& title);

}  // namespace sinew::tools
