#include "backends/mqtt/client.h"

#include <glib.h>
#include <mosquitto.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "core/base/error.h"

namespace sinew::mqtt {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kAtLeastOnce = 1;
constexpr int kKeepAliveSeconds = 30;
/// Messages that are sent and not acknowledged. At most this many can arrive twice after a broken connection.
constexpr size_t kWindow = 16;
/// The longest that a new message waits for the thread.
constexpr int kPollMilliseconds = 50;
constexpr auto kGreetingTime = 10s;
constexpr auto kFirstRetry = 250ms;
constexpr auto kLongestRetry = 4000ms;
/// What the destructor gives a broker to take the last messages.
constexpr auto kFarewellTime = 2s;
constexpr std::string_view kOnline = "online";
constexpr std::string_view kOffline = "offline";

}  // namespace

/// All that the thread shares with the client, which it may outlive.
struct Client::Outbox {
  struct Retained {
    std::string payload;
    bool is_sent = false;
    std::optional<Clock::time_point> expiry;
    std::string afterwards;
  };

  const Address address;
  const std::string status_topic;
  const std::string dropped_topic;
  /// It stays the same, so that a new connection replaces one that the broker still believes in.
  const std::string client_id = concat("sinew", g_random_int());

  std::mutex mutex{};
  std::condition_variable changed{};
  std::deque<std::string> waiting{};
  /// With their message ids, in the order in which they were sent.
  std::deque<std::pair<int, std::string>> in_flight{};
  std::map<std::string, Retained> retained{};
  std::set<int> retained_in_flight{};
  uint64_t dropped = 0;
  uint64_t reported_as_lost = 0;
  Clock::time_point last_acknowledgement{};
  /// Why the broker is out of reach. Empty before the first attempt has ended, and while connected.
  std::string trouble{};
  bool is_interrupted = false;
  bool is_closing = false;
  bool has_ended = false;

  /// A warning's receiver may ask for the backlog, so this has a mutex of its own.
  std::mutex warn_mutex{};
  std::function<void(const std::string&)> on_warning{};

  template <typename... Parts>
  void warn(const Parts&... parts) {
    const std::lock_guard lock(warn_mutex);
    if (on_warning) on_warning(concat(address.name, ": ", parts...));
  }

  // The rest need `mutex`.
  size_t queued() const { return waiting.size() + in_flight.size(); }

  bool is_delivered() const {
    return queued() == 0 && retained_in_flight.empty() &&
           std::ranges::all_of(retained, [](const auto& topic) { return topic.second.is_sent; });
  }

  Retained& retain(const std::string& topic, std::string_view payload) {
    Retained& entry = retained[topic];
    if (entry.payload != payload) entry = {std::string(payload)};
    return entry;
  }

  /// Empty if nothing more has been lost since the last call.
  std::string take_losses() {
    if (queued() + dropped <= reported_as_lost) return "";
    reported_as_lost = queued() + dropped;
    std::string text = concat("events not delivered: ", queued() + dropped);
    if (dropped > 0) text += concat(" (", dropped, " dropped from a full queue)");
    return trouble.empty() ? text : concat(text, ". ", trouble);
  }
};

/// One attempt to reach the broker, and the session that follows.
class Client::Connection {
 public:
  explicit Connection(Outbox& outbox)
      : outbox_(outbox), handle_(mosquitto_new(outbox.client_id.c_str(), true, this), mosquitto_destroy) {}

  /// Returns when the client closes, and otherwise throws the reason why it has ended.
  void run() {
    if (!handle_) fail("libmosquitto cannot make a client");
    configure();
    // Unlike its asynchronous twin, this tries each of the host's addresses.
    check(mosquitto_connect(handle_.get(), outbox_.address.host.c_str(), outbox_.address.port,
                            kKeepAliveSeconds));
    const Clock::time_point start = Clock::now();
    while (publish_pending()) {
      check(mosquitto_loop(handle_.get(), kPollMilliseconds, 1));
      if (!is_accepted_ && Clock::now() - start > kGreetingTime) fail("the broker does not answer");
    }
  }

  bool was_accepted() const { return is_accepted_; }

 private:
  static Connection& of(void* self) { return *static_cast<Connection*>(self); }

  void check(int result) const {
    if (result == MOSQ_ERR_SUCCESS) return;
    if (!reason_.empty()) fail(reason_);
    fail(result == MOSQ_ERR_ERRNO ? g_strerror(errno) : mosquitto_strerror(result));
  }

  void configure() {
    mosquitto* handle = handle_.get();
    const Address& address = outbox_.address;
    mosquitto_connect_callback_set(handle, [](mosquitto*, void* self, int code) { of(self).greeted(code); });
    mosquitto_publish_callback_set(handle, [](mosquitto*, void* self, int id) { of(self).acknowledged(id); });
    mosquitto_message_callback_set(handle, [](mosquitto*, void* self, const mosquitto_message* message) {
      of(self).heard_status(
          {static_cast<const char*>(message->payload), static_cast<size_t>(message->payloadlen)});
    });
    // Only the log says what was wrong with a certificate.
    mosquitto_log_callback_set(handle, [](mosquitto*, void* self, int level, const char* text) {
      if (level == MOSQ_LOG_ERR && of(self).reason_.empty()) of(self).reason_ = text;
    });
    check(mosquitto_int_option(handle, MOSQ_OPT_TCP_NODELAY, 1));
    check(mosquitto_will_set(handle, outbox_.status_topic.c_str(), kOffline.size(), kOffline.data(),
                             kAtLeastOnce, true));
    if (!address.user.empty()) {
      check(mosquitto_username_pw_set(handle, address.user.c_str(),
                                      address.password ? address.password->c_str() : nullptr));
    }
    if (address.uses_tls) configure_tls();
  }

  void configure_tls() {
    const Address& address = outbox_.address;
    const auto or_null = [](const std::string& path) { return path.empty() ? nullptr : path.c_str(); };
    if (address.ca_file.empty()) check(mosquitto_int_option(handle_.get(), MOSQ_OPT_TLS_USE_OS_CERTS, 1));
    // OpenSSL would ask the terminal for the passphrase of a locked key.
    const auto no_passphrase = [](char*, int, int, void*) { return 0; };
    check(mosquitto_tls_set(handle_.get(), or_null(address.ca_file),
                            address.ca_file.empty() ? "/etc/ssl/certs" : nullptr,
                            or_null(address.certificate_file), or_null(address.key_file), no_passphrase));
  }

  void greeted(int code) {
    if (code != 0) {
      reason_ = mosquitto_connack_string(code);
      return;
    }
    is_accepted_ = true;
    mosquitto_subscribe(handle_.get(), nullptr, outbox_.status_topic.c_str(), 0);
    const std::lock_guard lock(outbox_.mutex);
    outbox_.trouble.clear();
  }

  void acknowledged(int id) {
    const std::lock_guard lock(outbox_.mutex);
    outbox_.retained_in_flight.erase(id);
    if (std::erase_if(outbox_.in_flight, [&](const auto& message) { return message.first == id; }) > 0)
      outbox_.last_acknowledgement = Clock::now();
    outbox_.changed.notify_all();
  }

  /// The will of a run that lost its power comes late, maybe after the next run has said that it is online.
  void heard_status(std::string_view status) {
    const std::lock_guard lock(outbox_.mutex);
    Outbox::Retained& ours = outbox_.retained[outbox_.status_topic];
    if (status == kOffline && ours.payload == kOnline) ours.is_sent = false;
  }

  int publish(const std::string& topic, const std::string& payload, bool is_retained) {
    int id = 0;
    check(mosquitto_publish(handle_.get(), &id, topic.c_str(), static_cast<int>(payload.size()),
                            payload.data(), kAtLeastOnce, is_retained));
    return id;
  }

  /// False when the client closes. The socket does not block, so the lock is never held for long.
  bool publish_pending() {
    const std::lock_guard lock(outbox_.mutex);
    if (outbox_.is_closing) {
      // Without this word, the broker sends the will.
      if (is_accepted_ && outbox_.is_delivered()) mosquitto_disconnect(handle_.get());
      return false;
    }
    if (!is_accepted_) return true;
    for (auto& [topic, entry] : outbox_.retained) {
      if (entry.expiry && *entry.expiry < Clock::now()) entry = {entry.afterwards};
      if (entry.is_sent || outbox_.retained_in_flight.size() >= kWindow) continue;
      outbox_.retained_in_flight.insert(publish(topic, entry.payload, true));
      entry.is_sent = true;
    }
    while (!outbox_.waiting.empty() && outbox_.in_flight.size() < kWindow) {
      const int id = publish(outbox_.address.topic, outbox_.waiting.front(), false);
      outbox_.in_flight.emplace_back(id, std::move(outbox_.waiting.front()));
      outbox_.waiting.pop_front();
    }
    return true;
  }

  Outbox& outbox_;
  bool is_accepted_ = false;
  std::string reason_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> handle_;
};

void Client::keep_connected(const std::shared_ptr<Outbox>& outbox) {
  // A broken connection must not raise SIGPIPE, and the program's own signals belong to its other threads.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::unique_lock lock(outbox->mutex, std::defer_lock);
  for (auto pause = kFirstRetry;; pause = std::min(2 * pause, kLongestRetry)) {
    std::string trouble;
    {
      Connection connection(*outbox);
      try {
        connection.run();
      } catch (const std::exception& error) {
        trouble = error.what();
      }
      if (connection.was_accepted()) pause = kFirstRetry;
    }
    if (trouble.ends_with('.')) trouble.pop_back();

    lock.lock();
    const bool is_news = !trouble.empty() && trouble != outbox->trouble && !outbox->is_closing;
    lock.unlock();
    if (is_news) outbox->warn(trouble, ". Events are kept until the broker takes them");

    lock.lock();
    outbox->trouble = trouble;
    for (auto& messages = outbox->in_flight; !messages.empty(); messages.pop_back())
      outbox->waiting.push_front(std::move(messages.back().second));
    outbox->retained_in_flight.clear();
    for (auto& [topic, entry] : outbox->retained) entry.is_sent = false;
    outbox->changed.notify_all();
    if (outbox->changed.wait_for(lock, pause, [&] { return outbox->is_closing; })) break;
    lock.unlock();
  }
  outbox->has_ended = true;
  outbox->changed.notify_all();
}

Client::Client(Address address, std::string status_topic, std::string dropped_topic,
               std::function<void(const std::string&)> warn)
    : outbox_(new Outbox{std::move(address), std::move(status_topic), std::move(dropped_topic)}) {
  [[maybe_unused]] static const int kStarted = mosquitto_lib_init();
  outbox_->on_warning = std::move(warn);
  outbox_->retain(outbox_->status_topic, kOnline);
  outbox_->retain(outbox_->dropped_topic, "0");
  thread_ = std::thread(keep_connected, outbox_);
}

Client::~Client() {
  Outbox& outbox = *outbox_;
  std::unique_lock lock(outbox.mutex);
  const Clock::time_point deadline = Clock::now() + kFarewellTime;
  const auto nothing_to_wait_for = [&] { return outbox.is_delivered() || !outbox.trouble.empty(); };
  outbox.changed.wait_until(lock, deadline, nothing_to_wait_for);
  outbox.retain(outbox.status_topic, kOffline);
  outbox.changed.wait_until(lock, deadline, nothing_to_wait_for);
  const std::string losses = outbox.take_losses();
  outbox.is_closing = true;
  outbox.changed.notify_all();
  const bool has_ended = outbox.changed.wait_for(lock, 1s, [&] { return outbox.has_ended; });
  lock.unlock();

  if (!losses.empty()) outbox.warn(losses);
  {
    const std::lock_guard warn_lock(outbox.warn_mutex);
    outbox.on_warning = nullptr;
  }
  // Nothing can interrupt the look-up of a name, or a connection to a host that is switched off.
  if (has_ended) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Client::send(std::string payload) {
  Outbox& outbox = *outbox_;
  std::unique_lock lock(outbox.mutex);
  outbox.waiting.push_back(std::move(payload));
  if (outbox.queued() <= outbox.address.queue_limit) return;
  outbox.waiting.pop_front();
  const uint64_t dropped = ++outbox.dropped;
  outbox.retain(outbox.dropped_topic, std::to_string(dropped));
  lock.unlock();
  if (dropped == 1)
    outbox.warn("the queue of ", outbox.address.queue_limit,
                " events is full, so the oldest are being dropped");
}

void Client::retain(const std::string& topic, const std::string& payload) {
  const std::lock_guard lock(outbox_->mutex);
  outbox_->retain(topic, payload).expiry.reset();
}

void Client::retain_for(const std::string& topic, const std::string& payload, std::chrono::seconds lifetime,
                        const std::string& afterwards) {
  const std::lock_guard lock(outbox_->mutex);
  Outbox::Retained& entry = outbox_->retain(topic, payload);
  entry.expiry = Clock::now() + lifetime;
  entry.afterwards = afterwards;
}

void Client::flush() {
  Outbox& outbox = *outbox_;
  std::unique_lock lock(outbox.mutex);
  const Clock::time_point start = Clock::now();
  // Retained topics alone are not worth waiting for a broker that is away.
  const auto is_done = [&] {
    return outbox.is_delivered() || (outbox.queued() == 0 && !outbox.trouble.empty());
  };
  while (!is_done() && !outbox.is_interrupted) {
    const Clock::time_point deadline = std::max(start, outbox.last_acknowledgement) + outbox.address.linger;
    if (Clock::now() >= deadline) break;
    outbox.changed.wait_until(lock, deadline);
  }
  if (outbox.is_interrupted) return;
  if (const std::string losses = outbox.take_losses(); !losses.empty())
    fail(ErrorKind::Device, outbox.address.name, ": ", losses);
}

void Client::set_interrupted(bool is_interrupted) {
  const std::lock_guard lock(outbox_->mutex);
  outbox_->is_interrupted = is_interrupted;
  outbox_->changed.notify_all();
}

EventTarget::Backlog Client::backlog() const {
  const std::lock_guard lock(outbox_->mutex);
  return {outbox_->queued(), outbox_->dropped};
}

}  // namespace sinew::mqtt
