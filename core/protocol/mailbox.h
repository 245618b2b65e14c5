#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace outbox::protocol {

/// Gathers a Session's messages for a JavaScript thread, which is woken once for all that came while it was busy.
class Mailbox {
 public:
  /// Any thread. True if the box was empty, so that the reader needs waking.
  [[nodiscard]] bool put(std::string_view message) {
    const std::scoped_lock lock(mutex_);
    const bool first = messages_.empty();
    if (!first) messages_ += ',';
    messages_ += message;
    return first;
  }

  /// Empties the box into a JSON array.
  [[nodiscard]] std::string take() {
    const std::scoped_lock lock(mutex_);
    return '[' + std::exchange(messages_, {}) + ']';
  }

 private:
  std::mutex mutex_;
  std::string messages_;
};

}  // namespace outbox::protocol
