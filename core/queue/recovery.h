#pragma once

#include <optional>
#include <vector>

#include "queue/dispatcher.h"
#include "queue/origins.h"

namespace outbox {

/// Takes up what an earlier process left: its tasks, and its files that no row names.
class Recovery {
 public:
  Recovery(Context& context, Flights& flights, Handoff& handoff, Ledger& ledger, Dispatcher& dispatcher)
      : context_(context), flights_(flights), handoff_(handoff), ledger_(ledger), dispatcher_(dispatcher) {}

  /// In the first turn.
  void begin();
  /// The transport has listed the tasks that the system holds.
  void match(const std::vector<HeldTask>& held);
  /// In every turn: gives up on missing tasks whose time is over.
  void advance();

  /// No task may be made before this.
  [[nodiscard]] bool matched() const { return state_.matched; }
  /// Nothing may expire before this, as its result may be on its way.
  [[nodiscard]] bool done() const { return state_.matched && !state_.awaitUntil; }
  [[nodiscard]] std::optional<Time> wakeAt() const { return state_.awaitUntil; }

 private:
  struct Progress {
    bool matched = false;
    std::vector<TaskKey> awaited;
    std::optional<Time> awaitUntil;
  };

  Progress& edit();
  void abandon(const TaskKey& key);
  void sweepBodies();

  Context& context_;
  Flights& flights_;
  Handoff& handoff_;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  Progress state_;
};

}  // namespace outbox
