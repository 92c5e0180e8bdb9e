#pragma once

#include <string>
#include <vector>

#include "tools/fetch/download.h"

// Where only a mirror is in reach, pip and npm have been told about it. These read what they were told.

namespace sinew::tools {

struct RegistrySettings {
  /// In the order in which to try them, each ending in a slash.
  std::vector<std::string> urls;
  Route route;
};

/// From pip.conf files and PIP_ variables: index-url, extra-index-url, proxy and cert.
RegistrySettings pip_settings();
/// From npmrc files and npm_config_ variables: registry (the package's scope's, if any), proxy and cafile.
RegistrySettings npm_settings(const std::string& package);

}  // namespace sinew::tools
