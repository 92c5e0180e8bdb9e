#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace sinew::test {

/// Serves a folder over HTTP on loopback, for as long as it lives. As a proxy, it answers for any host
/// from the same folder.
class WebServer {
 public:
  explicit WebServer(std::string folder);
  ~WebServer();

  /// Without a slash at the end. Under `/moved` it redirects, and under `/cut` it hangs up half way. Under
  /// `/flaky` it is first busy, then hangs up half way, and then answers.
  std::string url() const;
  /// What was asked for, in order.
  std::vector<std::string> requests() const;

 private:
  void serve();
  std::string answer(std::string target) const;

  std::string folder_;
  int socket_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace sinew::test
