#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "os/environment.h"
#include "queue/commands.h"
#include "queue/turn.h"

namespace outbox {

/// The only way into the engine from other threads.
class Inbox {
 public:
  struct Mail {
    std::vector<Action> signals;  ///< Run once, before a turn. They must not touch the store.
    std::vector<Action> facts;    ///< Run in each turn until one commits: they cannot be refused.
    std::vector<Command> commands;
  };

  explicit Inbox(Environment& environment) : environment_(environment) {}

  void signal(Action action) { put(&Mail::signals, std::move(action)); }
  void fact(Action action) { put(&Mail::facts, std::move(action)); }
  void command(Command command) { put(&Mail::commands, std::move(command)); }
  Mail take();
  bool hasFacts();
  /// From now on mail is dropped, which answers its callers with Closed.
  void shut();

  /// On the engine's thread: runs `job` on another, then `then` as a signal, with the Error that it threw.
  void offload(Action job, std::function<void(const std::optional<Error>&)> then);
  [[nodiscard]] bool offloading() const { return offloaded_ > 0; }

  /// Long jobs watch this, and give up.
  std::atomic<bool> closing = false;

 private:
  template <class T>
  void put(std::vector<T> Mail::* list, T item) {
    {
      const std::scoped_lock lock(mutex_);
      if (shut_) return;
      (mail_.*list).push_back(std::move(item));
    }
    environment_.wake();
  }

  Environment& environment_;
  std::mutex mutex_;
  Mail mail_;
  bool shut_ = false;
  int offloaded_ = 0;
};

}  // namespace outbox
