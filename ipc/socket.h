#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

// The socket in a queue's folder. Each line to the owner is a protocol command, with a tab and its payload
// after it if it has one; each line back is a protocol message.

namespace outbox::ipc {

/// A worker or a program asks the owner for the folder. The answer is kStaying, or kLeaving and the number of watchers.
constexpr std::string_view kYield = "yield";
constexpr std::string_view kStaying = "staying";
constexpr std::string_view kLeaving = "leaving ";
/// The sender follows events, and will connect again as soon as the owner changes.
constexpr std::string_view kWatching = "watching";

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

std::string socketPath(const std::string& directory);
/// For the folder's owner: replaces a socket that an earlier one left. Throws DiskError.
Descriptor listenIn(const std::string& directory);
/// Empty if nobody is connecting, or another user is.
Descriptor acceptFrom(const Descriptor& listener);
/// Empty if no owner of this user listens.
Descriptor connectTo(const std::string& directory);
/// Two connected sockets. Throws DiskError.
std::pair<Descriptor, Descriptor> socketPair();

/// Lines in both directions over a socket. No call blocks.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }

  /// Reads what has arrived. False once the peer is gone, or has sent a line that no command can be.
  bool receive();
  /// Good until the next receive().
  std::optional<std::string_view> nextLine();

  void queueLine(std::string_view line);
  /// Writes what the socket takes. False if the peer is gone.
  bool flush();
  [[nodiscard]] std::size_t unsent() const { return out_.size() - written_; }

 private:
  Descriptor socket_;
  std::string in_;
  std::size_t lineStart_ = 0;
  std::size_t searched_ = 0;
  std::string out_;
  std::size_t written_ = 0;
};

/// Lets any thread end another's poll().
class Bell {
 public:
  Bell() : ends_(socketPair()) {}
  [[nodiscard]] int fd() const { return ends_.first.get(); }
  void ring() const;
  void silence() const;

 private:
  std::pair<Descriptor, Descriptor> ends_;
};

}  // namespace outbox::ipc
