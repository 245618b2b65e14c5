#pragma once

#include "queue/delivery/notifier.h"
#include "queue/turn.h"
#include "store/store.h"

namespace outbox {

/// When the store is flushed, scrubbed, and tried again after a failure. `busy` says that transfers are under way.
class FlushPolicy {
 public:
  FlushPolicy(const Turn& turn, Store& store, const Notifier& notifier)
      : turn_(turn), store_(store), notifier_(notifier) {}

  /// Whether a turn that no call waits for should flush. This is what decides when a result is flushed.
  [[nodiscard]] bool flushDue(bool hasFacts, bool busy) const;
  /// A durable turn has ended, which `took` this long.
  void flushed(Duration took);
  /// Outside a transaction.
  void scrubIfDue(bool busy, bool closing);

  /// True for the first failure of a series.
  bool failed() { return failures_++ == 0; }
  void recovered() { failures_ = 0; }
  [[nodiscard]] bool failing() const { return failures_ > 0; }
  [[nodiscard]] std::optional<Time> wakeAt(bool busy) const;

 private:
  [[nodiscard]] bool since(Time time, Duration span) const { return turn_.now.steady - time >= span; }

  const Turn& turn_;
  Store& store_;
  const Notifier& notifier_;
  Time lastFlush_;
  Duration flushSpacing_{};
  Time lastScrub_;
  Time lastTurn_;
  bool scrubFailed_ = false;
  int failures_ = 0;
};

}  // namespace outbox
