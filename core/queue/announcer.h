#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "outbox/queue.h"
#include "queue/answer.h"
#include "queue/turn.h"

namespace outbox {

/// Tells listeners and callers what a turn did, in order: its events, then its replies. From the moment a
/// result is journaled, everything is held until a flush, so nobody hears of a result that could be lost.
class Announcer {
 public:
  /// Any thread.
  Subscription listen(Listener listener);

  /// Whether anyone listens for this, so that an event nobody wants is not built.
  template <class Callback>
  [[nodiscard]] bool wanted(Callback Listener::* event) const {
    const auto slots = snapshot();
    for (const auto& slot : *slots) {
      if (slot->attached && slot->listener.*event) return true;
    }
    return false;
  }

  template <class Callback, class... Arguments>
  void event(Callback Listener::* event, Arguments... arguments) {
    events_.push_back([this, event, ... arguments = std::move(arguments)] { emitNow(event, arguments...); });
  }

  template <class Callback, class... Arguments>
  void emitNow(Callback Listener::* event, const Arguments&... arguments) const {
    const auto slots = snapshot();
    for (const auto& slot : *slots) {
      const std::scoped_lock lock(slot->running);
      if (slot->attached && slot->listener.*event) callHost([&] { (slot->listener.*event)(arguments...); });
    }
  }

  void reply(Action action) { replies_.push_back(std::move(action)); }
  template <class T>
  void reply(const Answer<T>& answer, T value) {
    reply([answer, value = std::move(value)]() mutable { answer.resolve(std::move(value)); });
  }

  void resultJournaled();
  /// A result, of this turn or an earlier one, is not flushed.
  [[nodiscard]] bool holding() const { return holding_ || resultThisTurn_; }

  void committed(bool durable);
  void rolledBack();
  /// Outside a transaction: tells what may be told.
  void release();
  /// At the close: what could not be told never will be.
  void dropHeld() { held_.clear(); }

 private:
  struct Slot {
    Listener listener;
    std::recursive_mutex running;  ///< Recursive, so that a listener can end its own subscription.
    std::atomic<bool> attached = true;
  };
  using Slots = std::vector<std::shared_ptr<Slot>>;
  [[nodiscard]] std::shared_ptr<const Slots> snapshot() const;

  mutable std::mutex mutex_;
  std::shared_ptr<const Slots> slots_ = std::make_shared<Slots>();

  std::vector<Action> events_;
  std::vector<Action> replies_;
  std::vector<Action> held_;
  bool resultThisTurn_ = false;
  bool holding_ = false;
};

}  // namespace outbox
