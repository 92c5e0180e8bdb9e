#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>

#include "core/base/error.h"

namespace sinew::test {

/// Takes datagrams on a free port of loopback.
class UdpListener {
 public:
  UdpListener() : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
    auto* address = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    if (bind(socket_, address, size) != 0 || getsockname(socket_, address, &size) != 0)
      fail("no UDP port is free");
  }
  ~UdpListener() { close(socket_); }
  UdpListener(const UdpListener&) = delete;
  UdpListener& operator=(const UdpListener&) = delete;

  std::string address() const { return concat("127.0.0.1:", ntohs(address_.sin_port)); }

  /// What has come since the last call, end to end. A datagram is cut at the size of an Ethernet frame.
  std::string received() const {
    std::string bytes;
    std::array<char, 1472> packet{};
    for (ssize_t count = 0; (count = recv(socket_, packet.data(), packet.size(), MSG_DONTWAIT)) > 0;)
      bytes.append(packet.data(), count);
    return bytes;
  }

 private:
  int socket_;
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

}  // namespace sinew::test
