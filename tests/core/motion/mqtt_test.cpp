// Each test starts a mosquitto of its own, on a free port of the loopback interface.

#include <mosquitto.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "backends/events.h"
#include "tests/support/child.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Json = nlohmann::json;

int free_port() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, generic, size) != 0 || getsockname(listener, generic, &size) != 0) fail("no free port");
  close(listener);
  return ntohs(address.sin_port);
}

/// Hears every topic. The broker keeps its session, and so its messages, while either of them is away.
class Subscriber {
 public:
  explicit Subscriber(int port) {
    mosquitto_lib_init();
    handle_ = mosquitto_new("subscriber", false, this);
    mosquitto_message_callback_set(handle_, [](mosquitto*, void* self, const mosquitto_message* message) {
      static_cast<Subscriber*>(self)->heard_[message->topic].emplace_back(
          static_cast<char*>(message->payload), message->payloadlen);
    });
    mosquitto_subscribe_callback_set(handle_, [](mosquitto*, void* self, int, int, const int*) {
      static_cast<Subscriber*>(self)->is_subscribed_ = true;
    });
    mosquitto_connect(handle_, "127.0.0.1", port, 60);
    mosquitto_subscribe(handle_, nullptr, "#", 1);
    listen_until([&] { return is_subscribed_; });
  }
  ~Subscriber() { mosquitto_destroy(handle_); }

  void listen_until(const std::function<bool()>& condition) {
    wait_until(
        [&] {
          for (int i = 0; i < 50 && !condition(); ++i) {
            if (mosquitto_loop(handle_, 1, 1) != MOSQ_ERR_SUCCESS) mosquitto_reconnect(handle_);
          }
          return condition();
        },
        [&] { return Json(heard_).dump(); });
  }
  void await(const std::string& topic, const std::string& payload) {
    listen_until([&] { return heard_.contains(topic) && heard_[topic].back() == payload; });
  }
  /// The ids of the events, once the last one has come.
  std::vector<int> ids_up_to(int last) {
    std::vector<int> ids;
    listen_until([&] {
      ids.clear();
      for (const std::string& payload : heard_["home/hall"]) ids.push_back(Json::parse(payload).at("id"));
      return !ids.empty() && ids.back() == last;
    });
    return ids;
  }
  void retain(const char* topic, std::string_view payload) {
    heard_.erase(topic);
    mosquitto_publish(handle_, nullptr, topic, static_cast<int>(payload.size()), payload.data(), 1, true);
  }
  const std::map<std::string, std::vector<std::string>>& heard() const { return heard_; }

 private:
  mosquitto* handle_;
  bool is_subscribed_ = false;
  std::map<std::string, std::vector<std::string>> heard_;
};

class Mqtt : public testing::Test {
 protected:
  /// `more` adds to the configuration, such as a second listener.
  void start_broker(const std::string& more = "") {
    std::ofstream(folder_ / "broker.conf")
        << "user " << g_get_user_name()
        << "\nper_listener_settings true\npersistence true\npersistence_location " << folder_.path()
        << "/\nlistener " << port_ << " 127.0.0.1\nallow_anonymous true\n"
        << more;
    broker_.emplace(concat("PATH=$PATH:/usr/sbin exec mosquitto -c ", folder_ / "broker.conf"));
    broker_->await("(running)");
  }
  void stop_broker() {
    broker_->signal(SIGTERM);
    broker_->status();
  }

  std::string url(const std::string& options = "") const {
    return concat("mqtt://127.0.0.1:", port_, "/home/hall", options);
  }

  std::unique_ptr<EventTarget> open(const std::string& address) {
    return open_event_target(address, {.warn = [this](const std::string& text) {
                               const std::lock_guard lock(mutex_);
                               warnings_ += text + "\n";
                             }});
  }
  std::string await_warning(const std::string& part) {
    const auto all = [&] {
      const std::lock_guard lock(mutex_);
      return warnings_;
    };
    wait_until([&] { return all().find(part) != std::string::npos; }, all);
    return all();
  }

  static void send(EventTarget& target, int first, int last) {
    for (int id = first; id <= last; ++id) {
      const RuleEvent event{.event = "enter", .rule = "door", .id = id};
      target.write({}, {&event, 1}, {});
    }
  }

  ScratchFolder folder_;
  int port_ = free_port();
  std::optional<Process> broker_;
  std::mutex mutex_;
  std::string warnings_;
};

TEST_F(Mqtt, ABrokerThatIsAwayAtTheStartAndInTheMiddleLosesNothing) {
  start_broker();
  Subscriber subscriber(port_);
  stop_broker();
  const auto target = open(url());
  send(*target, 1, 2);
  await_warning("Events are kept");
  start_broker();
  target->flush();
  stop_broker();
  send(*target, 3, 60);
  EXPECT_EQ(target->backlog().queued, 58u);
  start_broker();
  target->flush();
  const std::vector<int> ids = subscriber.ids_up_to(60);
  ASSERT_EQ(ids.size(), 60u);
  EXPECT_TRUE(std::ranges::is_sorted(ids));
  EXPECT_EQ(target->backlog().dropped, 0u);
}

TEST_F(Mqtt, WhatAFrozenBrokerHasNotAcknowledgedIsSentAgain) {
  start_broker();
  const auto target = open(url());
  target->flush();
  broker_->signal(SIGSTOP);
  send(*target, 1, 3);
  target->set_interrupted(true);
  target->flush();
  EXPECT_EQ(target->backlog().queued, 3u);
  broker_->signal(SIGKILL);
  broker_->status();
  await_warning("Events are kept");
  start_broker("log_type all\n");
  broker_->await(R"((Received PUBLISH .*'home/hall'))", 3);
  target->set_interrupted(false);
  target->flush();
  EXPECT_EQ(target->backlog().queued, 0u);
}

TEST_F(Mqtt, AFullQueueDropsTheOldestAndCountsThem) {
  start_broker();
  Subscriber subscriber(port_);
  stop_broker();
  const auto target = open(url("?queue=3"));
  send(*target, 1, 8);
  await_warning("the queue of 3 events is full");
  start_broker();
  EXPECT_ERROR(target->flush(), "events not delivered: 5 (5 dropped");
  EXPECT_THAT(subscriber.ids_up_to(8), ElementsAre(6, 7, 8));
  subscriber.await("home/hall/dropped", "5");
}

TEST_F(Mqtt, TheEndWaitsOnlySoLongForABrokerThatStaysAway) {
  const auto target = open(url("?linger=1"));
  send(*target, 1, 2);
  EXPECT_ERROR(target->flush(), "events not delivered: 2. Connection refused");
}

TEST_F(Mqtt, StatusSaysOfflineAfterAKillOrAnEndAndOnlineInBetween) {
  start_broker();
  Subscriber subscriber(port_);
  {
    const Child doomed([&] {
      const auto target = open(url());
      pause();
    });
    subscriber.await("home/hall/status", "online");
  }
  subscriber.await("home/hall/status", "offline");
  auto target = open(url());
  subscriber.await("home/hall/status", "online");
  subscriber.retain("home/hall/status", "offline");
  subscriber.await("home/hall/status", "online");
  target.reset();
  subscriber.await("home/hall/status", "offline");
}

TEST_F(Mqtt, TheCameraIsLostWhenItIsSaidToBeOrFallsSilent) {
  start_broker();
  Subscriber subscriber(port_);
  const auto target = open(url("?patience=1&discovery=off"));
  target->write({.stream = "a/b", .camera_lost = true}, {}, {});
  subscriber.await("home/hall/streams/a%2Fb/camera", "lost");
  subscriber.listen_until([&] {
    target->write({}, {}, {});
    return subscriber.heard().contains("home/hall/camera");
  });
  EXPECT_EQ(subscriber.heard().at("home/hall/camera")[0], "online");
  subscriber.await("home/hall/camera", "lost");
  for (const auto& [topic, payloads] : subscriber.heard())
    EXPECT_TRUE(topic.starts_with("home/hall/")) << topic;
}

TEST_F(Mqtt, HomeAssistantFindsEachRuleEvenIfItComesLater) {
  start_broker();
  const auto target = open(url());
  const std::vector<RuleStatus> rules{
      {.name = "door #1/+", .count = 2},
      {.name = "gate", .type = RuleType::Line, .count = 3, .by_direction = {{"up", 3}}},
      {.name = "fall", .type = RuleType::Fall, .count = 1}};
  target->write({}, {}, rules);
  target->flush();

  Subscriber subscriber(port_);
  // Six entities with a state each, and the status.
  subscriber.listen_until([&] { return subscriber.heard().size() == 13; });
  std::map<std::string, std::string> states;
  for (const auto& [topic, payloads] : subscriber.heard()) {
    const auto component = matches_of(R"(^homeassistant/(\w+)/\w+/config$)", topic);
    if (component.empty()) continue;
    const Json entity = Json::parse(payloads.back());
    states[entity.at("name")] = component[0] + " " + subscriber.heard().at(entity.at("state_topic")).back();
    for (const Json& need : entity.at("availability"))
      EXPECT_EQ(subscriber.heard().at(need.at("topic")).back(), "online");
  }
  EXPECT_EQ(states, (std::map<std::string, std::string>{{"door #1/+", "sensor 2"},
                                                        {"gate", "sensor 3"},
                                                        {"gate up", "sensor 3"},
                                                        {"fall", "binary_sensor 1"},
                                                        {"Camera", "binary_sensor online"},
                                                        {"Dropped events", "sensor 0"}}));
}

TEST_F(Mqtt, ANameThatMqttForbidsStopsNoEvent) {
  start_broker();
  Subscriber subscriber(port_);
  const auto target = open(url());
  target->write({.stream = "\xc3\x83\xc2\x84rger"}, {}, {});
  send(*target, 1, 2);
  EXPECT_THAT(subscriber.ids_up_to(2), ElementsAre(1, 2));
  subscriber.listen_until(
      [&] { return subscriber.heard().contains("home/hall/streams/%C3%83%C2%84rger/camera"); });
}

TEST_F(Mqtt, TlsAndPasswordsAreCheckedAndNoPasswordIsShown) {
  output_of(concat("cd ", folder_.path(),
                   " && mosquitto_passwd -b -c users ann 's3cr:t@/' && for n in broker ann; do ",
                   "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$n ",
                   "-addext subjectAltName=IP:127.0.0.1 -keyout $n.key -out $n.crt; done"));
  std::ofstream(folder_ / "password") << "\ufeffs3cr:t@/\r\n";
  const int port = free_port();
  start_broker(concat("listener ", port, " 127.0.0.1\npassword_file ", folder_ / "users", "\ncertfile ",
                      folder_ / "broker.crt", "\nkeyfile ", folder_ / "broker.key",
                      "\nrequire_certificate true\ncafile ", folder_ / "ann.crt", "\n"));
  Subscriber subscriber(port_);
  const std::string rest =
      concat("@127.0.0.1:", port, "/home/hall?cert=", folder_ / "ann.crt", "&key=", folder_ / "ann.key");
  const std::string trusting = concat(rest, "&ca=", folder_ / "broker.crt");
  const auto deliver = [&](const std::string& address, int id) {
    const auto target = open(address);
    send(*target, id, id);
    target->flush();
  };
  const auto be_refused = [&](const std::string& address, const char* reason) {
    const auto target = open(address);
    send(*target, 9, 9);
    EXPECT_THAT(await_warning(reason), Not(HasSubstr("s3cr")));
  };
  be_refused("mqtts://ann:s3cr" + trusting, "not authorised");
  be_refused("mqtts://ann:s3cr:t%40%2F" + rest, "certificate verify failed");
  deliver("mqtts://ann:s3cr:t@%2F" + trusting, 1);
  deliver(concat("mqtts://ann", trusting, "&password-file=", folder_ / "password"), 2);
  g_setenv("SINEW_MQTT_PASSWORD", "s3cr:t@/", true);
  deliver("mqtts://ann" + trusting, 3);
  g_unsetenv("SINEW_MQTT_PASSWORD");
  EXPECT_THAT(subscriber.ids_up_to(3), ElementsAre(1, 2, 3));
}

TEST_F(Mqtt, AMistakeInTheUrlIsNamedWithoutThePassword) {
  const std::string broker = concat("127.0.0.1:", port_);
  const std::string start = "mqtt://ann:s3cret@" + broker;
  const std::map<std::string, std::string> mistakes{
      {start, "the topic is missing"},
      {start + "/a/+", "without + or #"},
      {start + "/a/#", "cannot hold #"},
      {start + "/a?queue=0", "queue must be a whole number from 1"},
      {start + "/a?password=s3cret", "there is no option password"},
      {start + "/a?ca=ca.crt", "must start with mqtts://"},
      {start + "x/a", "cannot be read"},
      {"mqtt://ann:s3cret/a", "cannot be read"},
      {"mqtt://ann:12/s3cret@" + broker + "/a", "as %2F"},
      {"mqtt://ann:s3cret%@" + broker + "/a", "as %25"},
      {start + "/a?discovery=false", "or off"},
      {"mqtt//ann:s3cret@" + broker + "/a", "mistyped URL"},
      {"ann:s3cret@" + broker + "/a", "mistyped URL"},
      {"mqqt://ann:s3cret@" + broker + "/a", "not to mqqt://127"}};
  EXPECT_EQ(public_event_target("ann:s3cret@" + broker), broker);
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { open(mistake.first); },
                testing::ThrowsMessage<Error>(AllOf(HasSubstr(mistake.second), Not(HasSubstr("s3cret")))));
  }
}

}  // namespace
}  // namespace sinew::test
