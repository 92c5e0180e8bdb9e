// Which topics say what, and how Home Assistant learns of them.

#include <glib.h>
#include <mosquitto.h>

#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "backends/events.h"
#include "backends/mqtt/client.h"
#include "core/base/error.h"
#include "core/base/file.h"

namespace sinew::mqtt {
namespace {

using Json = nlohmann::ordered_json;

/// A name as one level of a topic. Whatever a broker could take for a wildcard or a level is escaped as in a
/// URL.
std::string level(const std::string& name) {
  g_autofree char* escaped = g_uri_escape_string(name.c_str(), nullptr, true);
  if (mosquitto_validate_utf8(escaped, static_cast<int>(std::strlen(escaped))) == MOSQ_ERR_SUCCESS)
    return escaped;
  // MQTT forbids some valid characters, such as the control codes that a twice-encoded name has.
  g_autofree char* ascii = g_uri_escape_string(name.c_str(), nullptr, false);
  return ascii;
}

/// Home Assistant's ids take few characters, and must differ wherever the topics do.
std::string id_of(const std::string& topic) {
  return "sinew_" + sha256(std::as_bytes(std::span(topic))).substr(0, 16);
}

class Target final : public EventTarget {
 public:
  Target(const Address& address, const EventTargetOptions& options)
      : root_(address.topic),
        discovery_(address.discovery),
        patience_(address.patience),
        client_(address, root_ + "/status", root_ + "/dropped", options.warn) {
    announce(
        "sensor", root_ + "/dropped",
        {{"name", "Dropped events"}, {"entity_category", "diagnostic"}, {"state_class", "total_increasing"}});
  }

  void write(const FrameLabel& frame, std::span<const RuleEvent> events,
             std::span<const RuleStatus> status) override {
    for (const RuleEvent& event : events) {
      std::string line = event_json_line(event, frame);
      line.pop_back();
      client_.send(std::move(line));
    }
    const std::string camera = frame.stream.empty() ? root_ : root_ + "/streams/" + level(frame.stream);
    if (is_new(camera)) announce_camera(camera, frame.stream, status);
    if (frame.camera_lost) {
      client_.retain(camera + "/camera", "lost");
    } else {
      client_.retain_for(camera + "/camera", "online", patience_, "lost");
    }
    for (const RuleStatus& rule : status) {
      const std::string topic = topic_of(camera, rule);
      client_.retain(topic, std::to_string(rule.count));
      for (const auto& [direction, count] : rule.by_direction)
        client_.retain(concat(topic, "/", direction), std::to_string(count));
    }
  }

  void flush() override { client_.flush(); }
  void set_interrupted(bool is_interrupted) override { client_.set_interrupted(is_interrupted); }
  Backlog backlog() const override { return client_.backlog(); }

 private:
  static std::string topic_of(const std::string& camera, const RuleStatus& rule) {
    return camera + "/rules/" + level(rule.name);
  }

  bool is_new(const std::string& topic) {
    const std::lock_guard lock(mutex_);
    return cameras_.insert(topic).second;
  }

  void announce_camera(const std::string& camera, const std::string& stream,
                       std::span<const RuleStatus> status) {
    const auto named = [&](const std::string& name) {
      return stream.empty() ? name : concat(stream, " ", name);
    };
    announce("binary_sensor", camera + "/camera",
             {{"name", named("Camera")},
              {"device_class", "connectivity"},
              {"payload_on", "online"},
              {"payload_off", "lost"}});
    // Without a picture, a count of zero would be a guess.
    const Json needs_camera{{"topic", camera + "/camera"}, {"payload_not_available", "lost"}};
    for (const RuleStatus& rule : status) {
      const std::string topic = topic_of(camera, rule);
      Json entity{{"name", named(rule.name)}, {"availability", Json::array({needs_camera})}};
      if (rule.type == RuleType::Fall) {
        entity["device_class"] = "safety";
        entity["value_template"] = "{{ 'ON' if value | int > 0 else 'OFF' }}";
      } else {
        entity["state_class"] = rule.type == RuleType::Zone ? "measurement" : "total_increasing";
      }
      announce(rule.type == RuleType::Fall ? "binary_sensor" : "sensor", topic, entity);
      for (const auto& [direction, count] : rule.by_direction) {
        entity["name"] = named(concat(rule.name, " ", direction));
        announce("sensor", concat(topic, "/", direction), entity);
      }
    }
  }

  void announce(const char* component, const std::string& topic, Json entity) {
    if (discovery_.empty()) return;
    entity["unique_id"] = id_of(topic);
    entity["state_topic"] = topic;
    entity["availability"].push_back({{"topic", root_ + "/status"}});
    entity["availability_mode"] = "all";
    entity["device"] = {{"identifiers", Json::array({id_of(root_)})},
                        {"name", root_},
                        {"model", "Sinew"},
                        {"sw_version", SINEW_VERSION}};
    client_.retain(concat(discovery_, "/", component, "/", id_of(topic), "/config"),
                   entity.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  const std::string root_;
  const std::string discovery_;
  const std::chrono::seconds patience_;
  std::mutex mutex_;
  std::set<std::string> cameras_;
  Client client_;
};

}  // namespace
}  // namespace sinew::mqtt

sinew::EventTarget* sinew_open_mqtt(const std::string& url, const sinew::EventTargetOptions& options) {
  return new sinew::mqtt::Target(sinew::mqtt::Address::parse(url), options);
}
