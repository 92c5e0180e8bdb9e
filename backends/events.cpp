#include "backends/events.h"

#include <glib.h>

#include <algorithm>

#include "backends/modules.h"
#include "core/base/error.h"

namespace sinew {

std::unique_ptr<EventTarget> open_event_target(const std::string& target, const EventTargetOptions& options) {
  if (!is_meant_as_url(target)) return open_event_file(target, options);
  if (target.find("://") == std::string::npos)
    fail(ErrorKind::Settings, "the events' target is a mistyped URL; give it as mqtt://HOST:PORT/TOPIC");
  const char* peeked = g_uri_peek_scheme(target.c_str());
  const std::string scheme = peeked ? peeked : "";
  if (scheme == "mqtt" || scheme == "mqtts") {
    const auto entry =
        reinterpret_cast<decltype(&sinew_open_mqtt)>(load_module("mqtt", "", "sinew_open_mqtt"));
    return std::unique_ptr<EventTarget>(entry(target, options));
  }
  fail(ErrorKind::Settings, "events go to a path, -, mqtt:// or mqtts://, not to ",
       public_event_target(target));
}

bool is_meant_as_url(const std::string& target) {
  // The last form is USER:PASSWORD@HOST.
  return g_regex_match_simple("://|^mqtts?(:|//)|^[^/:]+:[^/]*@", target.c_str(),
                              GRegexCompileFlags(G_REGEX_CASELESS | G_REGEX_RAW), {});
}

std::string public_event_target(const std::string& target) {
  const size_t scheme_end = target.find("://");
  if (!is_meant_as_url(target)) return target;
  const size_t start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const size_t at = target.rfind('@');
  const size_t host = at != std::string::npos && at >= start ? at + 1 : start;
  // The options go too, since someone may have tried a password among them.
  const size_t end = std::min(target.find('?', start), target.size());
  return target.substr(0, start) + (host < end ? target.substr(host, end - host) : "...");
}

}  // namespace sinew
