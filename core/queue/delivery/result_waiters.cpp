#include "queue/delivery/result_waiters.h"

#include "text/text.h"

namespace outbox {

bool ResultWaiters::tryToAnswer(const std::string& id, const Answer& answer) {
  const auto record = requests_.find(id);
  if (record && record->live()) return false;
  if (const auto position = record ? journal_.positionOf(*record) : std::nullopt) {
    notifier_.answer(answer.set(journal_.read({.after = *position - 1, .limit = 1}).at(0)));
  } else {
    const std::string cause = " has no result to wait for: it is unknown, removed or acknowledged";
    notifier_.answer(answer.refuse(Error(ErrorCode::Invalid, "id: " + inQuotes(id) + cause)));
  }
  return true;
}

void ResultWaiters::ended(const std::string& id) {
  const std::vector<Answer>* waiting = waiters_.find(id);
  if (waiting == nullptr) return;
  for (const Answer& answer : *waiting) tryToAnswer(id, answer);
  waiters_.erase(id);
}

}  // namespace outbox
