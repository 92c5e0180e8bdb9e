#include <gio/gio.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/error.h"
#include "core/motion/formats/vmc.h"
#include "tools/pose/signals.h"
#include "tools/pose/writer.h"

namespace sinew::tools {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A longer time between two frames, as when a camera was lost, is not waited out.
constexpr Seconds kLongestReplayedPause{1};

struct Unref {
  void operator()(void* object) const { g_object_unref(object); }
};
template <typename T>
using Owned = std::unique_ptr<T, Unref>;

Owned<GSocketAddress> resolve(const std::string& target) {
  // The text is not quoted, as a URL may hold a password.
  if (target.find_first_of("@/") != std::string::npos) fail("--vmc takes HOST or HOST:PORT, and no URL");
  g_autoptr(GError) error = nullptr;
  g_autoptr(GSocketConnectable) name = g_network_address_parse(target.c_str(), kVmcPort, &error);
  // The resolver would take a lone number for an address.
  if (!name || target.find_first_not_of("0123456789") == std::string::npos ||
      g_network_address_get_port(G_NETWORK_ADDRESS(name)) == 0)
    fail("--vmc is '", target, "'; give HOST or HOST:PORT, as in localhost:", kVmcPort);

  g_autoptr(GSocketAddressEnumerator) addresses = g_socket_connectable_enumerate(name);
  Owned<GSocketAddress> found;
  // Nothing tells a sender that it is unheard, and most marionettes listen on IPv4 only.
  while (Owned<GSocketAddress> address{g_socket_address_enumerator_next(addresses, nullptr, &error)}) {
    if (g_socket_address_get_family(address.get()) == G_SOCKET_FAMILY_IPV4) return address;
    if (!found) found = std::move(address);
  }
  if (!found)
    fail("--vmc is '", target, "', which cannot be found", error ? concat(": ", error->message) : "");
  return found;
}

/// Drives one avatar over UDP. A file is played at its own speed.
class VmcWriter final : public Writer {
 public:
  explicit VmcWriter(const WriterSetup& setup) : target_(setup.path), address_(resolve(target_)) {
    const auto person = setup.options.person > 0 ? std::optional(setup.options.person) : std::nullopt;
    for (const Input& input : setup.inputs) {
      if (input.layout.skeleton) performers_.try_emplace(input.name, *input.layout.skeleton, person);
    }
    g_autoptr(GError) error = nullptr;
    socket_.reset(g_socket_new(g_socket_address_get_family(address_.get()), G_SOCKET_TYPE_DATAGRAM,
                               G_SOCKET_PROTOCOL_UDP, &error));
    if (!socket_) fail("cannot send to ", target_, ": ", error->message);
    g_socket_set_blocking(socket_.get(), false);
  }

 private:
  void on_open(bool is_live) override { is_live_ = is_live; }

  void on_frame(const FrameRecord& frame) override {
    if (!is_live_ && !is_interrupted()) wait_for(frame.seconds());
    const double seconds = Seconds(Clock::now() - start_).count();
    for (const std::string& packet : performers_.at(frame.input).packets(frame, seconds)) send(packet);
  }

  void wait_for(double time) {
    const Seconds step =
        std::clamp(Seconds(time - last_time_.value_or(time)), Seconds(0), kLongestReplayedPause);
    last_time_ = time;
    // After a late frame the next ones do not hurry.
    due_ = std::max(due_ + std::chrono::duration_cast<Clock::duration>(step), Clock::now());
    std::this_thread::sleep_until(due_);
  }

  /// A network that is down for a while must not end the other outputs, and the next frame replaces this one.
  void send(const std::string& packet) {
    g_autoptr(GError) error = nullptr;
    g_socket_send_to(socket_.get(), address_.get(), packet.data(), packet.size(), nullptr, &error);
    if (!std::exchange(is_failing_, error != nullptr) && error)
      std::cerr << concat("sinew: cannot send to ", target_, ": ", error->message, "; trying again\n");
  }

  std::string target_;
  Owned<GSocketAddress> address_;
  Owned<GSocket> socket_;
  std::map<std::string, VmcPerformer> performers_;
  bool is_live_ = false;
  bool is_failing_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point due_;
  std::optional<double> last_time_;
};

}  // namespace

std::unique_ptr<Writer> make_vmc_writer(const WriterSetup& setup) {
  return std::make_unique<VmcWriter>(setup);
}

}  // namespace sinew::tools
