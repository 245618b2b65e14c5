#include "sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace outbox {
namespace {

int localPortOf(curl_socket_t socket) {
  // The port lies at the same place in an IPv4 address.
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  return ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length) == 0 ? ntohs(address.sin6_port) : -1;
}

}  // namespace

void Sockets::watch(CURL* handle) {
  const curl_sockopt_callback opened = [](void* self, curl_socket_t socket, curlsocktype /*purpose*/) {
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);
    static_cast<Sockets*>(self)->open_.insert(socket);
    return CURL_SOCKOPT_OK;
  };
  const curl_closesocket_callback close = [](void* self, curl_socket_t socket) {
    static_cast<Sockets*>(self)->open_.erase(socket);
    return ::close(socket);
  };
  curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, opened);
  curl_easy_setopt(handle, CURLOPT_SOCKOPTDATA, this);
  curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close);
  curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, this);
}

int Sockets::unsentBytes(int localPort) const {
  int bytes = 0;
  for (const curl_socket_t socket : open_) {
    if (localPortOf(socket) != localPort) continue;
#ifdef __APPLE__
    socklen_t length = sizeof bytes;
    ::getsockopt(socket, SOL_SOCKET, SO_NWRITE, &bytes, &length);
#else
    ::ioctl(socket, TIOCOUTQ, &bytes);
#endif
  }
  return bytes;
}

}  // namespace outbox
