#include "queue/announcer.h"

#include <iterator>

namespace outbox {

Subscription Announcer::listen(Listener listener) {
  auto slot = std::make_shared<Slot>();
  slot->listener = std::move(listener);
  const std::scoped_lock lock(mutex_);
  auto slots = std::make_shared<Slots>(*slots_);
  std::erase_if(*slots, [](const auto& other) { return !other->attached; });
  slots->push_back(slot);
  slots_ = std::move(slots);
  return {slot.get(), [slot](void* /*same*/) {
            const std::scoped_lock running(slot->running);
            slot->attached = false;
          }};
}

std::shared_ptr<const Announcer::Slots> Announcer::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return slots_;
}

void Announcer::resultJournaled() {
  if (!std::exchange(resultThisTurn_, true)) reply([this] { emitNow(&Listener::onResults); });
}

void Announcer::committed(bool durable) {
  holding_ = holding() && !durable;
  for (auto* list : {&events_, &replies_}) {
    held_.insert(held_.end(), std::move_iterator(list->begin()), std::move_iterator(list->end()));
  }
  rolledBack();
}

void Announcer::rolledBack() {
  events_.clear();
  replies_.clear();
  resultThisTurn_ = false;
}

void Announcer::release() {
  if (holding_) return;
  for (const Action& tell : std::exchange(held_, {})) tell();
}

}  // namespace outbox
