#include "backends/events.h"

#include <glib.h>

#include <algorithm>

#include "backends/modules.h"
#include "core/base/error.h"

namespace sinew {

std::unique_ptr<EventTarget> open_event_target(const std::string& target, const EventTargetOptions& options) {
  const char* peeked = g_uri_peek_scheme(target.c_str());
  const std::string scheme = peeked ? peeked : "";
  if (scheme == "mqtt" || scheme == "mqtts") {
    const auto entry =
        reinterpret_cast<decltype(&sinew_open_mqtt)>(load_module("mqtt", "", "sinew_open_mqtt"));
    return std::unique_ptr<EventTarget>(entry(target, options));
  }
  if (target.find("://") != std::string::npos)
    fail(ErrorKind::Settings, "events go to a path, -, mqtt:// or mqtts://, not to ",
         public_event_target(target));
  return open_event_file(target, options);
}

std::string public_event_target(const std::string& target) {
  const size_t scheme_end = target.find("://");
  if (scheme_end == std::string::npos) return target;
  const size_t start = scheme_end + 3;
  const size_t at = target.rfind('@');
  const size_t host = at != std::string::npos && at >= start ? at + 1 : start;
  // The options go too, since someone may have tried a password among them.
  const size_t end = std::min(target.find('?', start), target.size());
  return target.substr(0, start) + (host < end ? target.substr(host, end - host) : "...");
}

}  // namespace sinew
