#include "backends/mqtt/address.h"

#include <glib.h>
#include <mosquitto.h>

#include <vector>

#include "backends/events.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/text.h"

namespace sinew::mqtt {
namespace {

constexpr int kPlainPort = 1883;
constexpr int kTlsPort = 8883;
constexpr size_t kMaxTopicBytes = 1024;
constexpr int kMostQueued = 10'000'000;
constexpr int kLongestWait = 86'400;

template <typename... Parts>
[[noreturn]] void reject(const Address& address, const Parts&... parts) {
  fail(ErrorKind::Settings, address.name, ": ", parts...);
}

std::string unescaped(const Address& address, const std::string& text, const char* what) {
  g_autofree char* plain = g_uri_unescape_string(text.c_str(), nullptr);
  if (!plain) reject(address, "write a % in the ", what, " as %25");
  return plain;
}

/// Takes the user and the password out of the URL, so that no later message can quote them.
std::string take_credentials(std::string url, Address& address) {
  const size_t start = url.find("://") + 3;
  const size_t at = url.rfind('@');
  if (at == std::string::npos) return url;
  const std::string credentials = url.substr(start, at - start);
  if (credentials.find_first_of("/?") != std::string::npos)
    reject(address, "write / and ? in a password as %2F and %3F, and @ in a topic or an option as %40");
  const size_t colon = credentials.find(':');
  address.user = unescaped(address, credentials.substr(0, colon), "user");
  if (colon != std::string::npos)
    address.password = unescaped(address, credentials.substr(colon + 1), "password");
  return url.erase(start, at + 1 - start);
}

std::string checked_topic(const Address& address, std::string topic, const char* what) {
  while (topic.ends_with('/')) topic.pop_back();
  if (topic.empty()) reject(address, "the ", what, " is missing. Write mqtt://HOST:PORT/TOPIC");
  if (topic.size() > kMaxTopicBytes)
    reject(address, "the ", what, " is over the limit of ", kMaxTopicBytes, " bytes");
  if (topic.starts_with('$') || mosquitto_pub_topic_check(topic.c_str()) != MOSQ_ERR_SUCCESS ||
      mosquitto_validate_utf8(topic.c_str(), static_cast<int>(topic.size())) != MOSQ_ERR_SUCCESS) {
    reject(address, "the ", what, " must be UTF-8 text without + or #, and cannot start with $");
  }
  return topic;
}

int whole_number(const Address& address, const std::string& key, const char* value, int least, int most) {
  gint64 number = 0;
  if (!g_ascii_string_to_signed(value, 10, least, most, &number, nullptr))
    reject(address, key, " must be a whole number from ", least, " to ", most);
  return static_cast<int>(number);
}

/// A missing file is better found now than at each attempt to connect.
std::string tls_file(const Address& address, const std::string& key, const char* path) {
  if (!address.uses_tls) reject(address, key, " is for TLS, so the URL must start with mqtts://");
  read_file(path);
  return path;
}

std::string password_in(const std::string& path) {
  const std::vector<std::byte> bytes = read_file(path);
  std::string text = decode_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path);
  if (constexpr std::string_view kByteOrderMark = "\ufeff"; text.starts_with(kByteOrderMark))
    text.erase(0, kByteOrderMark.size());
  return text.substr(0, text.find_first_of("\r\n"));
}

void set_option(Address& address, const std::string& key, const char* value) {
  if (key == "ca") {
    address.ca_file = tls_file(address, key, value);
  } else if (key == "cert") {
    address.certificate_file = tls_file(address, key, value);
  } else if (key == "key") {
    address.key_file = tls_file(address, key, value);
  } else if (key == "password-file") {
    address.password = password_in(value);
  } else if (key == "discovery") {
    if (g_regex_match_simple("^(on|true|false|yes|no|0|1)$", value, G_REGEX_CASELESS, {}))
      reject(address, "discovery takes the prefix of a topic, or off");
    address.discovery = g_str_equal(value, "off") ? "" : checked_topic(address, value, "discovery prefix");
  } else if (key == "queue") {
    address.queue_limit = whole_number(address, key, value, 1, kMostQueued);
  } else if (key == "linger") {
    address.linger = std::chrono::seconds(whole_number(address, key, value, 1, kLongestWait));
  } else if (key == "patience") {
    address.patience = std::chrono::seconds(whole_number(address, key, value, 1, kLongestWait));
  } else {
    reject(address, "there is no option ", printable(key),
           ". There are ca, cert, key, password-file, discovery, queue, linger and patience");
  }
}

void set_options(Address& address, const char* query) {
  GUriParamsIter options;
  g_uri_params_iter_init(&options, query, -1, "&", G_URI_PARAMS_NONE);
  while (true) {
    g_autofree char* key = nullptr;
    g_autofree char* value = nullptr;
    g_autoptr(GError) error = nullptr;
    const bool has_more = g_uri_params_iter_next(&options, &key, &value, &error);
    if (error) reject(address, "write options as ?KEY=VALUE&KEY=VALUE");
    if (!has_more) return;
    set_option(address, key, value);
  }
}

}  // namespace

Address Address::parse(const std::string& url) {
  Address address{.name = printable(public_event_target(url))};
  if (url.find("://") == std::string::npos)
    fail(ErrorKind::Settings, "write a broker as mqtt://HOST:PORT/TOPIC");
  const std::string bare = take_credentials(url, address);
  g_autoptr(GUri) uri = g_uri_parse(bare.c_str(), G_URI_FLAGS_ENCODED_QUERY, nullptr);
  if (!uri || !g_uri_get_host(uri) || *g_uri_get_host(uri) == '\0' || g_uri_get_port(uri) == 0) {
    // Without an @, what stands where the port belongs may still be a password.
    fail(ErrorKind::Settings, "the broker's URL cannot be read. Write mqtt://USER:PASSWORD@HOST:PORT/TOPIC, ",
         "of which only the host and the topic are needed");
  }
  if (g_uri_get_fragment(uri)) reject(address, "a topic cannot hold #");
  address.uses_tls = g_str_equal(g_uri_get_scheme(uri), "mqtts");
  address.host = g_uri_get_host(uri);
  address.port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : address.uses_tls ? kTlsPort : kPlainPort;
  const std::string path = g_uri_get_path(uri);
  address.topic = checked_topic(address, path.substr(path.empty() ? 0 : 1), "topic");
  if (const char* query = g_uri_get_query(uri)) set_options(address, query);

  if (const char* password = g_getenv("SINEW_MQTT_PASSWORD");
      password && !address.password && !address.user.empty())
    address.password = password;
  if (address.password && address.user.empty()) reject(address, "a password needs a user: mqtt://USER@HOST");
  if (address.certificate_file.empty() != address.key_file.empty())
    reject(address, "cert and key go together");
  return address;
}

}  // namespace sinew::mqtt
