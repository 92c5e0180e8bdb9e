#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "backends/mqtt/address.h"
#include "core/motion/event_target.h"

namespace sinew::mqtt {

/// Keeps a connection to a broker on a thread of its own, and holds what is to be sent until the broker has
/// acknowledged it. Any thread may call it, and only `flush` and the destructor wait for the network.
class Client {
 public:
  /// `status_topic` says `online` while the connection lasts, and `offline` afterwards, however it ends.
  /// `dropped_topic` counts the messages for which the queue had no room.
  Client(Address address, std::string status_topic, std::string dropped_topic,
         std::function<void(const std::string&)> warn);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// Queues a message for the address's topic. A full queue drops its oldest.
  void send(std::string payload);
  /// Sets a retained topic. Only its newest value is sent, and again after each reconnection.
  void retain(const std::string& topic, const std::string& payload);
  /// The same, but it turns into `afterwards` unless it is set again in time.
  void retain_for(const std::string& topic, const std::string& payload, std::chrono::seconds lifetime,
                  const std::string& afterwards);

  /// As EventTarget's.
  void flush();
  void set_interrupted(bool is_interrupted);
  EventTarget::Backlog backlog() const;

 private:
  struct Outbox;
  class Connection;

  static void keep_connected(const std::shared_ptr<Outbox>& outbox);

  std::shared_ptr<Outbox> outbox_;
  std::thread thread_;
};

}  // namespace sinew::mqtt
