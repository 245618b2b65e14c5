#pragma once

#include "queue/delivery/notifier.h"
#include "queue/turn.h"
#include "store/store.h"

namespace outbox {

/// The callers of Queue::wait.
class ResultWaiters {
 public:
  ResultWaiters(RequestTable& requests, Journal& journal, Notifier& notifier)
      : requests_(requests), journal_(journal), notifier_(notifier) {}

  void wait(const std::string& id, const Answer& answer) {
    if (!tryToAnswer(id, answer)) waiters_.edit(id).push_back(answer);
  }
  /// In the turn in which a request gets a result or is removed.
  void ended(const std::string& id);
  void endTurn(bool committed) { waiters_.endTurn(committed); }
  /// At the close.
  void drop() { waiters_ = {}; }

 private:
  /// False if the request is still live.
  bool tryToAnswer(const std::string& id, const Answer& answer);

  RequestTable& requests_;
  Journal& journal_;
  Notifier& notifier_;
  TurnMap<std::string, std::vector<Answer>> waiters_;
};

}  // namespace outbox
