#pragma once

#include <string>

namespace sinew::tools {

/// How to reach a server. What is empty is left to the environment (`https_proxy`, `SSL_CERT_FILE`, ...).
struct Route {
  std::string proxy;
  std::string ca_file;
};

struct Download {
  std::string content;
  /// After redirections.
  std::string url;
};

/// Takes http, https and file URLs, and shows a progress bar under `title`. A failure that may pass is tried
/// again. Throws with the reason, which holds no password.
Download download(const std::string& url, const Route& route, const std::string& title);

/// Nothing in a catalog comes near this, so a server that sends more is at fault.
inline constexpr size_t kMaxDownloadBytes = size_t{1} << 30;

}  // namespace sinew::tools
