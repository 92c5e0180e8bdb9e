#pragma once

#include <functional>
#include <string>

namespace sinew::tools {

/// How to reach a server. What is empty is left to the environment (`https_proxy`) and the system.
struct Route {
  std::string proxy;
  std::string ca_file;
};

struct Download {
  std::string content;
  /// After redirections.
  std::string url;
};

/// Takes http, https and file URLs, and shows a progress bar under `title`. It tries again after a failure
/// that may pass, and throws an Error with the reason. The command uses libcurl, and Python its own library.
using Downloader =
    std::function<Download(const std::string& url, const Route& route, const std::string& title)>;

/// Nothing in a catalog comes near this, so a server that sends more is at fault.
inline constexpr size_t kMaxDownloadBytes = size_t{1} << 30;

}  // namespace sinew::tools
