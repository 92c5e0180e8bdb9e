#include "tests/tools/web_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "tests/support/process.h"

namespace sinew::test {
namespace {

std::string requested_target(int connection) {
  std::string head;
  for (char letter = 0; !head.ends_with("\r\n\r\n") && read(connection, &letter, 1) == 1;) head += letter;
  std::string method;
  std::string target;
  std::istringstream(head) >> method >> target;
  return target;
}

std::string response(const std::string& status, const std::string& body) {
  return concat("HTTP/1.1 ", status,
                "\r\nAccept-Ranges: none\r\nConnection: close\r\nContent-Length: ", body.size(), "\r\n\r\n",
                body);
}

bool strip_prefix(std::string& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.erase(0, prefix.size());
  return true;
}

}  // namespace

WebServer::WebServer(std::string folder)
    : folder_(std::move(folder)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* general = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket_, general, size) != 0 || listen(socket_, 8) != 0 ||
      getsockname(socket_, general, &size) != 0)
    fail("cannot listen on loopback");
  port_ = ntohs(address.sin_port);
  thread_ = std::thread(&WebServer::serve, this);
}

WebServer::~WebServer() {
  shutdown(socket_, SHUT_RDWR);
  thread_.join();
  close(socket_);
}

std::string WebServer::url() const { return concat("http://127.0.0.1:", port_); }

std::vector<std::string> WebServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void WebServer::serve() {
  for (int connection; (connection = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
       close(connection)) {
    const std::string target = requested_target(connection);
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(target);
    }
    const std::string reply = answer(target);
    send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

std::string WebServer::answer(std::string target) const {
  if (strip_prefix(target, "http://")) target.erase(0, target.find('/'));
  if (strip_prefix(target, "/moved")) return response("302 Found\r\nLocation: " + target, "");
  const auto times_asked = std::ranges::count(requests(), target);
  const bool is_flaky = strip_prefix(target, "/flaky");
  if (is_flaky && times_asked == 1) return response("503 Service Unavailable", "");
  const bool is_cut = strip_prefix(target, "/cut") || (is_flaky && times_asked == 2);
  const std::string body = text_in(folder_ + target + (target.ends_with('/') ? "index.html" : ""));
  const std::string whole = response(body.empty() ? "404 Not Found" : "200 OK", body);
  return is_cut ? whole.substr(0, whole.size() - body.size() / 2) : whole;
}

}  // namespace sinew::test
