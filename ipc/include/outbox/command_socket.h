#pragma once

#include <memory>
#include <string>

#include "outbox/queue.h"

namespace outbox {

namespace ipc {
class Server;
}

/// As Queue's constructor, but a command that only holds the folder, such as `outbox watch`, is asked to give way.
/// `transport` is called for each try. Throws Error (Locked) if a worker or another program has the folder.
std::unique_ptr<Queue> openQueue(const Options& options, const std::function<std::unique_ptr<Transport>()>& transport);

/// Lets the `outbox` command work on a queue that this program owns, through a socket in its folder that only
/// the same user can reach. Destroy it before the queue, and not in one of the queue's callbacks.
class CommandSocket {
 public:
  /// `directory` is the queue's. Throws Error (Storage).
  CommandSocket(Queue& queue, const std::string& directory);
  CommandSocket(const CommandSocket&) = delete;
  CommandSocket& operator=(const CommandSocket&) = delete;
  ~CommandSocket();

 private:
  std::unique_ptr<ipc::Server> server_;
};

}  // namespace outbox
