#include <poll.h>

#include <thread>

#include "claim.h"
#include "outbox/command_socket.h"
#include "text/url.h"

namespace outbox {
namespace {

using namespace std::chrono_literals;

/// Asks the owner for the folder. False if it stays, or gives no answer in time.
bool agreesToLeave(ipc::Descriptor socket) {
  ipc::Channel channel(std::move(socket));
  channel.queueLine(ipc::kYield);
  channel.flush();
  for (pollfd wait{channel.fd(), POLLIN, 0}; ::poll(&wait, 1, 3000) != 0;) {
    if (!channel.receive()) return true;  // It was leaving anyway.
    if (const auto line = channel.nextLine()) return *line != ipc::kStaying;
  }
  return false;
}

}  // namespace

std::unique_ptr<Queue> openQueue(const Options& options, const std::function<std::unique_ptr<Transport>()>& transport) {
  ipc::Descriptor claim;
  // A command has no socket while it opens or closes the queue. An owner that has none for longer is no command.
  for (auto giveUp = std::chrono::steady_clock::now() + 3s;; std::this_thread::sleep_for(5ms)) {
    try {
      return std::make_unique<Queue>(options, transport());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Locked || std::chrono::steady_clock::now() > giveUp) throw;
      const std::string directory = toPath(options.directory, "directory");
      if (!claim) claim = ipc::claimFolder(directory);
      if (ipc::Descriptor socket = ipc::connectTo(directory)) {
        if (!agreesToLeave(std::move(socket))) throw;
        giveUp = std::chrono::steady_clock::now() + 30s;
      }
    }
  }
}

}  // namespace outbox
