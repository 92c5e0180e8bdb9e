#include "tools/fetch/curl.h"

#include <curl/curl.h>
#include <glib.h>

#include <chrono>
#include <memory>
#include <thread>

#include "core/base/error.h"
#include "tools/terminal/progress.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

constexpr long kConnectSeconds = 10;
/// A mirror may have to get a package itself before it sends the first byte.
constexpr long kStallSeconds = 120;
constexpr long kMaxRedirections = 10;
constexpr int kRetries = 3;
/// It doubles with each retry.
constexpr std::chrono::milliseconds kFirstPause{500};

size_t append(const char* data, size_t /*one*/, size_t size, std::string* content) {
  if (content->size() + size > kMaxDownloadBytes) return 0;
  content->append(data, size);
  return size;
}

int show_progress(ProgressBar* bar, curl_off_t total, curl_off_t received, curl_off_t, curl_off_t) {
  const auto bytes = static_cast<double>(received);
  bar->show(total > 0 ? std::optional(bytes / static_cast<double>(total)) : std::nullopt,
            with_decimals(bytes / 1e6, 1) + " MB");
  return 0;
}

void follow(CURL* curl, const Route& route) {
  if (const std::string& ca_file = route.ca_file; !ca_file.empty()) {
    const bool is_folder = g_file_test(ca_file.c_str(), G_FILE_TEST_IS_DIR);
    curl_easy_setopt(curl, is_folder ? CURLOPT_CAPATH : CURLOPT_CAINFO, ca_file.c_str());
  }
  if (!route.proxy.empty()) curl_easy_setopt(curl, CURLOPT_PROXY, route.proxy.c_str());
}

void restrict_protocols(CURL* curl) {
#if CURL_AT_LEAST_VERSION(7, 85, 0)
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,file");
#else
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS | CURLPROTO_FILE});
#endif
}

/// Whether the server was reached, but was busy or broke off. For one that is out of reach, the next source
/// is a better hope than waiting.
bool may_pass(CURL* curl, CURLcode status) {
  long response = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response);
  switch (status) {
    case CURLE_HTTP_RETURNED_ERROR:
      return response == 408 || response == 429 || response >= 500;
    case CURLE_OPERATION_TIMEDOUT:
      return response != 0;
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return true;
    default:
      return false;
  }
}

}  // namespace

Download download_with_curl(const std::string& url, const Route& route, const std::string& title) {
  Download result;
  ProgressBar bar(title);
  char reason[CURL_ERROR_SIZE] = "";
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  if (!curl) fail("libcurl does not start");

  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "sinew/" SINEW_VERSION);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMaxRedirections);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &result.content);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, show_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &bar);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  restrict_protocols(curl);
  follow(curl, route);

  CURLcode status = curl_easy_perform(curl);
  for (int retry = 0; retry < kRetries && may_pass(curl, status); ++retry) {
    std::this_thread::sleep_for(kFirstPause * (1 << retry));
    result.content.clear();
    status = curl_easy_perform(curl);
  }
  if (status == CURLE_WRITE_ERROR) fail("the server sends more than ", kMaxDownloadBytes >> 20, " MiB");
  if (status != CURLE_OK) {
    // libcurl quotes a proxy that it cannot parse, and that may have been given without a scheme.
    const bool is_safe = *reason && status != CURLE_COULDNT_RESOLVE_PROXY;
    fail(is_safe ? reason : curl_easy_strerror(status));
  }
  const char* reached = nullptr;
  curl_easy_getinfo(curl, CURLINFO_EFFECTIVE_URL, &reached);
  result.url = reached ? reached : url;
  return result;
}

}  // namespace sinew::tools
