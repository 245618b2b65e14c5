#include "socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "os/disk.h"
#include "text/refusal.h"

namespace outbox::ipc {
namespace {

constexpr std::string_view kName = "/outbox.sock";

Descriptor configured(int fd) {
  if (fd >= 0) {
    ::fcntl(fd, F_SETFD, FD_CLOEXEC);
    ::fcntl(fd, F_SETFL, O_NONBLOCK);
  }
  return Descriptor(fd);
}

/// A short path to a folder, for as long as this lives.
#ifdef __APPLE__
class Shortcut {
 public:
  // Not in $TMPDIR, which may be long too. Nobody else can change what is in the new folder.
  explicit Shortcut(const std::string& directory) {
    if (::mkdtemp(home_.data()) == nullptr || ::symlink(directory.c_str(), path().c_str()) != 0) {
      throw DiskError(errno, "make a link to", directory);
    }
  }
  Shortcut(const Shortcut&) = delete;
  Shortcut& operator=(const Shortcut&) = delete;
  ~Shortcut() {
    const int cause = errno;  // That of the call which used the path.
    ::unlink(path().c_str());
    ::rmdir(home_.c_str());
    errno = cause;
  }

  [[nodiscard]] std::string path() const { return home_ + "/queue"; }

 private:
  std::string home_ = "/tmp/outbox-XXXXXX";
};
#else
class Shortcut {
 public:
  explicit Shortcut(const std::string& directory)
      : folder_(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(folder_.get()); }

 private:
  Descriptor folder_;
};
#endif

/// The socket's address, which has room for about a hundred bytes.
class Address {
 public:
  explicit Address(const std::string& directory) {
    std::string path = socketPath(directory);
    if (path.size() >= sizeof address_.sun_path) path = socketPath(shortcut_.emplace(directory).path());
    address_.sun_family = AF_UNIX;
    path.copy(&address_.sun_path[0], path.size());
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  std::optional<Shortcut> shortcut_;
  sockaddr_un address_{};
};

/// Root can read the queue's files anyway.
bool peerIsTrusted(const Descriptor& socket, bool weAreTheClient) {
#ifdef __APPLE__
  uid_t user = 0;
  gid_t group = 0;
  if (::getpeereid(socket.get(), &user, &group) != 0) return false;
#else
  ucred peer{};
  socklen_t length = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) return false;
  const uid_t user = peer.uid;
#endif
  return user == ::geteuid() || (weAreTheClient ? ::geteuid() : user) == 0;
}

bool wouldBlock() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::string socketPath(const std::string& directory) { return directory + std::string(kName); }

Descriptor listenIn(const std::string& directory) {
  const std::string path = socketPath(directory);
  ::unlink(path.c_str());
  Descriptor socket = configured(::socket(AF_UNIX, SOCK_STREAM, 0));
  const bool listening = socket && ::bind(socket.get(), Address(directory).get(), sizeof(sockaddr_un)) == 0 &&
                         ::chmod(path.c_str(), 0600) == 0 && ::listen(socket.get(), SOMAXCONN) == 0;
  if (!listening) throw DiskError(errno, "listen on", path);
  return socket;
}

Descriptor acceptFrom(const Descriptor& listener) {
  Descriptor socket = configured(::accept(listener.get(), nullptr, nullptr));
  return socket && peerIsTrusted(socket, false) ? std::move(socket) : Descriptor();
}

Descriptor connectTo(const std::string& directory) {
  Descriptor socket = configured(::socket(AF_UNIX, SOCK_STREAM, 0));
  const bool connected = socket && ::connect(socket.get(), Address(directory).get(), sizeof(sockaddr_un)) == 0;
  return connected && peerIsTrusted(socket, true) ? std::move(socket) : Descriptor();
}

std::pair<Descriptor, Descriptor> socketPair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw DiskError(errno, "open", "a pair of sockets");
  return {configured(ends[0]), configured(ends[1])};
}

bool Channel::receive() {
  constexpr std::size_t kLongestLine = limits::kLineBytes + (1 << 20);
  in_.erase(0, lineStart_);
  searched_ -= std::exchange(lineStart_, 0);
  std::array<char, 64 << 10> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init): recv fills it.
  const ssize_t count = ::recv(fd(), buffer.data(), buffer.size(), 0);
  if (count <= 0) return count < 0 && wouldBlock();
  in_.append(buffer.data(), static_cast<std::size_t>(count));
  return searched_ <= kLongestLine;
}

std::optional<std::string_view> Channel::nextLine() {
  const auto end = in_.find('\n', searched_);
  searched_ = end == std::string::npos ? in_.size() : end + 1;
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = std::exchange(lineStart_, searched_);
  return std::string_view(in_).substr(start, end - start);
}

void Channel::queueLine(std::string_view line) { out_.append(line) += '\n'; }

bool Channel::flush() {
  while (unsent() > 0) {
    const ssize_t count = ::send(fd(), out_.data() + written_, unsent(), MSG_NOSIGNAL);
    if (count < 0 && !wouldBlock()) return false;
    if (count < 0) break;
    written_ += static_cast<std::size_t>(count);
  }
  if (written_ >= unsent()) out_.erase(0, std::exchange(written_, 0));
  return true;
}

void Bell::ring() const { ::send(ends_.second.get(), "!", 1, MSG_NOSIGNAL); }

void Bell::silence() const {
  std::array<char, 256> rings{};
  ::recv(fd(), rings.data(), rings.size(), 0);
}

}  // namespace outbox::ipc
