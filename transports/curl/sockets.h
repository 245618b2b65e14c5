#pragma once

#include <curl/curl.h>

#include <set>

namespace outbox {

/// The sockets that libcurl has open, which it does not name while a transfer uses them.
class Sockets {
 public:
  /// Has the handle report its sockets here. This object must outlive its connections.
  void watch(CURL* handle);

  /// The bytes that the connection on this local port has written and its peer has not yet taken.
  [[nodiscard]] int unsentBytes(int localPort) const;

 private:
  std::set<curl_socket_t> open_;
};

}  // namespace outbox
