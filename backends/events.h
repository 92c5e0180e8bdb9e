#pragma once

#include <memory>
#include <string>

#include "core/motion/event_target.h"

namespace sinew {

/// A path, `-` for standard output, or an `mqtt://` or `mqtts://` URL, for which a module is loaded. A broker
/// need not be there yet. No error or warning holds the URL's password.
std::unique_ptr<EventTarget> open_event_target(const std::string& target,
                                               const EventTargetOptions& options = {});

/// Whether the target is a URL, or looks like a mistyped one, and so must not be taken for a path.
bool is_meant_as_url(const std::string& target);

/// The target as it may be shown: a URL without its user, password and options.
std::string public_event_target(const std::string& target);

}  // namespace sinew

/// The one symbol that the MQTT module exports. The caller owns the result.
extern "C" [[gnu::visibility("default")]] sinew::EventTarget* sinew_open_mqtt(
    const std::string& url, const sinew::EventTargetOptions& options);
