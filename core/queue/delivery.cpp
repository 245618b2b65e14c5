#include "queue/delivery.h"

#include "text/text.h"

namespace outbox {

Delivery::Delivery(Context& context, Ledger& ledger) : context_(context), ledger_(ledger) {
  ledger.onEnded = [this](const std::string& id) { ended(id); };
}

bool Delivery::answer(const std::string& id, const Answer<Result>& answer) {
  const auto record = context_.store.requests.find(id);
  if (record && record->live()) return false;
  Journal& journal = context_.store.journal;
  if (const auto position = record ? journal.positionOf(id, record->generation) : std::nullopt) {
    context_.announcer.reply(answer, journal.read({.after = *position - 1, .limit = 1}).at(0));
  } else {
    const Error error(ErrorCode::Invalid,
                      "id: " + inQuotes(id) + " has no result to wait for: it is unknown, removed or acknowledged");
    context_.announcer.reply([answer, error] { answer.reject(error); });
  }
  return true;
}

void Delivery::wait(const std::string& id, const Answer<Result>& answer) {
  if (this->answer(id, answer)) return;
  waiters_[id].push_back(answer);
  context_.turn.onRollback.emplace_back([this, id] {
    waiters_[id].pop_back();
    if (waiters_[id].empty()) waiters_.erase(id);
  });
}

void Delivery::ended(const std::string& id) {
  const auto found = waiters_.find(id);
  if (found == waiters_.end()) return;
  for (const Answer<Result>& waiter : found->second) answer(id, waiter);
  context_.turn.onRollback.emplace_back([this, entry = *found] { waiters_.insert(entry); });
  waiters_.erase(found);
}

void Delivery::acknowledge(const std::vector<std::string>& eventIds) {
  for (const std::string& eventId : eventIds) {
    const auto source = context_.store.journal.erase(eventId);
    if (!source) continue;
    context_.store.markForScrub();
    const auto record = context_.store.requests.find(source->id);
    const bool current = record && record->generation == source->generation;
    if (current && (record->state == State::Completed || record->state == State::Cancelled)) ledger_.remove(*record);
  }
}

}  // namespace outbox
