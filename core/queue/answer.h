#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "outbox/reply.h"

namespace outbox {

/// Runs the host's code. What it throws must not unwind the engine, and there is nobody to tell.
template <class Callback>
void callHost(const Callback& callback) noexcept {
  try {
    callback();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

/// The engine's end of a Reply. A turn sets it, and it is sent once the turn is committed. When its last copy goes
/// unsent, the caller hears Closed. One that is made by default has no caller.
class Answer {
 public:
  Answer() = default;
  template <class T>
  explicit Answer(const Promise<T>& promise) : state_(std::make_shared<Typed<T>>(promise)) {}

  /// `T` is that of the Promise. One that is never set gives T().
  template <class T>
  const Answer& set(T value) const {
    reset();
    if (state_) dynamic_cast<Typed<T>&>(*state_).value = std::move(value);
    return *this;
  }
  const Answer& refuse(const Error& error) const {
    if (state_) state_->error = error;
    return *this;
  }
  /// Forgets the refusal of a turn that failed.
  void reset() const {
    if (state_) state_->error.reset();
  }
  void send() const {
    if (state_ && !std::exchange(state_->sent, true)) callHost([&] { state_->send(); });
  }

 private:
  struct State {
    virtual ~State() = default;
    virtual void send() = 0;
    std::optional<Error> error;
    bool sent = false;
  };
  template <class T>
  struct Typed final : State {
    explicit Typed(Promise<T> from) : promise(std::move(from)) {}
    ~Typed() override {
      if (!sent) callHost([&] { promise.reject(Error(ErrorCode::Closed, "the queue was closed")); });
    }
    void send() override { error ? promise.reject(*error) : promise.resolve(std::move(value)); }
    Promise<T> promise;
    T value{};
  };
  std::shared_ptr<State> state_;
};

}  // namespace outbox
