#include "server.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "outbox/command_socket.h"
#include "protocol/session.h"
#include "text/url.h"

namespace outbox {
namespace ipc {

using namespace std::chrono_literals;

struct Server::Connection {
  Connection(Queue& queue, Descriptor socket, const Bell& bell)
      : channel(std::move(socket)),
        session(queue, [this, &bell](const std::string& message) { send(message, bell); }) {}

  /// Any thread. The queue never waits for a client: one that does not read is dropped.
  void send(std::string_view line, const Bell& bell) {
    constexpr std::size_t kWriteNowBytes = 64 << 10;
    constexpr std::size_t kMostUnsentBytes = 256 << 20;
    const std::scoped_lock lock(mutex);
    if (broken) return;
    const std::size_t before = channel.unsent();
    channel.queueLine(line);
    if (channel.unsent() / kWriteNowBytes > before / kWriteNowBytes)
      broken = !channel.flush() || channel.unsent() > kMostUnsentBytes;
    if (before == 0 || broken) bell.ring();
  }

  /// False if it is broken.
  bool flush() {
    const std::scoped_lock lock(mutex);
    return !broken && channel.flush();
  }

  bool hasUnsent() {
    const std::scoped_lock lock(mutex);
    return channel.unsent() > 0;
  }

  std::mutex mutex;  ///< For the channel's outgoing half.
  Channel channel;
  bool broken = false;
  bool watching = false;
  protocol::Session session;  // Last, so that it stops sending first.
};

Server::Server(Queue& queue, std::string directory, Options options)
    : queue_(queue),
      directory_(std::move(directory)),
      onYield_(std::move(options.onYield)),
      listener_(listenIn(directory_)) {
  if (options.connection) add(std::move(options.connection));
  thread_ = std::thread([this] { loop(); });
}

Server::~Server() {
  ::unlink(socketPath(directory_).c_str());
  closing_ = true;
  bell_.ring();
  thread_.join();
}

void Server::loop() {
  try {
    while (!closing_) serveOnce(true, -1);
    // Answers keep the order of their calls, so this one comes after all that can be given now.
    queue_.outlook().get();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): clients see the socket close, and go elsewhere.
  }
  listener_ = {};
  const auto giveUp = std::chrono::steady_clock::now() + 2s;
  while (std::ranges::any_of(connections_, &Connection::hasUnsent) && std::chrono::steady_clock::now() < giveUp) {
    serveOnce(false, 100);
  }
  connections_.clear();
}

void Server::serveOnce(bool reading, int timeoutMs) {
  std::vector<pollfd> waits{{bell_.fd(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
  for (Connection& connection : connections_) {
    waits.push_back({connection.channel.fd(),
                     static_cast<short>((reading ? POLLIN : 0) | (connection.hasUnsent() ? POLLOUT : 0)), 0});
  }
  ::poll(waits.data(), static_cast<nfds_t>(waits.size()), timeoutMs);
  if (waits[0].revents != 0) bell_.silence();

  auto wait = waits.begin() + 2;
  connections_.remove_if([&](Connection& connection) {
    const bool readable = ((wait++)->revents & ~POLLOUT) != 0;
    const bool alive = (!readable || (reading && read(connection))) && connection.flush();
    if (!alive && connection.watching) countWatcher(-1);
    return !alive;
  });
  if (waits[1].revents == 0) return;
  if (Descriptor socket = acceptFrom(listener_)) add(std::move(socket));
}

void Server::add(Descriptor socket) { connections_.emplace_back(queue_, std::move(socket), bell_); }

bool Server::read(Connection& connection) {
  if (!connection.channel.receive()) return false;
  while (const auto line = connection.channel.nextLine()) take(connection, *line);
  return true;
}

void Server::take(Connection& connection, std::string_view line) {
  if (line == kWatching) {
    if (!std::exchange(connection.watching, true)) countWatcher(1);
  } else if (line == kYield && onYield_) {
    connection.send(std::string(kLeaving) + std::to_string(watchers_), bell_);
    onYield_();
  } else if (line == kYield) {
    connection.send(kStaying, bell_);
  } else {
    const std::string_view command = line.substr(0, line.find('\t'));
    connection.session.handle(command, line.substr(std::min(command.size() + 1, line.size())));
  }
}

void Server::countWatcher(int change) {
  const std::scoped_lock lock(watchersMutex_);
  watchers_ += change;
  watchersChanged_.notify_all();
}

void Server::awaitWatchers(int count) {
  std::unique_lock lock(watchersMutex_);
  watchersChanged_.wait_for(lock, 1s, [&] { return watchers_ >= count; });
}

}  // namespace ipc

CommandSocket::CommandSocket(Queue& queue, const std::string& directory)
    : server_(std::make_unique<ipc::Server>(queue, toPath(directory, "directory"), ipc::Server::Options())) {}

CommandSocket::~CommandSocket() = default;

}  // namespace outbox
