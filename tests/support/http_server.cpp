#include "support/http_server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>

#include "text/text.h"

namespace outbox::test {
namespace {

constexpr std::chrono::seconds kServerPatience(30);

int bindLoopback() {
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  // With a small buffer, a server that stops reading is soon felt by the client.
  const int buffer = 64 << 10;
  ::setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (::bind(socket, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    throw std::runtime_error("cannot bind");
  return socket;
}

sockaddr_in addressOf(int socket) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length);
  return address;
}

int portOf(int socket) { return ntohs(addressOf(socket).sin_port); }

/// Holds a port for good, as one end of a connection. macOS is silent at a port that is only bound.
int holdDeadPort() {
  const int holder = bindLoopback();
  const int peer = bindLoopback();
  const sockaddr_in address = addressOf(peer);
  if (::listen(peer, 1) != 0 || ::connect(holder, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw std::runtime_error("cannot hold a port");
  return portOf(holder);
}

}  // namespace

bool HttpExchange::fill(std::size_t most) {
  std::string piece(std::min<std::size_t>(most, 256 << 10), '\0');
  const ssize_t count = ::recv(socket_, piece.data(), piece.size(), 0);
  if (count > 0) buffered_.append(piece, 0, static_cast<std::size_t>(count));
  open_ = open_ && count > 0;
  return count > 0;
}

bool HttpExchange::readHead() {
  while (buffered_.find("\r\n\r\n") == std::string::npos) {
    if (!fill(4096)) return false;
  }
  const std::size_t length = buffered_.find("\r\n\r\n") + 4;
  std::istringstream head(buffered_.substr(0, length));
  buffered_.erase(0, length);
  std::string line;
  std::getline(head >> request.method >> request.target, line);
  while (std::getline(head, line) && !trim(line).empty()) {
    const auto colon = line.find(':');
    const auto [header, isNew] = request.headers.try_emplace(lowerCase(line.substr(0, colon)));
    header->second.append(isNew ? "" : ", ").append(trim(std::string_view(line).substr(colon + 1)));
  }
  return true;
}

bool HttpExchange::readBody(std::size_t most) {
  const auto header = request.headers.find("content-length");
  const std::size_t length = header == request.headers.end() ? 0 : std::stoul(header->second);
  for (std::size_t left = std::min(most, length - request.body.size()); left > 0;) {
    if (buffered_.empty() && !fill(left)) return false;
    const std::size_t count = std::min(left, buffered_.size());
    request.body.append(buffered_, 0, count);
    buffered_.erase(0, count);
    left -= count;
  }
  return true;
}

void HttpExchange::respond(int status, const std::string& body, const std::string& headers) {
  if (!readBody()) return;
  write("HTTP/1.1 " + std::to_string(status) + " Status\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" +
        headers + "\r\n" + body);
}

bool HttpExchange::write(const std::string& bytes) const {
  return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

void HttpExchange::stall() {
#ifdef __APPLE__
  // There a poll that has seen unread bytes misses the hang-up after them.
  for (pollfd wait{socket_, POLLHUP, 0}; wait.revents == 0;) ::poll(&wait, 1, 20);
#else
  pollfd wait{socket_, POLLRDHUP, 0};
  ::poll(&wait, 1, -1);
#endif
  hangUp();
}

void HttpExchange::drain() {
  while (fill(SIZE_MAX)) buffered_.clear();
}

HttpServer::HttpServer(Handler handler)
    : handler_(std::move(handler)), listener_(bindLoopback()), port_(portOf(listener_)) {
  ::listen(listener_, SOMAXCONN);
  acceptor_ = std::thread([this] {
    for (int socket = 0; (socket = ::accept(listener_, nullptr, nullptr)) >= 0;) {
      ::fcntl(socket, F_SETFD, FD_CLOEXEC);
      const std::scoped_lock lock(mutex_);
      threads_.emplace_back([this, socket, number = static_cast<int>(sockets_.size())] { serve(socket, number); });
      sockets_.push_back(socket);
    }
  });
}

HttpServer::~HttpServer() {
#ifdef __APPLE__
  ::close(listener_);  // There this ends an accept, and a shutdown does not.
  acceptor_.join();
#else
  ::shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  ::close(listener_);
#endif
  {
    const std::scoped_lock lock(mutex_);
    for (const int socket : sockets_) ::shutdown(socket, SHUT_RDWR);
  }
  for (std::thread& thread : threads_) thread.join();
}

void HttpServer::serve(int socket, int connection) {
  std::string buffered;
  for (bool open = true; open;) {
    HttpExchange exchange(socket, buffered);
    if (!exchange.readHead()) break;
    exchange.request.connection = connection;
    std::unique_lock lock(mutex_);
    ++begun_;
    changed_.notify_all();
    lock.unlock();
    handler_(exchange);
    open = exchange.open_;
    lock.lock();
    finished_.push_back(std::move(exchange.request));
    changed_.notify_all();
  }
  const std::scoped_lock lock(mutex_);
  sockets_[static_cast<std::size_t>(connection)] = -1;
  ::close(socket);
}

std::string HttpServer::url(const std::string& target) const {
  return "http://127.0.0.1:" + std::to_string(port_) + target;
}

std::vector<HttpRequest> HttpServer::finished(std::size_t atLeast) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, kServerPatience, [&] { return finished_.size() >= atLeast; })) {
    throw std::runtime_error("the server finished only " + std::to_string(finished_.size()) + " requests");
  }
  return finished_;
}

std::size_t HttpServer::begun(std::size_t atLeast) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, kServerPatience, [&] { return begun_ >= atLeast; })) {
    throw std::runtime_error("the server saw only " + std::to_string(begun_) + " requests");
  }
  return begun_;
}

std::string HttpServer::deadUrl() {
  static const int kPort = holdDeadPort();
  return "http://127.0.0.1:" + std::to_string(kPort) + '/';
}

}  // namespace outbox::test
