#pragma once

#include <memory>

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

/// The engine's end of a Reply. When its last copy goes unanswered, the caller hears Closed.
template <class T = Done>
class Answer {
 public:
  explicit Answer(const Promise<T>& promise) : state_(std::make_shared<State>(promise)) {}

  void resolve(T value) const {
    state_->answered = true;
    callHost([&] { state_->promise.resolve(std::move(value)); });
  }

  void reject(const Error& error) const {
    state_->answered = true;
    callHost([&] { state_->promise.reject(error); });
  }

 private:
  struct State {
    explicit State(Promise<T> from) : promise(std::move(from)) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
      if (!answered) callHost([&] { promise.reject(Error(ErrorCode::Closed, "the queue was closed")); });
    }
    Promise<T> promise;
    bool answered = false;
  };

  std::shared_ptr<State> state_;
};

}  // namespace outbox
