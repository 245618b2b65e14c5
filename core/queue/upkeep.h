#pragma once

#include <optional>

#include "queue/context.h"

namespace outbox {

/// When the store is flushed, scrubbed, and tried again after a failure.
class Upkeep {
 public:
  explicit Upkeep(Context& context) : context_(context) {}

  /// Whether a turn that no call waits for should flush. `busy` says that more results are on their way.
  [[nodiscard]] bool flushDue(bool hasFacts, bool busy) const;
  void committed(bool durable);
  /// Outside a transaction.
  void scrubIfDue(bool busy, bool closing);

  /// Tells the listeners now, and stores the diagnostic when the store works again.
  void failed(const Error& error);
  void recovered();
  [[nodiscard]] bool failing() const { return failures_ > 0; }

  [[nodiscard]] std::optional<Time> wakeAt(bool busy) const;

 private:
  [[nodiscard]] bool since(Time time, Duration span) const {
    return std::chrono::abs(context_.turn.now - time) >= span;
  }

  Context& context_;
  Time lastFlush_;
  Duration flushSpacing_{};
  Time lastScrub_;
  Time lastTurn_;
  bool scrubFailed_ = false;
  int failures_ = 0;
};

}  // namespace outbox
