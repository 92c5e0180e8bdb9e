#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace sinew::mqtt {

/// All that an `mqtt://` or `mqtts://` URL says. docs/mqtt.md describes the options.
struct Address {
  /// No error holds the password.
  static Address parse(const std::string& url);

  /// For messages.
  std::string name;
  std::string host;
  int port = 0;
  std::string topic;
  std::string user;
  std::optional<std::string> password;

  bool uses_tls = false;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;

  /// Home Assistant's prefix, or empty for no discovery.
  std::string discovery = "homeassistant";
  size_t queue_limit = 100'000;
  /// How long the end of a stream waits for a broker that takes nothing.
  std::chrono::seconds linger{30};
  /// A camera that gives no frame for this long is lost.
  std::chrono::seconds patience{10};
};

}  // namespace sinew::mqtt
