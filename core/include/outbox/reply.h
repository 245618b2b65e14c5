#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "outbox/error.h"

namespace outbox {

/// The value of a call that gives none.
struct Done {};

template <class T>
class Promise;

/// The answer to a call on a Queue. The call goes ahead whether or not its Reply is kept. Use one of
/// get() and then(), once.
template <class T = Done>
class [[nodiscard]] Reply {
 public:
  /// Waits for the answer. Throws the Error of a refusal. In a callback from the queue it would wait
  /// for itself, so there it throws Error (Invalid).
  T get() {
    std::unique_lock lock(shared_->mutex);
    if (!shared_->settled && shared_->answerer == std::this_thread::get_id()) {
      throw Error(ErrorCode::Invalid, "get() cannot wait on the queue's own thread; use then()");
    }
    shared_->changed.wait(lock, [&] { return shared_->settled; });
    if (auto& value = shared_->value) return std::move(*value);
    throw shared_->error.value_or(Error(ErrorCode::Closed, "the call has no answer"));
  }

  /// Calls one of the two on the queue's thread, or at once if the answer is already there.
  void then(std::function<void(T)> onValue, std::function<void(const Error&)> onError) {
    std::unique_lock lock(shared_->mutex);
    shared_->onValue = std::move(onValue);
    shared_->onError = std::move(onError);
    if (shared_->settled) shared_->callBack(lock);
  }

 private:
  friend class Promise<T>;

  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::thread::id answerer;
    bool settled = false;
    std::optional<T> value;
    std::optional<Error> error;
    std::function<void(T)> onValue;
    std::function<void(const Error&)> onError;

    void callBack(std::unique_lock<std::mutex>& lock) {
      const auto succeed = std::exchange(onValue, nullptr);
      const auto fail = std::exchange(onError, nullptr);
      lock.unlock();
      if (error && fail) fail(*error);
      if (value && succeed) succeed(std::move(*value));
    }
  };

  explicit Reply(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}
  std::shared_ptr<Shared> shared_;
};

/// The answering end of a Reply. The first answer counts.
template <class T = Done>
class Promise {
 public:
  /// `answerer` is the thread on which waiting for the answer would never end.
  explicit Promise(std::thread::id answerer = {}) { shared_->answerer = answerer; }

  Reply<T> reply() const { return Reply<T>(shared_); }
  void resolve(T value) const { settle(std::move(value), std::nullopt); }
  void reject(const Error& error) const { settle(std::nullopt, error); }

 private:
  using Shared = typename Reply<T>::Shared;

  void settle(std::optional<T> value, std::optional<Error> error) const {
    const auto shared = shared_;  // The waiter may destroy this Promise.
    std::unique_lock lock(shared->mutex);
    if (std::exchange(shared->settled, true)) return;
    shared->value = std::move(value);
    shared->error = std::move(error);
    if (shared->onValue || shared->onError) {
      shared->changed.notify_all();
      return shared->callBack(lock);
    }
    lock.unlock();  // Or the waiter would wake only to wait for the lock.
    shared->changed.notify_all();
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace outbox
