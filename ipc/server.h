#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "outbox/queue.h"
#include "socket.h"

namespace outbox::ipc {

/// Serves a queue on the socket in its folder, from one thread of its own.
class Server {
 public:
  struct Options {
    /// Called on the server's thread when a worker asks for the folder. Without it, the owner stays.
    std::function<void()> onYield{};
    /// One connection that is served from the start.
    Descriptor connection{};
  };

  Server(Queue& queue, std::string directory, Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Answers the commands that it has carried out, so a client can send the others to the next owner.
  ~Server();

  /// Gives the watchers of the last owner a moment to connect, so that they miss no event.
  void awaitWatchers(int count);

 private:
  struct Connection;

  void loop();
  void serveOnce(bool reading, int timeoutMs);
  bool read(Connection& connection);
  void take(Connection& connection, std::string_view line);
  void add(Descriptor socket);
  void countWatcher(int change);

  Queue& queue_;
  std::string directory_;
  std::function<void()> onYield_;
  Descriptor listener_;
  Bell bell_;
  std::list<Connection> connections_;
  std::atomic<bool> closing_ = false;

  std::mutex watchersMutex_;
  std::condition_variable watchersChanged_;
  int watchers_ = 0;

  std::thread thread_;
};

}  // namespace outbox::ipc
