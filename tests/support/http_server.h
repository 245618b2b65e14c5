#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace outbox::test {

struct HttpRequest {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string body;                            ///< As much as the handler read.
  int connection = 0;                          ///< Which connection it came on, from 0.
};

/// One request, whose head has been read. The handler decides the rest, down to the byte.
class HttpExchange {
 public:
  HttpExchange(int socket, std::string& buffered) : socket_(socket), buffered_(buffered) {}

  HttpRequest request;

  /// Reads up to this much more of the body. False if the client left first.
  bool readBody(std::size_t most = SIZE_MAX);
  /// Reads the rest of the body, and answers. Each of `headers` ends in CRLF.
  void respond(int status, const std::string& body = {}, const std::string& headers = {});
  /// False if the client has left.
  bool write(const std::string& bytes) const;
  /// Ends the connection when the handler returns.
  void hangUp() { open_ = false; }
  /// Reads nothing more, until the client leaves or the server stops.
  void stall();
  /// Reads and drops what comes, until the client leaves or the server stops.
  void drain();

 private:
  friend class HttpServer;
  bool readHead();
  bool fill(std::size_t most);

  int socket_;
  std::string& buffered_;
  bool open_ = true;
};

/// HTTP/1.1 on a loopback port, with a thread for each connection.
class HttpServer {
 public:
  using Handler = std::function<void(HttpExchange&)>;

  explicit HttpServer(Handler handler = [](HttpExchange& exchange) { exchange.respond(200); });
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] std::string url(const std::string& target = "/") const;
  /// The requests whose handlers have returned, once there are at least this many. Throws after 30 s.
  std::vector<HttpRequest> finished(std::size_t atLeast = 0);
  /// The number of requests whose heads have come, once it is at least this. Throws after 30 s.
  std::size_t begun(std::size_t atLeast = 0);

  /// A loopback URL at which connections are refused.
  static std::string deadUrl();

 private:
  void serve(int socket, int connection);

  Handler handler_;
  int listener_;
  int port_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t begun_ = 0;
  std::vector<HttpRequest> finished_;
  std::vector<int> sockets_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

}  // namespace outbox::test
