#include "queue/inbox.h"

#include <utility>

namespace outbox {

Inbox::Mail Inbox::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(mail_, {});
}

bool Inbox::hasFacts() {
  const std::scoped_lock lock(mutex_);
  return !mail_.facts.empty();
}

void Inbox::shut() {
  {
    const std::scoped_lock lock(mutex_);
    shut_ = true;
  }
  take();
}

void Inbox::offload(Action job, std::function<void(const std::optional<Error>&)> then) {
  environment_.offload([this, job = std::move(job), then = std::move(then)]() mutable {
    std::optional<Error> failure;
    try {
      job();
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      failure = Error(ErrorCode::Storage, error.what());
    }
    job = nullptr;  // What it holds is then let go on the engine's thread, with `then`.
    signal([this, then = std::move(then), failure] {
      --offloaded_;
      then(failure);
    });
  });
  ++offloaded_;
}

}  // namespace outbox
